"""Evaluating many parameter vectors at once, each against one group of lists."""

import abc
from typing import ClassVar

import numpy as np

from reinstate.likelihood.events import Events
from reinstate.models import Model
from reinstate.models.runtime import batches, in_parallel
from reinstate.models.sharing import Cells


class Engine(abc.ABC):
    """The NLL and its gradient. An impossible event gives an infinite NLL.

    Work is cut into units: a block of `WIDTH` vectors of one group, against one of its cells.
    """

    NAME: ClassVar[str]
    WIDTH: ClassVar[int]

    model: Model
    events: Events
    cells: Cells
    batch_size: int

    @abc.abstractmethod
    def score_units(
        self, values: np.ndarray, cells: np.ndarray, count: int, grad: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The NLL, and perhaps its gradient, for (batch_size, WIDTH, parameters) values.

        Units after the first `count` are padding.
        """

    def __call__(
        self, values: np.ndarray, groups: np.ndarray, *, grad: bool = False, precise: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Score (vectors, parameters) values, each on its group, in float64 if `precise`.

        The gradient is zero unless `grad`.
        """
        vectors, block, lane = _blocks(groups, self.WIDTH)
        first, last = (
            np.searchsorted(self.cells.group, groups[vectors[:, 0]], side)
            for side in ("left", "right")
        )
        unit_block, within = _spread(last - first)
        unit_cell = first[unit_block] + within
        blocks = values.astype(np.float64 if precise else np.float32)[vectors]
        nll = np.empty((len(unit_block), self.WIDTH))
        gradient = np.zeros((*nll.shape, values.shape[1]))

        def run(units: np.ndarray) -> None:
            # Every batch has one shape, so that it is compiled once.
            padded, count = np.resize(units, self.batch_size), len(units)
            scores, slopes = self.score_units(
                blocks[unit_block[padded]], unit_cell[padded], count, grad
            )
            nll[units] = scores[:count]
            if slopes is not None:
                gradient[units] = slopes[:count]

        in_parallel(
            run,
            batches(len(unit_block), self.batch_size, spread=2 * len(unit_block) > self.batch_size),
            precise=precise,
        )
        if len(unit_block) > len(blocks):
            starts = np.flatnonzero(within == 0)
            with np.errstate(invalid="ignore"):
                nll, gradient = np.add.reduceat(nll, starts), np.add.reduceat(gradient, starts)
        return np.where(np.isfinite(nll), nll, np.inf)[block, lane], gradient[block, lane]


def _spread(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each index as often as its count says, and a running number within each index."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def _blocks(groups: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(blocks, width) vectors with one group to a block, and each vector's block and lane."""
    order = np.argsort(groups, kind="stable")
    lane = _spread(np.bincount(groups))[1] % width
    block = np.cumsum(lane == 0) - 1
    vectors = np.repeat(order[lane == 0, None], width, axis=1)
    vectors[block, lane] = order
    restore = np.argsort(order)
    return vectors, block[restore], lane[restore]
