"""Notebook 11's studies, their stored counts, and the answer in words."""

import json
from dataclasses import asdict

import pandas as pd

from autohybts.benchmarks import (
    CALIBRATED_POLICY,
    CONTROLS,
    MEAN_GAIN_POLICY,
    calibrated_options,
    calibration_report,
    control_cases,
    run_calibration,
)
from autohybts.benchmarks.calibration.claim_tables import claims_summary, read_claims
from autohybts.benchmarks.calibration.claims import run_claims
from autohybts.benchmarks.calibration.planted import PLANTED
from autohybts.files import write_json
from autohybts.guarded.selection.policy import Policy
from nbs._settings import ROOT, checkpointed, is_due, study_settings

CLAIMS, CHAIN = ROOT / "results/calibration_claims.json", ROOT / "results/calibration.json"
POOLED, REAL_GAIN = "all null controls", "ar_residual"
GRID = {
    f"mean gain {gain:.0%}": Policy(None, 0.0, mean_gain_threshold=gain)
    for gain in (0.0, 0.01, 0.02, 0.03, 0.04, 0.05)
}
# The rates that the existing autohybts documents for the plain rule at 7 origins.
PUBLISHED = {"white_noise": (0.02, 0.04), REAL_GAIN: (0.54, 0.56)}


def _claims(sizes, full: bool) -> None:
    table = run_claims(
        {1: sizes.getint("series"), 10: sizes.getint("panels")},
        "confirmation",
        list(PLANTED) if full else ["white noise"],
        scored=sizes.getint("scored"),
        **checkpointed(sizes, "claims"),
    )
    if full:
        write_json(CLAIMS, claims_summary(table))


def _searches(sizes, name, split, size="series", controls=tuple(CONTROLS), **design):
    cases = control_cases(sizes.getint(size), split, controls=controls)
    return run_calibration(cases, **design, **checkpointed(sizes, f"{split}-{name}"))


