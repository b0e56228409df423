"""The numbers of Figures 4, 5 and 6. Each figure is drawn from its table and nothing else."""

import string
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from reinstate.analysis.distance import COMPARED
from reinstate.data import RecallData
from reinstate.evaluation.paired import paired_test
from reinstate.paper.optimal_networks import Runs, by_attention
from reinstate.training import Optimization
from reinstate.training.reward.behaviour import pooled_curves

COLUMNS = ["panel", "measure", "series", "x", "y", "value", "error"]
ATTENTION = {True: "With attention", False: "Without attention"}
PEOPLE = "People"
RATIONAL = "Rational-CMR"
# Which checkpoints are shown, as fractions of the way through them. Fixed, and not picked by eye.
EARLY_CHECKPOINTS = (0, 0.15, 0.3, 0.45, 0.6)
ABLATION_CHECKPOINTS = (0.15, 0.3)


def fig4(runs: Runs, rational: RecallData, people: RecallData) -> pd.DataFrame:
    """A–C the optimum, D–F checkpoints, G–I recall order over training, J–L losses and reward."""
    (first,) = _of_first_seed(runs).values()
    optimal = {
        f"Seq2seq, {first.model.hidden} units": final_curves(first),
        RATIONAL: pooled_curves(rational),
    }
    early = dict(_checkpoints(first, first.curves, EARLY_CHECKPOINTS))
    early[PEOPLE] = pooled_curves(people)
    parts = [_curves("ABC", optimal), _curves("DEF", early)]

    # Release 0.1.0 saved only the CRP at lag −1.
    has_shares = "backward_transitions" in first.checkpoints
    backward = "backward_transitions" if has_shares else "lag_minus_1"
    for key, run in runs.items():
        checkpoints = run.by_step(run.checkpoints)
        scores = pd.concat(checkpoints.values()).assign(step=list(checkpoints))
        for panel, measure in (("G", "recency"), ("H", "primacy"), ("I", backward)):
            parts.append(_time_course(panel, measure, key.seed, scores))
        by_reward = run.history[run.history["stage"] == "reward"]
        for panel, measure in (("J", "actor_loss"), ("K", "critic_loss"), ("L", "reward")):
            parts.append(_time_course(panel, measure, key.seed, by_reward))
    return _joined(parts)


def fig5(runs: Runs) -> pd.DataFrame:
    """The attention on position `y` before output `x` at some checkpoints, a panel each size."""
    parts = []
    for number, ((size, _), run) in enumerate(_of_first_seed(runs).items()):
        panel = string.ascii_uppercase[number]
        for name, rows in _checkpoints(run, run.attention, (*EARLY_CHECKPOINTS, 1)):
            cells = rows.rename(columns={"output": "x", "position": "y", "weight": "value"})
            parts.append(cells.assign(panel=panel, measure=f"attention, {size} units", series=name))
    return _joined(parts)


def fig6(runs: Runs, networks: pd.DataFrame, patients: pd.DataFrame | None) -> pd.DataFrame:
    """A–C patients, D–F the middle size with and without attention, G and H every network.

    In G and H, `x` is the size and `y` is the seed.
    """
    sizes = sorted({key.units for key in runs})
    middle_size = sizes[len(sizes) // 2]
    series = {}
    for attention, label in ATTENTION.items():
        run = _of_first_seed(runs)[middle_size, attention]
        series[f"{label}, {middle_size} units"] = final_curves(run)
        for name, curves in _checkpoints(run, run.curves, ABLATION_CHECKPOINTS):
            series[f"{label}, {name.lower()}"] = curves

    parts = []
    if patients is not None and len(patients):
        groups = {str(name): rows for name, rows in patients.groupby("group", sort=False)}
        parts.append(_curves("ABC", groups))
    ends = networks.sort_values("attention", ascending=False, kind="stable")
    points = pd.DataFrame(
        {"series": ends["attention"].map(ATTENTION), "x": ends["units"], "y": ends["seed"]}
    )
    parts += [
        _curves("DEF", series),
        points.assign(panel="G", measure="recall", value=ends["recall"]),
        points.assign(panel="H", measure="primacy", value=ends["primacy"]),
    ]
    return _joined(parts)


def ablation_tests(runs: Runs, networks: pd.DataFrame) -> pd.DataFrame:
    """For each size, one-sided Wilcoxon tests of whether attention improves recall.

    The first is the paper's, over the serial positions of the first seed's pair of networks. The
    second, whose columns start with `seeds`, takes each seed's pair as one observation.
    """
    first_seed = _of_first_seed(runs)
    rows = []
    for size in sorted({key.units for key in runs}):
        with_attention = _final_recall(first_seed[size, True])
        without_attention = _final_recall(first_seed[size, False])
        over_positions = paired_test(with_attention - without_attention, "greater")
        recall = by_attention(networks[networks["units"] == size], "recall")
        over_seeds = paired_test((recall["with"] - recall["without"]).to_numpy(), "greater")
        rows.append(
            {
                "units": size,
                "with": with_attention.mean(),
                "without": without_attention.mean(),
                "positions": over_positions["subjects"],
                "w": over_positions["w"],
                "p": over_positions["p"],
                "seeds": len(recall),
                "seeds_with": recall["with"].mean(),
                "seeds_without": recall["without"].mean(),
                "seeds_w": over_seeds["w"],
                "seeds_p": over_seeds["p"],
            }
        )
    return pd.DataFrame(rows)


def final_curves(run: Optimization) -> pd.DataFrame:
    """The curves at the end of training."""
    steps = run.steps_so_far(run.curves)
    return run.curves[steps == steps.max()]


def _of_first_seed(runs: Runs) -> dict[tuple[int, bool], Optimization]:
    """The first seed's networks, by their size and whether they have attention."""
    first = min(key.seed for key in runs)
    return {(key.units, key.attention): run for key, run in runs.items() if key.seed == first}


def _final_recall(run: Optimization) -> np.ndarray:
    """The probability of recall at each serial position, at the end of training."""
    return final_curves(run).query("measure == 'spc'")["value"].to_numpy()


def _checkpoints(
    run: Optimization, table: pd.DataFrame, fractions: tuple[float, ...]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The name and rows of the checkpoint nearest to each fraction of the way through them.

    After pre-training on people, what is of interest starts with the reward.
    """
    checkpoints = run.by_step(table)
    first = run.training.pretrain_steps if run.training.pretrain == "people" else 0
    steps = [step for step in checkpoints if step >= first]
    for step in np.unique(np.quantile(steps, fractions, method="nearest")):
        name = "Optimised" if step == steps[-1] else f"Step {step:,}"
        yield name, checkpoints[step]


def _curves(panels: str, series: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The rows of three panels, whose letters go to the SPC, first recall and lag-CRP in turn."""
    table = pd.concat(curves.assign(series=name) for name, curves in series.items())
    panel_of_measure = dict(zip(COMPARED, panels, strict=True))
    return table.assign(panel=table["measure"].map(panel_of_measure))


def _time_course(panel: str, measure: str, seed: int, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of a panel that show one column of a seed's table over its steps."""
    rows = pd.DataFrame({"x": table["step"], "value": table.get(measure)})
    return rows.assign(panel=panel, measure=measure, series=f"Seed {seed}")


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """One table of all the parts, in order of panel, without the columns that none uses."""
    table = pd.concat(parts).reindex(columns=COLUMNS).sort_values("panel", kind="stable")
    table = table.dropna(axis=1, how="all")
    return table.astype({"x": int, "value": float}).reset_index(drop=True)
