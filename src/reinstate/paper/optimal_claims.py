"""The claims of Figures 4, 5 and 6, judged on `network_table` with the seed as the unit.

A claim about each network holds only if it does on every seed. A claim that one kind of network
does better holds if the mean gain is large enough, and a Wilcoxon test over the seeds finds it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from reinstate.evaluation.paired import paired_test
from reinstate.paper.claims import Claim
from reinstate.paper.optimal_networks import by_attention
from reinstate.training.reward.behaviour import END_ITEMS
from reinstate.training.reward.result import OPTIMAL_RECALL

# With more than this before any reward, pre-training has done the work.
UNTAUGHT_RECALL = 0.8
MOSTLY = 0.7
HALF = 0.5
LEAST_BACKWARD_CONTIGUITY = 0.05
LEAST_RECALL_GAIN = 0.02
LEAST_PRIMACY_GAIN = 0.1
ALPHA = 0.05
# With fewer, a one-sided Wilcoxon test cannot reach ALPHA.
LEAST_SEEDS = 5


class Check(NamedTuple):
    """Whether one condition is met, or None if that cannot be told, and the numbers behind it."""

    met: bool | None
    evidence: str


# A claim's panel, its statement, and the conditions that must all be met.
Checked = tuple[str, str, list[Check]]


def judge_claims(figure: str, networks: pd.DataFrame, length: int, method: str) -> list[Claim]:
    """A figure's claims with their verdicts, from its networks' recall of lists of this length."""
    if figure == "fig4":
        checked = _fig4(networks, length)
    elif figure == "fig5":
        checked = _fig5(networks)
    else:
        checked = _fig6(networks)
    claims = []
    for panel, statement, checks in checked:
        results = [check.met for check in checks]
        holds: bool | None = True
        if False in results:
            holds = False
        elif None in results:
            holds = None
        evidence = "; ".join(check.evidence for check in checks)
        claims.append(Claim(panel, statement, method, holds, evidence))
    return claims


def _fig4(networks: pd.DataFrame, length: int) -> Iterator[Checked]:
    """The claims about optimal recall, and about the way to it."""
    optimal = _at_least(networks, "recall", "recall", OPTIMAL_RECALL)
    forward = _at_least(networks, "forward_transitions", "transitions at lag +1", MOSTLY)
    yield "4A", "The optimised network recalls nearly everything.", [optimal]
    first = _at_least(networks, "first_item_first", "first item first", MOSTLY)
    yield "4B", "It starts with the first item, as rational-CMR does.", [first]
    yield "4C", "It goes forward, as rational-CMR does.", [forward]
    untaught = _under(networks, "recall_before_reward", "recall before reward", UNTAUGHT_RECALL)
    yield "4L", "Reward finds this way of recalling.", [untaught, optimal, forward]

    chance = min(END_ITEMS / length, 1)
    early = _at_least(networks, "most_recency", "most first recalls from the last three", HALF)
    late = _under(networks, "recency", "at the end", chance)
    yield "4G", "Early in training it shows recency, which then gives way.", [early, late]
    early = _backward_contiguity(networks)
    late = _under(networks, "backward_transitions", "final transitions at lag −1", 1 / length)
    yield "4I", "Early in training it shows backward contiguity, which gives way.", [early, late]


def _fig5(networks: pd.DataFrame) -> Iterator[Checked]:
    """The claims about attention at the end of training."""
    by_size = _by_size(networks)
    diagonals = []
    for units, rows in by_size.items():
        label = f"{units} units, attention of output n on item n"
        met, evidence = _at_least(rows, "attention_on_diagonal", label, HALF)
        behind = rows["attention_one_behind"].mean()
        diagonals.append(Check(met, f"{evidence}, and {behind:.3f} on item n − 1"))
    yield "5", "Attention comes to form a diagonal, on the item that is recalled next.", diagonals

    sizes = list(by_size)
    small, large = by_size[sizes[0]], by_size[sizes[-1]]
    label = f"{sizes[0]} units, first output's attention on the first three items"
    checks = [
        _at_least(small, "attention_on_start", label, HALF),
        _at_least(small, "first_item_first", "first item first", MOSTLY),
    ]
    yield "5A", "A small network reaches the first item by attending to it.", checks
    label = f"{sizes[-1]} units, first output's attention on the last three items"
    checks = [
        _at_least(large, "attention_on_end", label, HALF),
        _at_least(large, "first_item_first", "first item first", MOSTLY),
    ]
    yield "5C", "A large network reaches it while attending to the end of the list.", checks


def _fig6(networks: pd.DataFrame) -> Iterator[Checked]:
    """The claims about removing attention."""
    by_size = _by_size(networks)
    sizes = list(by_size)
    optimal = []
    for units, rows in by_size.items():
        label = f"{units} units, recall"
        optimal.append(_at_least(rows[rows["attention"]], "recall", label, OPTIMAL_RECALL))
    yield "6G", "With attention, a network of any size recalls nearly everything.", optimal
    for units in sizes[:-1] or sizes:
        gain = _attention_helps(by_size[units], "recall", "recall", LEAST_RECALL_GAIN)
        yield "6G", f"Without attention, a network of {units} units recalls less.", [gain]
    if len(sizes) > 1:
        statement = f"With {sizes[-1]} units, attention makes no difference to recall."
        yield "6G", statement, [_recalls_alike(by_size[sizes[-1]])]

    gain = _attention_helps(by_size[sizes[0]], "primacy", "primacy", LEAST_PRIMACY_GAIN)
    yield "6H", f"Without attention, a network of {sizes[0]} units loses primacy.", [gain]
    middle_size = sizes[len(sizes) // 2]
    middle = by_size[middle_size]
    label = f"{middle_size} units without attention, most backward contiguity"
    without = middle[~middle["attention"]]
    checks = [
        _under(without, "most_backward_contiguity", label, LEAST_BACKWARD_CONTIGUITY),
        _backward_contiguity(middle[middle["attention"]], "with attention"),
    ]
    yield "6F", "Without attention, there is no backward contiguity at any stage.", checks


def _by_size(networks: pd.DataFrame) -> dict[int, pd.DataFrame]:
    """The networks of each number of units, the smallest first."""
    sizes = sorted(networks["units"].unique())
    return {units: networks[networks["units"] == units] for units in sizes}


def _attention_helps(networks: pd.DataFrame, column: str, label: str, least: float) -> Check:
    """Whether attention adds at least this much to a measure, reliably over the seeds."""
    values = by_attention(networks, column)
    gains = (values["with"] - values["without"]).to_numpy()
    evidence = f"{_means(values, label)}, a gain of {gains.mean():.3f} (needs {least})"
    if len(gains) < LEAST_SEEDS:
        return Check(None, f"{evidence}, but a test needs {LEAST_SEEDS} seeds")
    p = paired_test(gains, "greater")["p"]
    evidence += f", positive on {(gains > 0).sum()} of {len(gains)} seeds, p = {p:.2g}"
    return Check(bool(gains.mean() >= least and p < ALPHA), evidence)


def _recalls_alike(networks: pd.DataFrame) -> Check:
    """Whether the mean recall is much the same with and without attention."""
    recall = by_attention(networks, "recall")
    gap = (recall["with"] - recall["without"]).mean()
    evidence = f"{_means(recall, 'recall')}, a gap of {gap:.3f} (needs under {LEAST_RECALL_GAIN})"
    return Check(bool(abs(gap) < LEAST_RECALL_GAIN), evidence)


def _means(values: pd.DataFrame, label: str) -> str:
    """The means of a table from `by_attention`, in words."""
    return f"{label} {values['with'].mean():.3f} with and {values['without'].mean():.3f} without"


def _backward_contiguity(networks: pd.DataFrame, label: str = "most backward contiguity") -> Check:
    """Whether every network showed backward contiguity at some time in its training."""
    return _at_least(networks, "most_backward_contiguity", label, LEAST_BACKWARD_CONTIGUITY)


def _at_least(networks: pd.DataFrame, column: str, label: str, limit: float) -> Check:
    """Whether a measure reaches the limit on every seed."""
    values = _measure(networks, column)
    return _on_every_seed(values, values >= limit, label, f"at least {limit:.2g}")


def _under(networks: pd.DataFrame, column: str, label: str, limit: float) -> Check:
    """Whether a measure is under the limit on every seed."""
    values = _measure(networks, column)
    return _on_every_seed(values, values < limit, label, f"under {limit:.2g}")


def _measure(networks: pd.DataFrame, column: str) -> pd.Series:
    """A column, or blanks if the runs were saved without that measure."""
    return networks.reindex(columns=[column])[column]


def _on_every_seed(values: pd.Series, is_met: pd.Series, label: str, target: str) -> Check:
    """The check of a measure's values, given which of them meet the target."""
    if values.isna().all():
        return Check(None, f"{label} not measured")
    spread = ""
    if len(values) > 1:
        spread = f" ({values.min():.3f} to {values.max():.3f})"
    need = f"needs {target}, met on {is_met.sum()} of {len(values)} seeds"
    return Check(bool(is_met.all()), f"{label} {values.mean():.3f}{spread}, which {need}")
