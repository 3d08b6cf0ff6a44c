"""Made-up series, and one kind of figure, for the examples of the anchored engine."""

import numpy as np
import pandas as pd

from autohybts.data.calendar import Calendar
from autohybts.data.frequency import infer_calendar
from autohybts.data.series import RegularSeries
from autohybts.reporting.figures import BLUE, GREEN, INK, ORANGE, new_figure


def series_of(values, freq=None, start="2021-01-04", tz=None, name="y", **known):
    """A series of `values`, NaN where unobserved, with any known columns; undated without `freq`."""
    values = pd.Series(values, dtype=float)
    index, calendar = values.index, Calendar()
    if freq:
        index = pd.date_range(start, periods=len(values), freq=freq, tz=tz)
        calendar = infer_calendar(index)
    filled, seen = values.ffill().to_numpy(), values.notna().to_numpy()
    return RegularSeries(name, filled, seen, index, calendar, known)


# These import inside, so that the first notebooks do not need the later ones.
def batch_of(panel, horizon, holidays=None, size=None):
    """A batch of series that are alike.

    With `size` every series gets the same fixed transform, so that none depends on its later values.
    """
    from autohybts.anchored.batch import stack
    from autohybts.anchored.profiles import Settings, profile

    settings = Settings(holidays)
    given = settings, horizon, settings.special_days(panel, horizon)
    profiles = [profile(one, *given) for one in panel]
    if size:
        profiles = [one._replace(unit=1.0, logged=False, scale=size) for one in profiles]
    return stack(panel, profiles, min(one.length for one in profiles), *given)


def adjusted_of(batch, age=0):
    from autohybts.anchored.effects.adjustment import adjust, fit_effects

    return adjust(batch, fit_effects([batch], age))


def backtest_of(adjusted, origins):
    """What a member is asked, for these origins."""
    from autohybts.anchored.backtest import Backtest
    from autohybts.anchored.plan import plan_for

    return Backtest(
        adjusted, plan_for([adjusted.batch]), np.array(origins), np.arange(len(origins))
    )


def sample_of(panel, horizon, age=0, size=None):
    """What members learn from."""
    from autohybts.anchored.members.protocol import Sample
    from autohybts.anchored.plan import plan_for

    adjusted = adjusted_of(batch_of(panel, horizon, size=size), age)
    return Sample(plan_for([adjusted.batch]), age, 0, [adjusted])


def validation_of(sample):
    """The anchor's forecasts of a sample in validation."""
    from autohybts.anchored.members.lineup import fit_members
    from autohybts.anchored.vintage import Vintage

    (adjusted,) = sample.adjusted
    return Vintage(sample.plan, adjusted.effects, fit_members("anchor", sample)).validate(adjusted)


def forecasts_of(panel, horizon):
    from autohybts.anchored import AnchoredForecaster

    return list(AnchoredForecaster().forecast(panel, horizon))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def show(title, y, lines, start=None, shown=None, band=None):
    """Draw the last `shown` values of `y`, and named `lines` from `start`, by default its end."""
    figure, (ax,) = new_figure(title, height=2.4)
    start, times = len(y) if start is None else start, np.arange(len(y))[-(shown or len(y)) :]
    ax.plot(times, np.asarray(y)[times], color=INK, linewidth=0.8)
    for (name, line), colour in zip(lines.items(), (BLUE, ORANGE, GREEN), strict=False):
        ax.plot(start + np.arange(len(line)), line, color=colour, label=name)
    if band is not None:
        ax.fill_between(start + np.arange(len(band[0])), *band, color=BLUE, alpha=0.2, linewidth=0)
    ax.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    figure.set_dpi(70)
    return figure
