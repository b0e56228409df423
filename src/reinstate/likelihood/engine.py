"""Evaluating many parameter vectors at once, each against one group of lists."""

import abc
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from reinstate.likelihood.events import Events
from reinstate.models import Model
from reinstate.models.runtime import batches, in_parallel
from reinstate.models.sharing import Cells

# Handing work to another thread pays from about this many of (list length)² × lists × blocks.
WORK_WORTH_A_THREAD = 2**17


class Wanted(NamedTuple):
    """What a caller asks of an engine, as `Engine.__call__` describes it."""

    grad: bool
    stops_only: bool


class Engine(abc.ABC):
    """The NLL and its gradient. An impossible event gives an infinite NLL."""

    NAME: str

    model: Model
    events: Events

    @abc.abstractmethod
    def __call__(
        self,
        values: np.ndarray,
        groups: np.ndarray,
        *,
        grad: bool = False,
        precise: bool = True,
        stops_only: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row of (vectors, parameters) values' NLL on its group, and the gradient.

        Args:
            grad: without it, the gradient is left at zero.
            precise: work in float64, and not float32.
            stops_only: only the stop rule's parameters are being searched, so terms of the NLL
                that do not depend on them may be left out.
        """


class CellEngine(Engine):
    """An engine whose work is cut into units: a block of `WIDTH` vectors against one cell."""

    WIDTH: ClassVar[int]

    cells: Cells
    batch_size: int

    @abc.abstractmethod
    def score_units(
        self, values: np.ndarray, cells: np.ndarray, count: int, wanted: Wanted
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """(batch_size, WIDTH) NLLs of (batch_size, parameters, WIDTH) values, and any gradient.

        Units after the first `count` are padding.
        """

    def __call__(
        self,
        values: np.ndarray,
        groups: np.ndarray,
        *,
        grad: bool = False,
        precise: bool = True,
        stops_only: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        vectors, block, lane = _blocks(groups, self.WIDTH)
        blocks = values.astype(np.float64 if precise else np.float32)[vectors].mT
        first_cell = np.searchsorted(self.cells.group, groups[vectors[:, 0]])
        cell_counts = np.searchsorted(self.cells.group, groups[vectors[:, 0]], "right") - first_cell
        unit_block, within_block = repeat_indices(cell_counts)
        unit_cell = first_cell[unit_block] + within_block

        # For each unit, the NLL and then the gradient.
        results = np.zeros((len(unit_block), 1 + values.shape[1], self.WIDTH))

        def run(units: np.ndarray) -> None:
            # Every batch has one shape, so that it is compiled once.
            padded = units[np.arange(self.batch_size).clip(max=len(units) - 1)]
            batch = np.ascontiguousarray(blocks[unit_block[padded]])
            nll, gradient = self.score_units(
                batch, unit_cell[padded], len(units), Wanted(grad, stops_only)
            )
            results[units[0] : units[-1] + 1, 0] = nll[: len(units)]
            if gradient is not None:
                results[units[0] : units[-1] + 1, 1:] = gradient[: len(units)]

        lists = (self.cells.spans[unit_cell, 1] - self.cells.spans[unit_cell, 0]).sum()
        spread = lists * self.cells.study_lists.items.shape[1] ** 2 > WORK_WORTH_A_THREAD
        in_parallel(run, batches(len(unit_cell), self.batch_size, spread=spread), precise=precise)
        if len(unit_block) > len(blocks):
            with np.errstate(invalid="ignore"):
                results = np.add.reduceat(results, np.flatnonzero(within_block == 0))
        nll, gradient = results[block, 0, lane], results[block, 1:, lane]
        return np.where(np.isfinite(nll), nll, np.inf), gradient


class SummedEngines(Engine):
    """The sum of engines that each have some of the lists, and so some of the groups."""

    def __init__(self, model: Model, events: Events, parts: Sequence[CellEngine]) -> None:
        self.model, self.events, self.parts, self.NAME = model, events, parts, parts[0].NAME

    def __call__(
        self,
        values: np.ndarray,
        groups: np.ndarray,
        *,
        grad: bool = False,
        precise: bool = True,
        stops_only: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        nll, gradient = np.zeros(len(values)), np.zeros(values.shape)
        for engine in self.parts:
            own = np.isin(groups, engine.cells.group)
            if own.any():
                part = engine(
                    values[own], groups[own], grad=grad, precise=precise, stops_only=stops_only
                )
                nll[own] += part[0]
                with np.errstate(invalid="ignore"):
                    gradient[own] += part[1]
        return nll, gradient


def repeat_indices(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each index as often as its count says, and a running number within each index.

    The counts [2, 0, 1] give [0, 0, 2] and [0, 1, 0].
    """
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def _blocks(groups: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(blocks, width) vectors with one group to a block, and each vector's block and lane."""
    order = np.argsort(groups, kind="stable")
    lane = repeat_indices(np.bincount(groups))[1] % width
    block = np.cumsum(lane == 0) - 1
    # Spare lanes repeat the block's first vector.
    vectors = np.repeat(order[lane == 0, None], width, axis=1)
    vectors[block, lane] = order
    restore = np.argsort(order)
    return vectors, block[restore], lane[restore]
