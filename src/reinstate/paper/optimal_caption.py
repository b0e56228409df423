"""How the networks of Figures 4, 5 and 6 were trained, in words."""

import dataclasses

from reinstate.training import RewardTraining
from reinstate.training.reward.experiment import Experiment

PRETRAININGS = {
    "people": "pre-training on people's recalls",
    "serial": "serial pre-training",
    "set": "pre-training on the set of words",
    "none": "no pre-training",
}


def method_name(experiment: Experiment) -> str:
    """The method, in a few words."""
    if not _differences(experiment):
        return "the paper's method"
    return PRETRAININGS[experiment.training.pretrain]


def departures(experiment: Experiment, seeds: int) -> str:
    """Sentences for a caption, on where these settings differ from the paper's text."""
    differences = "; ".join(_differences(experiment)) or "none"
    sentences = [f"Differences from the paper's text: {differences}."]
    changed = _changed_settings(experiment.training)
    if changed:
        sentences.append(f"Other settings changed: {', '.join(changed)}.")
    sentences.append(f"Word vectors: {experiment.model.vectors.name}.")
    first = experiment.seed
    if seeds == 1:
        sentences.append(f"Seed {first}.")
    else:
        sentences.append(f"Seeds {first} to {first + seeds - 1}; curves and maps are of the first.")
    sentences.append("No item or output is left out.")
    return " ".join(sentences)


def _differences(experiment: Experiment) -> list[str]:
    """A phrase for each way in which the method is not that of the paper's text."""
    model = experiment.model
    training = experiment.training
    differences = []
    if training.pretrain != "set":
        differences.append(f"{PRETRAININGS[training.pretrain]} in place of the Sinkhorn set loss")
    if model.retrieval != "cosine":
        temperature = f"{training.temperature:g}" if training.temperature else "learned"
        differences.append(
            f"retrieval by a softmax (temperature {temperature}) in place of raw cosines"
        )
    if not training.key_gradient:
        differences.append("no gradient through the memory table's keys")
    if model.readout == "pointer":
        differences.append("a pointer in place of the inverse embedding")
    if training.recipe != "paper":
        differences.append(f"the {training.recipe} recipe's optimisers and budget")
    return differences


def _changed_settings(training: RewardTraining) -> list[str]:
    """The name and value of each setting that is not its recipe's own."""
    usual = RewardTraining(recipe=training.recipe, pretrain=training.pretrain)
    changed = []
    for name, value in dataclasses.asdict(training).items():
        if name != "quick" and value != getattr(usual, name):
            changed.append(f"{name} {value}" if isinstance(value, str) else f"{name} {value:g}")
    return changed
