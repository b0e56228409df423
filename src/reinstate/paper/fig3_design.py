"""What Figure 3 fits: the ways of splitting lists, the models, and the ablations."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from reinstate.data import RecallData, WordVectors
from reinstate.data.splits import shuffled_ranks
from reinstate.estimation import Method
from reinstate.fitting import CurveFit, MultiStart
from reinstate.models import CMR, Model, PaperCMR, Seq2Seq
from reinstate.training import Training
from reinstate.training.method import TEST

# The conditions, which are ways to split lists. The first two take every subject.
MAIN = "90-5-5"
QUARTER = "quarter-held-out"
LAST_SIXTH = "last-sixth"
LESS_DATA = "quarter-of-training"
ABLATIONS = "ablations"

# The sources of curves, which are columns of the tables.
PEOPLE = "people"
FLOOR = "noise_floor"
CURVE_CMR = "cmr_paper"
LIKELIHOOD_CMR = "cmr_likelihood"
LITERAL = "seq2seq"
OURS = "seq2seq_individual"
POPULATION = "seq2seq_population"
NETWORKS = (LITERAL, OURS, POPULATION)

# The paper's model has no floor. This is about how often PEERS's subjects recall nothing.
STOP_FLOOR = 2.5e-4
# A small budget of epochs also limits pre-training, to this many steps for each.
PRETRAINING_PER_EPOCH = 100


@dataclass(frozen=True)
class Budget:
    """How much work is done.

    Attributes:
        subjects: how many of the first subjects are used, if not all.
        check_subjects: how many of those are used for the further splits and the ablations.
        hidden: the units of the paper's network, and the most of any other.
        epochs: the most epochs of any network.
        optimisation_steps: the steps of CMR's fit to curves.
        simulated_lists: about how many recalls of each subject's test lists each model makes.
    """

    subjects: int | None = None
    check_subjects: int = 16
    hidden: int = 128
    epochs: int = 500
    optimisation_steps: int = 300
    simulated_lists: int = 200


QUICK = Budget(
    subjects=12, check_subjects=3, hidden=32, epochs=10, optimisation_steps=30, simulated_lists=50
)


class Condition(NamedTuple):
    """A way to split lists.

    Attributes:
        fitted, test: the lists that models are fitted to, and those that they predict.
        validation: the share of the fitted lists that stops the paper's network.
    """

    name: str
    fitted: RecallData
    validation: float
    test: RecallData


class Ablation(NamedTuple):
    """A row of the ablation table, with how its network and training differ from our defaults."""

    description: str
    network: dict[str, Any]
    training: dict[str, Any]


_INVERSE = {"readout": "inverse"}
_NOT_PRETRAINED = {"pretraining": 0}
# From the paper's method to ours. Each adds one change to the one before.
STEPS = {
    "redrawn": Ablation(
        "1. Redraw the words, with our settings of Adam", Seq2Seq.AS_IN_PAPER, _NOT_PRETRAINED
    ),
    "softmax": Ablation(
        "2. Retrieve by a softmax", Seq2Seq.AS_IN_PAPER | {"retrieval": "softmax"}, _NOT_PRETRAINED
    ),
    "no_repeats": Ablation("3. Forbid repeats, and use 64 units", _INVERSE, _NOT_PRETRAINED),
    "pretrained": Ablation("4. Pre-train on random lists", _INVERSE, {}),
    "sampled": Ablation("5. Name one sampled memory", _INVERSE | {"retrieval": "sample"}, {}),
}
# Our method, with one part taken away.
OMISSIONS = {
    "not_pretrained": Ablation("Ours without pre-training", {}, _NOT_PRETRAINED),
    "not_redrawn": Ablation("Ours without redrawing", {}, {"redraw": False}),
    # A learning rate this small leaves the pre-trained weights as they are.
    "only_pretrained": Ablation(
        "Ours without the subject's lists", {}, {"learning_rate": 1e-12, "steps": 1}
    ),
}
INTRUDING = "seq2seq_intruding"


def conditions(data: RecallData, budget: Budget, seed: int) -> list[Condition]:
    """Two splits of everyone's lists, and then the checks and ablations on the first subjects."""
    first_subjects = data.select(subject=data.subjects[: budget.check_subjects])
    return [
        _papers_split(data, seed),
        _quarter_held_out(data, seed),
        _last_sixth(first_subjects),
        _quarter_of_training(first_subjects, seed),
        _quarter_held_out(first_subjects, seed)._replace(name=ABLATIONS),
    ]


