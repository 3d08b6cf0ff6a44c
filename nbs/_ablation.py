"""The stored rows of notebook 09's studies, their paired differences, and the answer in words."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from airas_eval.tasks.listing import markdown_table
from autohybts.errors import DataValidationError
from autohybts.files import write_json, write_text
from nbs._settings import ROOT

SUMMARY, SCHEMA = ROOT / "results/ablation.json", "ablation-summary/2"
RULES = {
    "lowest_error": "Lowest error",
    "chain": "Guarded choice",
    "plain_chain": "Plain rule",
    "mean_gain": "Mean gain",
    "nested": "Nested cross-validation",
    "averaging": "Median",
}
PICKING = [rule for rule in RULES if rule != "averaging"]
ETS = ("statistical", "none", "sf_auto_ets")
AVERAGE, DEFAULT = ("statistical", "none", "averaging"), ("own", "own", "anchored")

# The changes that the answer speaks of.
MODELS = "Statistical models instead of regressions"
ORIGINS = "Up to seven trial forecasts instead of two"
GUARDS = "A guarded choice instead of the lowest error"
MEDIAN = "The median of the models instead of a choice"
FORECASTER = "The default forecaster instead of a search"
BLEND = "A weighted blend instead of the simple average"
WEIGHTS = "Learned weights instead of preset weights"
EFFECTS = "Known columns, holidays and the calendar"

STEPS = {  # each variant of the default forecaster, and the one that it is compared with
    BLEND: ("default", "anchor alone"),
    "An equal blend instead of the simple average": ("equal weights", "anchor alone"),
    "Preset weights instead of equal weights": ("starting shares", "equal weights"),
    WEIGHTS: ("default", "starting shares"),
    EFFECTS: ("default", "no effects"),
    "Wider intervals where the models disagree": ("default", "no disagreement"),
}
VARIANTS = {
    "default": "The default forecaster",
    "starting shares": "With preset weights",
    "equal weights": "With equal weights",
    "anchor alone": "With the simple average alone",
    "no effects": "Without columns, holidays and the calendar",
    "no disagreement": "Without widening the intervals",
}
FREQUENCIES = ["yearly", "quarterly", "monthly", "weekly", "daily", "hourly"]
PANELS = ["M3 and Tourism", "monthly or slower", "weekly", "daily", "within a day"]


def store(name: str, table: pd.DataFrame, columns=None) -> None:
    """Keep a study's rows, and the environment and coverage that they came with."""
    rows = table[columns or list(table)]
    text = rows.to_csv(index=False, float_format="%.5g", lineterminator="\n")
    write_text(ROOT / f"results/ablation_{name}.csv", text)
    about = {key: table.attrs["protocol"][key] for key in ("created_at", "environment")}
    parts = summary() if SUMMARY.exists() else {}
    parts[name] = about | {"coverage": table.attrs["coverage"]}
    write_json(SUMMARY, {"schema": SCHEMA, "parts": parts})


def summary(path: Path = SUMMARY) -> dict:
    """The date, environment and coverage of each stored study, by its name."""
    stored = json.loads(path.read_bytes())
    if stored.get("schema") != SCHEMA:
        raise DataValidationError(f"{path} is not a summary in the format {SCHEMA}.")
    return stored["parts"]


def _rows(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / f"results/ablation_{name}.csv")


def search_rows() -> pd.DataFrame:
    """The factorial study's rows, and the default forecaster's on the same series."""
    default = _rows("default").assign(
        **dict(zip(("bases", "origins", "rule"), DEFAULT, strict=True))
    )
    rows = pd.concat([_rows("factorial"), default], ignore_index=True)
    return rows.assign(group=rows["stratum"].str.extract(r"-(\w+)")[0])


def log_errors(rows: pd.DataFrame) -> pd.DataFrame:
    """Log MASE by series and cell, for the series that every rule scored."""
    cells, series = ["bases", "origins", "rule"], ["group", "stratum", "series_id"]
    scores = rows.pivot(index=series, columns=cells, values="test_score").sort_index(axis=1)
    logs = np.log(scores.where(scores > 0))
    needed = [cell for cell in logs if cell[1] in ("few", "many") or cell[2] == "averaging"]
    return logs.dropna(subset=[*needed, ETS, DEFAULT])


def search_differences(logs: pd.DataFrame) -> pd.DataFrame:
    """By series, the log ratio of the errors of each comparison's two sides."""

    def mean(bases=("regressions", "statistical"), origins=("few", "many"), rules=PICKING):
        return logs.loc[:, (list(bases), list(origins), list(rules))].mean(axis=1)

    def rule(name, bases="statistical"):
        return mean([bases], rules=[name])

    guarded = rule("chain")
    among_regressions = rule("chain", "regressions") - rule("lowest_error", "regressions")
    at_most_origins = logs["statistical", "most", "mean_gain"]
    return pd.DataFrame(
        {
            MODELS: mean(["statistical"]) - mean(["regressions"]),
            ORIGINS: mean(origins=["many"]) - mean(origins=["few"]),
            GUARDS: guarded - rule("lowest_error"),
            f"{GUARDS}, among regressions": among_regressions,
            "The plain rule instead of a guarded choice": rule("plain_chain") - guarded,
            "Mean gain instead of a guarded choice": rule("mean_gain") - guarded,
            "Mean gain at the most origins instead of a guarded choice": at_most_origins - guarded,
            "Nested cross-validation instead of a guarded choice": rule("nested") - guarded,
            MEDIAN: logs[AVERAGE] - guarded,
            "AutoETS alone instead of a search": logs[ETS] - guarded,
            FORECASTER: logs[DEFAULT] - guarded,
        }
    )


