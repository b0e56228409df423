"""Training as stretches of steps, each with random numbers of its own, so that it can resume."""

from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from reinstate.models.seq2seq.network import RESPONSES_PER_ITEM
from reinstate.training.reward.people import Recalls, serial_recall
from reinstate.training.reward.settings import RewardTraining
from reinstate.training.reward.task import NO_WORD, random_lists

PRETRAINING = "pretraining"
REWARD = "reward"
# Each use has its own stream of random numbers, so a network is not tested on its training lists.
PRETRAINING_STREAM = 0
REWARD_STREAM = 1
CHECKPOINT_STREAM = 2
FINAL_STREAM = 3
OWN_STREAM = 4
LONGEST_STRETCH = 250
LEAST_STRETCHES = 20
# A falling learning rate first rises over this many steps, while the optimiser learns the scale.
WARM_UP = 20
# As fractions of each stage. They crowd toward its start, where behaviour changes fastest.
CHECKPOINTS = {
    PRETRAINING: 2.0 ** np.arange(-9, 1),
    REWARD: np.append([0.01, 0.025, 0.05, 0.15], np.arange(1, 11) / 10),
}


class Stretch(NamedTuple):
    """Steps `start` to `end` of a stage, and whether a checkpoint follows them."""

    stage: str
    start: int
    end: int
    checkpoint: bool


class PretrainingSteps(NamedTuple):
    """A `number` of steps: for each, a batch of lists, the events to learn, and a learning rate."""

    number: int
    lists: Any
    events: Any
    rates: Any


class RewardSteps(NamedTuple):
    """A `number` of iterations: for each, lists, uniform draws to recall them by, and a rate."""

    number: int
    lists: Any
    draws: Any
    rates: Any


class Schedule:
    """What is trained on, and when. Pre-training learns the `taught` recalls, or serial order."""

    def __init__(
        self, settings: RewardTraining, pool_size: int, seed: int, taught: Recalls | None = None
    ) -> None:
        self.settings = settings
        self._pool_size = pool_size
        self._seed = seed
        self._taught = serial_recall(settings.length) if taught is None else taught
        self.stretches = [
            *_stretches(PRETRAINING, settings.pretrain_steps),
            *_stretches(REWARD, settings.iterations),
        ]

    def pretraining_steps(self, stretch: Stretch) -> PretrainingSteps:
        """The steps of a stretch of pre-training."""
        settings = self.settings
        lists, events, batches = self._pretraining
        rows = batches[stretch.start : stretch.end]
        rates = np.full(len(rows), settings.pretrain_rate, np.float32)
        if settings.pretrain_optimiser == "muon":
            rates = _falling_rates(settings.pretrain_rate, stretch, settings.pretrain_steps)
        return PretrainingSteps(
            len(rows), _padded(lists[rows]), _padded(events[rows]), _padded(rates)
        )

    def reward_steps(self, stretch: Stretch) -> RewardSteps:
        """The iterations of a stretch of PPO."""
        settings = self.settings
        number = stretch.end - stretch.start
        lists, draws = self.episodes(number * settings.episodes, REWARD_STREAM, stretch.start)
        by_step = (number, settings.episodes, -1)
        rates = _falling_rates(settings.learning_rate, stretch, settings.iterations)
        return RewardSteps(
            number, _padded(lists.reshape(by_step)), _padded(draws.reshape(by_step)), _padded(rates)
        )

    def episodes(self, count: int, *stream: int) -> tuple[np.ndarray, np.ndarray]:
        """Fresh lists, and a uniform draw for each event that their recall may have."""
        random = np.random.default_rng([self._seed, *stream])
        length = self.settings.length
        draws = random.random((count, RESPONSES_PER_ITEM * length + 1), np.float32)
        return random_lists(count, length, self._pool_size, random), draws

    @cached_property
    def _pretraining(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The fixed lists, the events of each, and (steps, batch) which of them each step takes."""
        settings = self.settings
        random = np.random.default_rng([self._seed, PRETRAINING_STREAM])
        count, batch = settings.pretrain_lists, settings.pretrain_batch
        # An epoch leaves out the lists that would not fill a batch.
        left_out = count % batch
        epochs = [random.permutation(count)[left_out:] for _ in range(settings.pretrain_epochs)]

        # Each recall comes as often as it takes, with new words each time. So the network can
        # learn only the order of recall.
        recalls = np.resize(random.permutation(len(self._taught.lengths)), count)
        longest = int(self._taught.lengths.max())
        distinct_words = min(longest, self._pool_size)
        lists = random_lists(count, distinct_words, self._pool_size, random)
        # A list that is longer than the pool starts on its words again.
        lists = lists[:, np.arange(longest) % distinct_words]
        lists[np.arange(longest) >= self._taught.lengths[recalls, None]] = NO_WORD
        return lists, self._taught.events[recalls], np.reshape(epochs, (-1, batch))


def _stretches(stage: str, steps: int) -> list[Stretch]:
    """A stage's steps, cut at regular intervals and at each checkpoint.

    The first stretch has no step. Its checkpoint is of the network as it enters the stage.
    """
    if steps == 0:
        return []
    checkpoints = set(np.rint(steps * CHECKPOINTS[stage]).astype(int).tolist())
    interval = int(np.clip(steps // LEAST_STRETCHES, 1, LONGEST_STRETCH))
    cuts = sorted(checkpoints.union(range(0, steps, interval)))
    stretches = [Stretch(stage, start=0, end=0, checkpoint=True)]
    for start, end in pairwise(cuts):
        stretches.append(Stretch(stage, start, end, checkpoint=end in checkpoints))
    return stretches


def _falling_rates(first: float, stretch: Stretch, steps_of_stage: int) -> np.ndarray:
    """The learning rate of each step of a stretch, on a line from `first` to 0 over the stage."""
    steps = np.arange(stretch.start, stretch.end)
    warmth = np.minimum(1, (steps + 1) / WARM_UP)
    return (first * warmth * (1 - steps / steps_of_stage)).astype(np.float32)


def _padded(by_step: np.ndarray) -> np.ndarray:
    """The rows repeated to the length of the longest stretch, so that one shape is compiled."""
    return np.resize(by_step, (LONGEST_STRETCH, *by_step.shape[1:]))
