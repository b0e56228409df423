"""Training as stretches of steps, each with random numbers of its own, so that it can resume."""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reinstate.models.seq2seq.network import RESPONSES_PER_ITEM
from reinstate.training.reward.settings import RewardTraining
from reinstate.training.reward.task import random_lists

PRETRAINING = "pretraining"
REWARD = "reward"
# Each use has its own stream of random numbers, so a network is not tested on its training lists.
PRETRAINING_STREAM = 0
REWARD_STREAM = 1
CHECKPOINT_STREAM = 2
FINAL_STREAM = 3
LONGEST_STRETCH = 250
LEAST_STRETCHES = 20
# As fractions of each stage. They crowd toward its start, where behaviour changes fastest.
CHECKPOINTS = {
    PRETRAINING: 2 ** np.arange(-9, 0.1, 0.5),
    REWARD: np.append([0.005, 0.01, 0.02, 0.05], np.arange(1, 11) / 10),
}


class Stretch(NamedTuple):
    """Steps `start` to `end` of a stage, and whether a checkpoint follows them."""

    stage: str
    start: int
    end: int
    checkpoint: bool


class Schedule:
    """What is trained on, and when."""

    def __init__(self, settings: RewardTraining, pool_size: int, seed: int) -> None:
        self._settings = settings
        self._pool_size = pool_size
        self._seed = seed
        first_stage = PRETRAINING if settings.pretrain_steps else REWARD
        self.stretches = [
            # The untrained network has a checkpoint too.
            Stretch(first_stage, start=0, end=0, checkpoint=True),
            *_stretches(PRETRAINING, settings.pretrain_steps),
            *_stretches(REWARD, settings.iterations),
        ]

    def pretraining_lists(self, stretch: Stretch) -> np.ndarray:
        """(steps, batch, length) lists for a stretch of pre-training."""
        lists, batches = self._pretraining
        return _padded(lists[batches[stretch.start : stretch.end]])

    def reward_inputs(self, stretch: Stretch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lists, uniform draws and learning rate of each step of a stretch of PPO."""
        settings = self._settings
        steps = np.arange(stretch.start, stretch.end)
        lists, draws = self.episodes(len(steps) * settings.episodes, REWARD_STREAM, stretch.start)
        by_step = (len(steps), settings.episodes, -1)
        rates = settings.learning_rate * (1 - steps / settings.iterations)
        return (
            _padded(lists.reshape(by_step)),
            _padded(draws.reshape(by_step)),
            _padded(rates.astype(np.float32)),
        )

    def episodes(self, count: int, *stream: int) -> tuple[np.ndarray, np.ndarray]:
        """Fresh lists, and a uniform draw for each event that their recall may have."""
        random = np.random.default_rng([self._seed, *stream])
        length = self._settings.length
        draws = random.random((count, RESPONSES_PER_ITEM * length + 1), np.float32)
        return random_lists(count, length, self._pool_size, random), draws

    @cached_property
    def _pretraining(self) -> tuple[np.ndarray, np.ndarray]:
        """The fixed lists, and (steps, batch) which of them each step takes."""
        settings = self._settings
        random = np.random.default_rng([self._seed, PRETRAINING_STREAM])
        count, batch = settings.pretrain_lists, settings.pretrain_batch
        # An epoch leaves out the lists that would not fill a batch.
        left_out = count % batch
        epochs = [random.permutation(count)[left_out:] for _ in range(settings.pretrain_epochs)]
        lists = random_lists(count, settings.length, self._pool_size, random)
        return lists, np.reshape(epochs, (-1, batch))


def _stretches(stage: str, steps: int) -> list[Stretch]:
    """A stage's steps, cut at regular intervals and at each checkpoint."""
    checkpoints = set(np.rint(steps * CHECKPOINTS[stage]).astype(int).tolist())
    interval = int(np.clip(steps // LEAST_STRETCHES, 1, LONGEST_STRETCH))
    cuts = sorted(checkpoints.union(range(0, steps, interval)))
    return [Stretch(stage, start, end, end in checkpoints) for start, end in pairwise(cuts)]


def _padded(by_step: np.ndarray) -> np.ndarray:
    """The rows repeated to the length of the longest stretch, so that one shape is compiled."""
    return np.resize(by_step, (LONGEST_STRETCH, *by_step.shape[1:]))