def ladder_rows() -> pd.DataFrame:
    working = _rows("ladder_working")
    letters = dict(zip("YQMWD", [PANELS[1]] * 3 + PANELS[2:4], strict=True))
    working["group"] = working["freq"].str[0].map(letters).fillna(PANELS[-1])
    return pd.concat([_rows("ladder_competitions").assign(group=PANELS[0]), working])


def ladder_differences(rows: pd.DataFrame, error: str = "sql") -> pd.DataFrame:
    """By panel, the log ratio of the errors with and without each step."""
    logs = np.log(rows.pivot(index=["group", "task"], columns="variant", values=error))
    return pd.DataFrame({step: logs[a] - logs[b] for step, (a, b) in STEPS.items()})


def change(differences: pd.Series) -> np.ndarray:
    """The geometric mean change in percent, and the ends of Student's 95% interval."""
    from scipy.special import stdtrit

    reach = stdtrit(differences.count() - 1, 0.975) * differences.sem()
    return 100 * np.expm1(differences.mean() + np.array([0, -reach, reach]))


def shown(differences: pd.Series) -> str:
    """A change and its interval, in bold if that excludes zero."""
    if differences.count() < 2:
        return ""
    middle, low, high = change(differences)
    bold = "**" if low * high > 0 else ""
    return f"{bold}{middle:+.1f}{bold} ({low:+.1f} to {high:+.1f})"


def by_group(differences: pd.DataFrame, groups: list[str], counted: str) -> str:
    """A Markdown table of the changes in percent, over all and in each group."""
    parts = {"All": differences}
    parts |= {
        name[0].upper() + name[1:]: differences.loc[name]
        for name in groups
        if name in differences.index
    }
    rows = [[name, *(shown(part[name]) for part in parts.values())] for name in differences]
    counts = [f"Number of {counted}", *(len(part) for part in parts.values())]
    return markdown_table(["Change", *parts], [counts, *rows])


def effect(differences: pd.Series, error: str = "the error", interval: bool = True) -> str:
    """What a change does to the error, as the end of a sentence."""
    middle, low, high = change(differences)
    if low * high <= 0:
        words, ends = "makes no measurable difference", f"{low:+.1f}% to {high:+.1f}%"
    else:
        size = f"{abs(middle):.{1 if interval or abs(middle) < 1 else 0}f}%"
        words = f"{'lowers' if middle < 0 else 'raises'} {error} by {size}"
        ends = "{:.1f}% to {:.1f}%".format(*sorted(np.abs([low, high])))
    return f"{words} ({ends})" if interval else words


def _differences() -> tuple[pd.DataFrame, pd.DataFrame]:
    return search_differences(log_errors(search_rows())), ladder_differences(ladder_rows())


def ablation_answer() -> str:
    """The answer of notebook 09 in one sentence, whichever way the stored figures fall."""
    search, ladder = _differences()
    return (
        "Modelling known columns, holidays and the calendar "
        f"{effect(ladder[EFFECTS], 'the forecast error', interval=False)}, "
        f"blending many kinds of model {effect(ladder[BLEND], 'it', interval=False)}, "
        "and choosing a single model cautiously, instead of taking the one that scored best, "
        f"{effect(search[GUARDS], 'it', interval=False)}."
    )


def finding() -> str:
    """The answer of notebook 09 in full, whichever way the stored figures fall."""
    search, ladder = _differences()
    return f"""\
We tested the **guarded search** on {len(search)} series from three forecasting competitions. \
The brackets hold 95% confidence intervals.

- Searching among statistical models, instead of regressions on past values, {effect(search[MODELS])}.
- Comparing the models on up to seven trial forecasts, instead of two, {effect(search[ORIGINS])}.
- Guarding the choice, instead of taking the model that scored best, {effect(search[GUARDS])}.
- Taking the median of all the statistical models, instead of choosing one, {effect(search[MEDIAN])}.
- Using the default forecaster instead of the search {effect(search[FORECASTER])}.

We tested the steps of the **default forecaster** on {len(ladder)} data sets.

- Blending many kinds of model, instead of averaging a few simple ones, {effect(ladder[BLEND])}.
- Learning the blend's weights from the data, instead of using preset ones, {effect(ladder[WEIGHTS])}.
- Modelling known columns such as prices, and holidays and the calendar, {effect(ladder[EFFECTS])}."""
