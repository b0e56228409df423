"""Training as stretches of steps, each with random numbers of its own, so that it can resume."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reinstate.models.seq2seq.network import RESPONSES_PER_ITEM
from reinstate.training.reward.settings import RewardTraining
from reinstate.training.reward.task import random_lists

STAGES = PRETRAINING, REWARD = "pretraining", "reward"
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

    def __init__(self, settings: RewardTraining, pool: int, seed: int) -> None:
        self._settings, self._pool, self._seed = settings, pool, seed
        self.stretches = list(self._stretches())

    def _stretches(self) -> Iterator[Stretch]:
        steps = {PRETRAINING: self._settings.pretrain_steps, REWARD: self._settings.iterations}
        yield Stretch(PRETRAINING if steps[PRETRAINING] else REWARD, 0, 0, True)
        for stage, total in steps.items():
            checkpoints = set(np.rint(total * CHECKPOINTS[stage]).astype(int).tolist())
            size = int(np.clip(total // LEAST_STRETCHES, 1, LONGEST_STRETCH))
            for start, end in pairwise(sorted({*range(0, total, size), *checkpoints})):
                yield Stretch(stage, start, end, end in checkpoints)

    def inputs(self, stretch: Stretch) -> tuple[np.ndarray, ...]:
        """What the stage's function in `steps` takes, padded so that it is compiled once."""
        settings, steps = self._settings, np.arange(stretch.start, stretch.end)
        inputs: tuple[np.ndarray, ...]
        if stretch.stage == PRETRAINING:
            lists, batches = self._pretraining
            inputs = (lists[batches[steps]],)
        else:
            lists, draws = self.episodes(len(steps) * settings.episodes, 1, stretch.start)
            rates = settings.learning_rate * (1 - steps / settings.iterations)
            by_step = (each.reshape(len(steps), settings.episodes, -1) for each in (lists, draws))
            inputs = (*by_step, rates.astype(np.float32))
        return tuple(np.resize(each, (LONGEST_STRETCH, *each.shape[1:])) for each in inputs)

    def episodes(self, count: int, *stream: int) -> tuple[np.ndarray, np.ndarray]:
        """Fresh lists, and a uniform draw for each event that their recall may have."""
        random, length = np.random.default_rng([self._seed, *stream]), self._settings.length
        draws = random.random((count, RESPONSES_PER_ITEM * length + 1), np.float32)
        return random_lists(count, length, self._pool, random), draws

    @cached_property
    def _pretraining(self) -> tuple[np.ndarray, np.ndarray]:
        """The fixed lists, and (steps, batch) which of them each step takes."""
        settings, random = self._settings, np.random.default_rng([self._seed, 0])
        count, batch = settings.pretrain_lists, settings.pretrain_batch
        epochs = [
            random.permutation(count)[count % batch :] for _ in range(settings.pretrain_epochs)
        ]
        return random_lists(count, settings.length, self._pool, random), np.reshape(
            epochs, (-1, batch)
        )