def _papers_split(data: RecallData, seed: int) -> Condition:
    """The condition with 5% of each subject's lists for the test, and 5% for validation."""
    share = 0.05
    is_test = Training(validation=share, test=share).split(data, seed) == TEST
    return Condition(MAIN, data.select(~is_test), share / (1 - share), data.select(is_test))


def _quarter_held_out(data: RecallData, seed: int) -> Condition:
    """The condition that tests on a random quarter of each subject's lists."""
    rank, count = shuffled_ranks(data, seed)
    is_test = rank < np.rint(count / 4)
    return Condition(QUARTER, data.select(~is_test), 0.05, data.select(is_test))


def _last_sixth(data: RecallData) -> Condition:
    """The condition that tests on the last sixth of each subject's lists."""
    # Lists are in order of subject, session and number. A subject's last is 1 from the end.
    counts = np.bincount(data.subject_index)
    from_end = np.cumsum(counts)[data.subject_index] - np.arange(len(data))
    is_test = from_end <= np.ceil(counts / 6)[data.subject_index]
    return Condition(LAST_SIXTH, data.select(~is_test), 0.05, data.select(is_test))


def _quarter_of_training(data: RecallData, seed: int) -> Condition:
    """The paper's split, with only a quarter of each subject's fitted lists, and at least two."""
    full = _papers_split(data, seed)
    rank, count = shuffled_ranks(full.fitted, seed)
    is_kept = rank < np.maximum(count / 4, 2)
    return Condition(LESS_DATA, full.fitted.select(is_kept), 0.2, full.test)


def models(
    condition: Condition, vectors: WordVectors, words: list[str], budget: Budget
) -> dict[str, tuple[Model, Method]]:
    """Each model that is fitted in this condition and its method, by its label.

    Args:
        words: all the experiment's words, which an inverse embedding must be able to name.
    """

    def by_the_paper(**options: Any) -> tuple[Model, Method]:
        options |= Seq2Seq.AS_IN_PAPER | {"hidden": budget.hidden}
        training = Training(
            validation=condition.validation, test=0, steps=budget.epochs, words=words
        )
        return Seq2Seq(vectors=vectors, **options), training

    def by_default(options: dict[str, Any], settings: dict[str, Any]) -> tuple[Model, Method]:
        network = Seq2Seq(vectors=vectors, **options)
        network = network.replace(hidden=min(network.hidden, budget.hidden))
        training = Training.usual_for(network).replace(**settings)
        return network, training.replace(
            steps=min(training.steps, budget.epochs),
            pretraining=min(training.pretraining, PRETRAINING_PER_EPOCH * budget.epochs),
            words=words if network.needs_word_pool else (),
        )

    if condition.name == ABLATIONS:
        ablated = {INTRUDING: by_the_paper(allow_intrusions=True)}
        for label, ablation in (STEPS | OMISSIONS).items():
            ablated[label] = by_default(ablation.network | {"individual": True}, ablation.training)
        return ablated
    curve_fit = CurveFit(steps=budget.optimisation_steps)
    return {
        CURVE_CMR: (PaperCMR(stop_probability_floor=STOP_FLOOR), curve_fit),
        LIKELIHOOD_CMR: (CMR(), MultiStart()),
        LITERAL: by_the_paper(),
        OURS: by_default({"individual": True}, {}),
        POPULATION: by_default({}, {}),
    }
