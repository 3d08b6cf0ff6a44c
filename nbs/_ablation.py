"""The stored rows of notebook 09's studies, their paired differences, and the answer in words."""

import json
import os

import numpy as np
import pandas as pd

from airas_eval.tasks.listing import markdown_table
from autohybts.files import write_json, write_text
from nbs._settings import ROOT

SUMMARY = ROOT / "results/ablation.json"
PICKING = ["lowest_error", "plain_chain", "chain", "mean_gain", "nested"]
CHAIN, ETS = ("statistical", "many", "chain"), ("statistical", "none", "sf_auto_ets")
AVERAGE, DEFAULT = ("statistical", "none", "averaging"), ("own", "own", "anchored")
STEPS = {  # each variant of the default forecaster, and the one that it is measured against
    "Challengers at equal weights, against the anchor alone": ("equal weights", "anchor alone"),
    "Starting shares, against equal weights": ("starting shares", "equal weights"),
    "Learned weights, against starting shares": ("default", "starting shares"),
    "Those three together, against the anchor alone": ("default", "anchor alone"),
    "Effects, against none": ("default", "no effects"),
    "Widening where members disagree, against none": ("default", "no disagreement"),
}
FREQUENCIES = ["yearly", "quarterly", "monthly", "weekly", "daily", "hourly"]
PANELS = ["M3 and Tourism", "monthly or slower", "weekly", "daily", "within a day"]


def is_due(settings, part: str) -> bool:
    """Whether this run computes the part: the full profile does, unless AUTOHYBTS_PART omits it."""
    return settings["profile"] == "full" and part in os.environ.get("AUTOHYBTS_PART", part).split()


def store(name: str, table: pd.DataFrame, columns=None) -> None:
    """Keep a study's rows, and the environment and coverage that they came with."""
    rows = table[columns or list(table)]
    text = rows.to_csv(index=False, float_format="%.5g", lineterminator="\n")
    write_text(ROOT / f"results/ablation_{name}.csv", text)
    about = {key: table.attrs["protocol"][key] for key in ("created_at", "environment")}
    parts = summary() | {name: about | {"coverage": table.attrs["coverage"]}}
    write_json(SUMMARY, {"schema": "ablation-summary/2", "parts": parts})


def summary() -> dict:
    return json.loads(SUMMARY.read_text("utf-8"))["parts"] if SUMMARY.exists() else {}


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

    return pd.DataFrame(
        {
            "Statistical bases, against regressions": mean(["statistical"]) - mean(["regressions"]),
            "Many origins, against few": mean(origins=["many"]) - mean(origins=["few"]),
            "The chain, against the lowest error": rule("chain") - rule("lowest_error"),
            "The same over regressions": rule("chain", "regressions")
            - rule("lowest_error", "regressions"),
            "The plain rule, against the chain": rule("plain_chain") - rule("chain"),
            "Mean gain, against the chain": rule("mean_gain") - rule("chain"),
            "The same with its own 30 origins": logs["statistical", "most", "mean_gain"]
            - rule("chain"),
            "Nested CV, against the chain": rule("nested") - rule("chain"),
            "Averaging, against the chain": logs[AVERAGE] - rule("chain"),
            "AutoETS, against the chain": logs[ETS] - rule("chain"),
            "The default forecaster, against the chain": logs[DEFAULT] - rule("chain"),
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
    return f"{'**' * bool(low * high > 0)}".join(
        ["", f"{middle:+.1f}", f" ({low:+.1f} to {high:+.1f})"]
    )


def by_group(differences: pd.DataFrame, groups: list[str], unit: str) -> str:
    """A Markdown table of the changes in percent, over all and in each group."""
    parts = {"all": differences} | {name: differences.loc[name] for name in groups}
    rows = [[name, *(shown(part[name]) for part in parts.values())] for name in differences]
    counts = [f"Number of {unit}", *(str(len(part)) for part in parts.values())]
    return markdown_table(["Change of the error, %", *parts], [counts, *rows])


def _effect(differences: pd.Series) -> str:
    middle, low, high = change(differences)
    if low * high <= 0:
        return f"makes no measurable difference ({low:+.1f}% to {high:+.1f}%)"
    least, most = sorted(np.abs([low, high]))
    way = "lowers" if middle < 0 else "raises"
    return f"{way} the error by {abs(middle):.1f}% ({least:.1f}% to {most:.1f}%)"


def finding() -> str:
    """The answer of notebook 09 and of the README, whichever way the stored figures fall."""
    search = search_differences(log_errors(search_rows()))
    ladder = ladder_differences(ladder_rows())
    bases, origins, guards, *_, averaging, _, default = (_effect(search[name]) for name in search)
    *_, weights, challengers, effects, _ = (_effect(ladder[s]) for s in ladder)
    return f"""\
**In a guarded search**, on {len(search)} series of M3, Tourism and M4, with 95% intervals:

- Choosing among statistical models, and not among regressions on lags, {bases}.
- Validating at up to seven origins, and not at two, {origins}.
- Guarding the choice, and not taking the lowest validation error, {guards}.
- Taking the median of the statistical models, and not choosing at all, {averaging}.
- Using the default forecaster in place of the search {default}.

**In the default forecaster**, by quantile loss on {len(ladder)} panels:

- Adding the challengers to the anchor {challengers}.
- Learning their weights, and not keeping the starting shares, {weights}.
- Modelling known columns, holidays and the calendar {effects}."""
