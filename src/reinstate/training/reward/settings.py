"""The task, and how a network is taught it."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, Self

from reinstate.data.long_table import MAX_LIST_LENGTH
from reinstate.data.run_file import Record
from reinstate.errors import ReinstateError, require_at_least, require_between
from reinstate.models.parameters import checked_option
from reinstate.training.reward.recipes import OPTIMISER_AS_IN_PAPER, default_settings

# Marks a setting that is left open. `recipes.py` has the value that it then takes.
OPEN: Any = None
LARGEST = 1e6


@dataclass(frozen=True, kw_only=True)
class RewardTraining:
    """Pre-training, then proximal policy optimisation (PPO) on fresh random lists.

    Attributes:
        recipe: where the settings that are not given come from: our "fast" training, which is the
            default, or the "paper", with its optimiser and its budget.
        pretrain: what is learned before reward: the words in "serial" order (the default), the
            "set" of words by Sinkhorn's loss, the recalls of "people", a trained network's "own"
            recalls, or "none".
        quick: take a small budget, to see that everything runs.
        length: words in a list.
        correct, intrusion, repeat: the reward for each kind of response.
        missed: the reward at the stop, for each word that was not recalled.
        temperature: what divides the cosines in retrieval's softmax. With 0, that is learned.
        key_gradient: whether retrieval's gradient reaches the encoder through the table's keys.
        pretrain_lists, pretrain_epochs, pretrain_batch: its lists, passes and batch size.
        pretrain_optimiser, pretrain_rate: "adam" at this learning rate, or "muon" at a rate that
            falls from it in a line to 0.
        sinkhorn_temperature, sinkhorn_iterations: of the set loss.
        iterations, episodes: PPO collects this many times this many lists.
        passes: gradient steps on each collection.
        learning_rate: Adam's in PPO. It falls in a line to 0.
        temperature_speed, critic_speed: a learned temperature, and the critic, have this many
            times that learning rate.
        discount, gae_lambda: γ and λ of generalised advantage estimation.
        clip: how far from 1 a probability ratio may go and still be rewarded.
        entropy, value_weight: the weights of the entropy bonus and of the critic's loss.
        first_entropy: the weight of a further entropy bonus, for the first response alone. It
            keeps the network trying other places to start from.
        gradient_norm: the actor's gradients in PPO are clipped to this norm. With 0, they are not.
        checkpoint_lists, final_lists: fresh lists recalled at each checkpoint, and at the end.
    """

    recipe: Literal["fast", "paper"] = OPEN
    pretrain: Literal["serial", "set", "people", "own", "none"] = OPEN
    quick: bool = dataclasses.field(default=False, compare=False)

    length: int = 14
    correct: float = 1.0
    intrusion: float = -1.0
    repeat: float = -0.5
    missed: float = 0.0

    temperature: float = OPEN
    key_gradient: bool = OPEN

    pretrain_lists: int = OPEN
    pretrain_epochs: int = OPEN
    pretrain_batch: int = 32
    pretrain_optimiser: Literal["adam", "muon"] = OPEN
    pretrain_rate: float = OPEN
    sinkhorn_temperature: float = 1.0
    sinkhorn_iterations: int = 20

    iterations: int = OPEN
    episodes: int = OPEN
    passes: int = OPEN
    learning_rate: float = OPEN
    temperature_speed: float = OPEN
    critic_speed: float = OPEN
    discount: float = 0.99
    gae_lambda: float = 0.95
    clip: float = 0.2
    entropy: float = OPEN
    first_entropy: float = OPEN
    value_weight: float = 0.5
    gradient_norm: float = OPEN

    checkpoint_lists: int = OPEN
    final_lists: int = OPEN

    def __post_init__(self) -> None:
        self._fill_in_settings()
        if self.iterations == 0 and self.pretrain == "none":
            raise ReinstateError("With no pre-training, iterations must be at least 1.")
        self._check_ranges()

    def _fill_in_settings(self) -> None:
        """Give each open setting its default, and check the type of every setting."""
        fields = dataclasses.fields(self)
        given = {}
        for field in fields:
            value = getattr(self, field.name)
            if value is not OPEN:
                given[field.name] = checked_option(field, value)
        choices: Record = {"recipe": "fast", "pretrain": "serial"} | given
        defaults = default_settings(choices["recipe"], choices["pretrain"], self.quick)
        values = defaults | choices
        for field in fields:
            value = values[field.name]
            if field.type is float:
                value = float(value)
            elif field.type is int:
                least = 0 if field.name == "iterations" else 1
                require_at_least(least, **{field.name: value})
            # The class is frozen, so a plain assignment would be refused.
            object.__setattr__(self, field.name, value)
        object.__setattr__(self, "_given", given)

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
            "temperature_speed": (0, LARGEST),
            "critic_speed": (0, LARGEST),
            "entropy": (0, LARGEST),
            "first_entropy": (0, LARGEST),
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

    def with_defaults(self, **defaults: Any) -> Self:
        """The same training, with these values for those of its settings that were not given."""
        return type(self)(**defaults | vars(self)["_given"])

    @property
    def pretrain_steps(self) -> int:
        """The number of gradient steps in pre-training."""
        if self.pretrain == "none":
            return 0
        return self.pretrain_epochs * (self.pretrain_lists // self.pretrain_batch)

    @property
    def record(self) -> Record:
        """The settings for `run.json`, which leaves out what is as in the paper's optimiser."""
        record = dataclasses.asdict(self)
        # It only chooses other settings, which are recorded themselves.
        del record["quick"]
        if self.recipe == "paper":
            del record["recipe"]
            for name, value in OPTIMISER_AS_IN_PAPER.items():
                if record[name] == value:
                    del record[name]
        return record

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """The settings that `record` describes."""
        settings: Record = {"recipe": "paper", **record}
        return cls(**settings)