def _counted(table: pd.DataFrame, labels: dict) -> list[dict]:
    """The hybrids accepted on each control, for each policy and number of origins with a label."""
    rows = []
    for (policy, fold), label in labels.items():
        chosen = table[table["policy"].eq(policy) & table["fold"].eq(fold)]
        hits = chosen.groupby("control", sort=False)["champion_is_hybrid"].sum()
        rows.append(
            {"label": label, "n_series": len(chosen) // len(hits), "accepts": hits.to_dict()}
        )
    return rows


def _origins(label: str) -> int:
    return int(label.split()[-2])


def _store(table: pd.DataFrame, confirmed: list[dict], **others) -> None:
    summary = {"schema": "calibration-summary/2", "confirmation": []}
    summary |= json.loads(CHAIN.read_bytes()) if CHAIN.exists() else {}
    rows = {row["label"]: row for row in summary["confirmation"] + confirmed}
    summary["versions"] = table.attrs["protocol"]["environment"]["versions"]
    summary["confirmation"] = [rows[label] for label in sorted(rows, key=_origins)]
    write_json(CHAIN, summary | others)


def _few_origins(sizes, full: bool) -> None:
    folds = sizes.getints("folds")
    labels = {("default", n): f"The default, {n} origin{'s' * (n > 1)}" for n in folds}
    labels |= {("rule", n): f"The plain rule, {n} origins" for n in folds if n > 2}
    labels["rule+wilcoxon_0.05", 7] = "The plain rule with Wilcoxon at 5%, 7 origins"
    table = _searches(sizes, "few", "confirmation", folds=folds)

    hybrids = table.pivot_table("champion_is_hybrid", ["series_id", "fold"], "policy")
    assert (hybrids["default"] <= hybrids["rule"]).all()
    if full:
        _store(table, _counted(table, labels))


def _many_origins(sizes, full: bool) -> None:
    first = _searches(sizes, "first", "calibration", "first_series", list(PUBLISHED), folds=[7])
    for control, (low, high) in PUBLISHED.items():
        rate = calibration_report(first).loc[control, 7, "rule"]
        assert not full or (rate["rate_ci_low"] <= low and high <= rate["rate_ci_high"])

    options = calibrated_options(fh=7, season=7)
    origins, (window,) = options["fold"], options["residual_windows"]
    setting = {"folds": [origins], "origin_step": options["origin_step"], "window": window}
    by_mean = setting | {"metric": "RMSSE"}
    tried = _searches(sizes, "grid", "calibration", "tuning_series", policies=GRID, **by_mean)

    policies = {"rule": {}, "calibrated": CALIBRATED_POLICY}
    medians = _searches(sizes, "calibrated", "confirmation", policies=policies, **setting)
    policies = {"mean_gain": MEAN_GAIN_POLICY}
    means = _searches(sizes, "mean-gain", "confirmation", policies=policies, **by_mean)
    names = {
        "rule": "The plain rule",
        "calibrated": "`calibrated_options()`",
        "mean_gain": "`mean_gain_options()`",
    }
    labels = {(policy, origins): f"{name}, {origins} origins" for policy, name in names.items()}
    confirmed = _counted(pd.concat([medians, means]), labels)
    tuning = _counted(tried, {(name, origins): name for name in GRID})
    if full:
        _store(medians, confirmed, tuning=tuning, chosen=by_mean | asdict(MEAN_GAIN_POLICY))


def run_studies() -> None:
    """Run and store each part that is due. Run the others on a few series, and store nothing."""
    settings, quick = study_settings("calibration"), study_settings("calibration", "quick")
    for name, part in {"claims": _claims, "few": _few_origins, "many": _many_origins}.items():
        full = is_due(settings, name)
        part(settings if full else quick, full)


def counts(split: str) -> tuple[pd.DataFrame, pd.Series]:
    """The stored numbers of hybrids accepted, by label and control, and those of series tried."""
    rows = pd.DataFrame(json.loads(CHAIN.read_bytes())[split]).set_index("label")
    return rows["accepts"].apply(pd.Series), rows["n_series"]


def acceptance_rates() -> pd.DataFrame:
    """By policy and origins: the highest rate of false accepts, and the rate of real gains."""
    accepts, series = counts("confirmation")
    rates = accepts.div(series, axis=0)
    false = rates.drop(columns=REAL_GAIN)
    table = pd.DataFrame(
        {
            "policy": [label.rpartition(", ")[0] for label in rates.index],
            "origins": rates.index.map(_origins),
            "false": false.max(axis=1),
            "hardest": false.idxmax(axis=1).str.replace("_", " "),
            "real": rates[REAL_GAIN],
        }
    )
    return table.set_index(["policy", "origins"]).sort_index()


def _claim_rates() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rates of any false claim on each null control, and of finding each real effect."""
    rates, _ = read_claims(CLAIMS)
    false = rates[rates["claim"].eq("any false") & rates["control"].ne(POOLED)]
    return false, rates[rates["outcome"].eq("found")]


def _overall(rates: pd.DataFrame) -> float:
    return (rates["rate"] * rates["series"]).sum() / rates["series"].sum()


def _twice_the_noise(found: pd.DataFrame) -> float:
    return found["rate"][found["control"].str.startswith("+2 ")].min()


def calibration_answer() -> str:
    """The answer of notebook 11 in one sentence, whichever way the stored figures fall."""
    false, found = _claim_rates()
    return (
        "On simulated series, the default forecaster reports a pattern that is not there in "
        f"{_overall(false):.1%} of cases ({false['rate'].max():.1%} for the hardest kind of noise), "
        "and it finds a real effect that is twice as large as the noise and has occurred ten times "
        f"in at least {_twice_the_noise(found):.1%} of cases."
    )


def finding() -> str:
    """The answer of notebook 11 in full, whichever way the stored figures fall."""
    false, found = _claim_rates()
    worst, faintest = false.loc[false["rate"].idxmax()], found.loc[found["rate"].idxmin()]
    default = acceptance_rates().loc["The default"]
    several = default.drop(1)

    def where(row) -> str:
        return "one series at a time" if row["size"] == 1 else f"{row['size']} series together"

    return f"""\
**The default forecaster** reports something that is not there for {_overall(false):.1%} of the series. \
It is fooled most often by “{worst["control"]}” when it forecasts {where(worst)}, where the rate is {worst["rate"]:.1%}. \
It finds an effect that is twice as large as the noise, and has occurred ten times, in at least \
{_twice_the_noise(found):.1%} of the series. The effect that it misses most often is “{faintest["control"]}”, \
which it finds in {faintest["rate"]:.1%} of the series when it forecasts {where(faintest)}.

**The guarded search** accepts a worthless hybrid for at most {several["false"].max():.1%} of the series when it can \
compare the models on {several.index.min()} to {several.index.max()} trial forecasts, and for at most \
{default.loc[1, "false"]:.1%} when it has only one. That caution has a price: with so little evidence, it accepts a hybrid \
that really is better for {default["real"].min():.0%} to {default["real"].max():.0%} of the series."""
