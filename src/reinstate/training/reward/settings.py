"""The task, and how a network is taught it."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal

from reinstate.data.long_table import MAX_LIST_LENGTH
from reinstate.errors import ReinstateError, require_at_least, require_between
from reinstate.models.parameters import checked_option

# What the paper's text leaves open. Serial pre-training takes its authors' way of retrieving, and
# leaves a policy that only needs polishing. The others have nearly everything still to learn.
AFTER_SERIAL_PRETRAINING = {"temperature": 0.01, "key_gradient": False, "learning_rate": 5e-5}
AFTER_OTHER_PRETRAINING = {"temperature": 0.0, "key_gradient": True, "learning_rate": 2.5e-4}
# Marks a setting whose default is taken from one of those two.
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
        self._fill_in_settings()
        if self.iterations == 0 and self.pretrain == "none":
            raise ReinstateError("With no pre-training, iterations must be at least 1.")
        self._check_ranges()

    def _fill_in_settings(self) -> None:
        """Give each open setting its default, and check the type of every setting."""
        if self.pretrain == "serial":
            defaults = AFTER_SERIAL_PRETRAINING
        else:
            defaults = AFTER_OTHER_PRETRAINING
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is BY_PRETRAINING:
                value = defaults.get(field.name)
            value = checked_option(field, value)
            if field.type is float:
                value = float(value)
            elif field.type is int:
                least = 0 if field.name == "iterations" else 1
                require_at_least(least, **{field.name: value})
            # The class is frozen, so a plain assignment would be refused.
            object.__setattr__(self, field.name, value)

    def _check_ranges(self) -> None:
        ranges = {
            "length": (2, MAX_LIST_LENGTH),
            "pretrain_batch": (1, self.pretrain_lists),
            "sinkhorn_temperature": (1e-6, LARGEST),
            "correct": (-LARGEST, LARGEST),
            "intrusion": (-LARGEST, LARGEST),
            "repeat": (-LARGEST, LARGEST),
            "missed": (-LARGEST, LARGEST),
            "discount": (0, 1),
            "gae_lambda": (0, 1),
            "clip": (0, 1),
            "temperature": (0, LARGEST),
            "entropy": (0, LARGEST),
            "value_weight": (0, LARGEST),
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
        """The number of gradient steps in pre-training."""
        if self.pretrain == "none":
            return 0
        return self.pretrain_epochs * (self.pretrain_lists // self.pretrain_batch)
