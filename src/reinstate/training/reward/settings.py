"""The task, and how a network is taught it."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal

from reinstate.data.long_table import MAX_LIST_LENGTH
from reinstate.errors import ReinstateError, require_at_least, require_between
from reinstate.models.parameters import checked_option

# What the paper's text leaves open. Serial pre-training takes its authors' way of retrieving, and
# leaves a policy that only needs polishing. The others have nearly everything still to learn.
AFTER_SERIAL = {"temperature": 0.01, "key_gradient": False, "learning_rate": 5e-5}
OTHERWISE = {"temperature": 0.0, "key_gradient": True, "learning_rate": 2.5e-4}
BY_PRETRAINING: Any = None
LARGEST = 1e6
# A fiftieth of the paper's budget, to see that everything runs.
QUICK = {
    "pretrain_lists": 10_000,
    "pretrain_epochs": 1,
    "iterations": 1000,
    "checkpoint_lists": 250,
    "final_lists": 1000,
}


@dataclass(frozen=True, kw_only=True)
class RewardTraining:
    """Pre-training, then proximal policy optimisation (PPO) on fresh random lists.

    Attributes:
        length: words in a list.
        correct, intrusion, repeat: the reward for each kind of response.
        missed: the reward at the stop, for each word that was not recalled.
        temperature: what divides the cosines in retrieval's softmax. With 0, that is learned.
        key_gradient: whether retrieval's gradient reaches the encoder through the table's keys.
        pretrain: the loss before reward: Sinkhorn's on the "set" of words, cross-entropy on the
            words in "serial" order, or "none".
        pretrain_lists, pretrain_epochs, pretrain_batch, pretrain_rate: its lists, passes, batch
            size and Adam's learning rate.
        sinkhorn_temperature, sinkhorn_iterations: of the set loss.
        iterations, episodes: PPO collects this many times this many lists.
        passes: gradient steps on each collection.
        learning_rate: Adam's at the first iteration. It falls in a line to 0.
        discount, gae_lambda: γ and λ of generalised advantage estimation.
        clip: how far from 1 a probability ratio may go and still be rewarded.
        entropy, value_weight: the weights of the entropy bonus and of the critic's loss.
        gradient_norm: PPO's gradients are clipped to this norm. With 0, they are not.
        checkpoint_lists, final_lists: fresh lists recalled at each checkpoint, and at the end.
    """

    length: int = 14
    correct: float = 1.0
    intrusion: float = -1.0
    repeat: float = -0.5
    missed: float = 0.0

    temperature: float = BY_PRETRAINING
    key_gradient: bool = BY_PRETRAINING

    pretrain: Literal["serial", "set", "none"] = "serial"
    pretrain_lists: int = 50_000
    pretrain_epochs: int = 10
    pretrain_batch: int = 32
    pretrain_rate: float = 1e-3
    sinkhorn_temperature: float = 1.0
    sinkhorn_iterations: int = 20

    iterations: int = 50_000
    episodes: int = 4
    passes: int = 2
    learning_rate: float = BY_PRETRAINING
    discount: float = 0.99
    gae_lambda: float = 0.95
    clip: float = 0.2
    entropy: float = 0.01
    value_weight: float = 0.5
    gradient_norm: float = 0.0

    checkpoint_lists: int = 1000
    final_lists: int = 10_000

    def __post_init__(self) -> None:
        usual = AFTER_SERIAL if self.pretrain == "serial" else OTHERWISE
        for field in dataclasses.fields(self):
            given = getattr(self, field.name)
            value = checked_option(field, usual.get(field.name) if given is None else given)
            object.__setattr__(self, field.name, float(value) if field.type is float else value)
            if field.type is int:
                require_at_least(0 if field.name == "iterations" else 1, **{field.name: value})
        if not (self.iterations or self.pretrain != "none"):
            raise ReinstateError("With no pre-training, iterations must be at least 1.")
        ranges = {
            "length": (2, MAX_LIST_LENGTH),
            "pretrain_batch": (1, self.pretrain_lists),
            "sinkhorn_temperature": (1e-6, LARGEST),
            **dict.fromkeys(("correct", "intrusion", "repeat", "missed"), (-LARGEST, LARGEST)),
            **dict.fromkeys(("discount", "gae_lambda", "clip"), (0, 1)),
            **dict.fromkeys(("temperature", "entropy", "value_weight"), (0, LARGEST)),
            "gradient_norm": (0, LARGEST),
        }
        for name, (low, high) in ranges.items():
            if not low <= getattr(self, name) <= high:
                raise ReinstateError(
                    f"{name} must lie from {low:g} to {high:g}, not {getattr(self, name)}."
                )
        rates = {"pretrain_rate": self.pretrain_rate, "learning_rate": self.learning_rate}
        require_between(0, LARGEST, exclusive=True, **rates)

    @property
    def pretrain_steps(self) -> int:
        """Gradient steps in pre-training."""
        batches = self.pretrain_lists // self.pretrain_batch
        return 0 if self.pretrain == "none" else self.pretrain_epochs * batches
