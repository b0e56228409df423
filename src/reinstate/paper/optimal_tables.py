"""The numbers of Figures 4, 5 and 6. Each figure is drawn from its table and nothing else."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from reinstate.analysis.distance import COMPARED
from reinstate.data import RecallData
from reinstate.data.cells import map_distinct, numbers, text, tidy_table, word_key
from reinstate.data.delimited import read_delimited
from reinstate.data.files import PathLike
from reinstate.errors import DataError
from reinstate.evaluation.paired import paired_test
from reinstate.training import Optimization
from reinstate.training.reward.behaviour import pooled_curves

# By (units, attention).
Runs = Mapping[tuple[int, bool], Optimization]

COLUMNS = ["panel", "measure", "series", "x", "y", "value", "error"]
PATIENT_COLUMNS = ("group", "measure", "x", "value", "error")
ATTENTION = {True: "With attention", False: "Without attention"}
PEOPLE, RATIONAL = "People", "Rational-CMR"
# Which checkpoints are shown, as fractions of the way through them. Fixed, and not picked by eye.
INTERMEDIATE = (0, 0.1, 0.2, 0.3, 0.45)
OF_ABLATION = (0.2, 0.45)


def fig4(run: Optimization, rational: RecallData, people: RecallData) -> pd.DataFrame:
    """A–C the optimum, D–F checkpoints, G–I recall order over training, J–L losses and reward."""
    optimal = {f"Seq2seq, {run.model.hidden} units": final(run), RATIONAL: pooled_curves(rational)}
    early = dict(_checkpoints(run, run.curves, INTERMEDIATE)) | {PEOPLE: pooled_curves(people)}
    parts = [_curves("ABC", optimal), _curves("DEF", early)]
    for panels, table, measures in (
        ("GHI", run.checkpoints, ("recency", "primacy", "lag_minus_1")),
        (
            "JKL",
            run.history[run.history["stage"] == "reward"],
            ("actor_loss", "critic_loss", "reward"),
        ),
    ):
        x = run.steps_so_far(table) if panels == "GHI" else table["step"]
        parts += [
            pd.DataFrame(
                {"panel": panel, "measure": name, "series": "", "x": x, "value": table.get(name)}
            )
            for panel, name in zip(panels, measures, strict=True)
        ]
    return _joined(parts)


def fig5(runs: Runs) -> pd.DataFrame:
    """A panel a size: the attention on position `y` before output `x`, at some checkpoints."""
    return _joined(
        [
            rows.rename(columns={"output": "x", "position": "y", "weight": "value"}).assign(
                panel="ABCDEFGH"[number], measure=f"attention, {size} units", series=name
            )
            for number, ((size, _), run) in enumerate(runs.items())
            for name, rows in _checkpoints(run, run.attention, (*INTERMEDIATE, 1))
        ]
    )


def fig6(runs: Runs, patients: pd.DataFrame | None) -> pd.DataFrame:
    """A–C patients, D–F the middle size with and without attention, G and H every size."""
    sizes = sorted({size for size, _ in runs})
    middle, series = sizes[len(sizes) // 2], {}
    for attention, label in ATTENTION.items():
        run = runs[middle, attention]
        series[f"{label}, {middle} units"] = final(run)
        series |= {
            f"{label}, {k.lower()}": v for k, v in _checkpoints(run, run.curves, OF_ABLATION)
        }
    groups = (
        {} if patients is None else {str(k): v for k, v in patients.groupby("group", sort=False)}
    )
    parts = [_curves("ABC", groups)] if groups else []
    ends = finals(runs).sort_values("attention", ascending=False, kind="stable")
    by_size = pd.DataFrame({"series": ends["attention"].map(ATTENTION), "x": ends["units"]})
    parts += [
        _curves("DEF", series),
        by_size.assign(panel="G", measure="recall", value=ends["recall"]),
        by_size.assign(panel="H", measure="primacy", value=ends["primacy"]),
    ]
    return _joined(parts)


def ablation_tests(runs: Runs) -> pd.DataFrame:
    """As in the paper: one-sided, over the serial positions of one pair of networks."""
    rows = []
    for size in sorted({size for size, _ in runs}):
        having, lacking = (
            final(runs[size, on]).query("measure == 'spc'")["value"].to_numpy() for on in ATTENTION
        )
        test = paired_test(having - lacking, "greater")
        rows.append(
            {"units": size, "with": having.mean(), "without": lacking.mean()}
            | {"positions": test["subjects"], "w": test["w"], "p": test["p"]}
        )
    return pd.DataFrame(rows)


def finals(runs: Runs) -> pd.DataFrame:
    """Each network's last checkpoint."""
    return pd.DataFrame(
        {"units": size, "attention": attention, **run.checkpoints.iloc[-1].drop(["stage", "step"])}
        for (size, attention), run in runs.items()
    )


def final(run: Optimization) -> pd.DataFrame:
    """The curves at the end of training."""
    return next(_checkpoints(run, run.curves, (1,)))[1]


def read_patients(path: PathLike) -> pd.DataFrame:
    """Groups' curves. Rational-CMR's, which the file may also hold, are computed, not read."""
    table = tidy_table(read_delimited(path, PATIENT_COLUMNS), PATIENT_COLUMNS, str(path))
    if missing := [name for name in PATIENT_COLUMNS[:-1] if name not in table]:
        raise DataError(
            f"{path} has no column {missing[0]!r}. Curves need {', '.join(PATIENT_COLUMNS[:-1])}."
        )
    if table.empty:
        raise DataError(f"{path} has a header and no rows. Add the curves.")
    table = table.reindex(columns=list(PATIENT_COLUMNS))
    table["group"] = map_distinct(table["group"], text)
    table["measure"] = map_distinct(table["measure"], word_key).replace("crp", "lag-crp")
    blank = table[["value", "error"]].map(text) == ""
    table[["x", "value", "error"]] = table[["x", "value", "error"]].apply(numbers)
    sound = table["measure"].isin(COMPARED) & table["x"].notna()
    sound &= (table[["value", "error"]].apply(lambda x: x.between(0, 1)) | blank).all(axis=1)
    if not sound.all():
        raise DataError(
            f"{path}, row {sound.idxmin()}: measure must be spc, pfr or crp, x a number, and value "
            "and error proportions from 0 to 1."
        )
    return table[table["group"].map(word_key) != "rational_cmr"]


def _checkpoints(
    run: Optimization, table: pd.DataFrame, fractions: tuple[float, ...]
) -> Iterator[tuple[str, pd.DataFrame]]:
    steps = run.steps_so_far(table)
    for step in np.unique(np.quantile(steps.unique(), fractions, method="nearest")):
        yield "Optimised" if step == steps.max() else f"Step {step:,}", table[steps == step]


def _curves(panels: str, series: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(curves.assign(series=name) for name, curves in series.items())
    return table.assign(panel=table["measure"].map(dict(zip(COMPARED, panels, strict=True))))


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(parts).reindex(columns=COLUMNS).sort_values("panel", kind="stable")
    return table.dropna(axis=1, how="all").astype({"x": int, "value": float}).reset_index(drop=True)
