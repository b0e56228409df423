"""Covariates and conditions: how the names in a formula become the columns of a design matrix."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array, lax

from reinstate.data.cells import NO_NUMBER, label_key, labels, map_distinct, numbers, word_key
from reinstate.errors import DataError, ModelError, abridge
from reinstate.models.formulas import Term, column_of
from reinstate.models.parameters import Parameter

MOST_LEVELS = 30
# The most that a formula may add to the log odds of its parameter, or take from them.
LARGEST_EFFECT = 10
# A column of length 1 is confounded if less than this is left of it after the earlier columns.
LEAST_NEW_PART = 1e-8


class Covariate(NamedTuple):
    """A name in one parameter's formula, with what the data have decided about it.

    Attributes:
        levels: a condition's values, the first being the reference. A number has none.
        centre: what is subtracted from a number. The parameter's own value holds there.
        spread: a number's standard deviation, which sets how far its slope is searched.
    """

    parameter: str
    name: str
    levels: tuple[str, ...] = ()
    centre: float = 0.0
    spread: float = 1.0

    @property
    def column(self) -> str:
        """The column that it is read from."""
        return column_of(self.name)

    @property
    def labels(self) -> list[str]:
        """The names of its columns in a design matrix: `age`, or `task_size` for a level."""
        if self.levels:
            return [f"{self.column}_{level}" for level in self.levels[1:]]
        return [self.column]

    @property
    def reference(self) -> str:
        """Where it has no effect, in words: `group = young`, or `age = 41.5`."""
        value = self.levels[0] if self.levels else f"{self.centre:.6g}"
        return f"{self.column} = {value}"

    @property
    def centre_column(self) -> str:
        """The column that gives a number's centre in a table of values: `learning_rate_at_age`."""
        return re.sub(r"\W", "_", f"{self.parameter}_at_{self.column}")

    def coded(self, cells: pd.Series, source: str) -> np.ndarray:
        """Its (cells, labels) columns in a design matrix.

        A number has one column, with its centre subtracted. A condition has a column for each
        level after the first, which is 1 at that level and 0 elsewhere.
        """
        codes = self._level_numbers(cells) if self.levels else numbers(cells)
        usable = np.isfinite(codes)
        if not usable.all():
            found = label_key(cells[~usable].iloc[0])
            wanted = f"one of {abridge(self.levels, 10)}" if self.levels else "a number"
            raise DataError(
                f"{source}: {self.column} is {found!r} where a formula needs {wanted}. "
                "Fill it in, or leave such lists out."
            )
        column = codes.to_numpy()[:, None]
        if self.levels:
            later_levels = np.arange(1, len(self.levels))
            return (column == later_levels).astype(float)
        return column - self.centre

    def _level_numbers(self, cells: pd.Series) -> pd.Series:
        """Each cell's place among the levels, from 0, or NaN if it is none of them."""
        number_of_level = {word_key(level): number for number, level in enumerate(self.levels)}

        def level_number(cell: object) -> float:
            return number_of_level.get(word_key(label_key(cell)), np.nan)

        return map_distinct(cells, level_number, float)


def covariate_from(
    parameter: str, name: str, cells: pd.Series, source: str, *, centred: bool
) -> Covariate:
    """The covariate that has these values. If `centred`, a number is centred at their mean."""
    column = column_of(name)
    is_marked_as_condition = name != column
    if is_marked_as_condition or not pd.api.types.is_numeric_dtype(cells):
        return Covariate(parameter, name, _condition_levels(column, cells, source))

    values = Covariate(parameter, name).coded(cells, source)
    centre = float(values.mean()) if centred else 0.0
    spread = float(values.std()) if np.ptp(values) > 0 else 1.0
    return Covariate(parameter, name, centre=centre, spread=spread)


def _condition_levels(column: str, cells: pd.Series, source: str) -> tuple[str, ...]:
    """A condition's distinct values, sorted. Those that differ only in letter case are one."""
    spelling_of_level = {}
    for value in labels(cells.dropna().drop_duplicates()).sort_values():
        spelling = label_key(value)
        if spelling not in NO_NUMBER:
            spelling_of_level[word_key(spelling)] = spelling
    levels = tuple(spelling_of_level.values())

    if len(levels) < 2:
        only_value = levels[0] if levels else "blank"
        raise DataError(
            f"{source}: {column} is always {only_value} in these lists, and a condition needs at "
            "least two values."
        )
    if len(levels) > MOST_LEVELS:
        raise DataError(
            f"{source}: {column} has {len(levels):,} different values ({abridge(levels)}). A "
            f"condition may have at most {MOST_LEVELS}, and a covariate needs numbers throughout."
        )
    return levels


def centres(covariates: Iterable[Covariate]) -> dict[str, float]:
    """Each number's centre, under the name of its column in a table of values."""
    return {each.centre_column: each.centre for each in covariates if not each.levels}


def term_labels(term: Term, covariates: Mapping[str, Covariate]) -> list[str]:
    """The names of a term's columns in a design matrix, such as `task_size × age`."""
    labels_of_names = [covariates[name].labels for name in term]
    return [" × ".join(combination) for combination in product(*labels_of_names)]


def coefficients(
    parameter: Parameter, terms: Sequence[Term], covariates: Mapping[str, Covariate]
) -> list[Parameter]:
    """A parameter for each column of the design matrix, named as in `learning_rate__task_1`."""
    found = []
    for term in terms:
        members = [covariates[name] for name in term]
        for label in term_labels(term, covariates):
            found.append(_coefficient(parameter, label, members))
    if len({each.name for each in found}) < len(found):
        raise ModelError(f"Two coefficients of {parameter.name} have one name. Rename the values.")
    return found


def _coefficient(parameter: Parameter, label: str, members: list[Covariate]) -> Parameter:
    """The coefficient of the column `label`, which belongs to the product of these covariates.

    So that a fit does not depend on a covariate's units, a slope is searched as far as a change of
    10 in log odds for one standard deviation: from -2 to 2 a year, for ages that spread by 5 years.
    """
    conditions = [each for each in members if each.levels]
    numeric_count = len(members) - len(conditions)
    per_standard_deviation = 1 / math.prod(each.spread for each in members)
    limit = LARGEST_EFFECT * per_standard_deviation
    # Searches start within a change of 1 in log odds, between two levels or over two standard
    # deviations.
    plausible = per_standard_deviation / 2**numeric_count

    meaning = f"Change in the log odds of {parameter.name} with {label}"
    if conditions:
        meaning += ", against " + " and ".join(each.reference for each in conditions)
    in_words = label.replace(" × ", "_by_").replace("-", "minus")
    identifier = re.sub(r"\W", "_", in_words)
    return Parameter(
        f"{parameter.name}__{identifier}",
        (-limit, limit),
        meaning=meaning,
        plausible=(-plausible, plausible),
        stopping=parameter.stopping,
        any_value=True,
    )


def design(terms: Sequence[Term], coded: Mapping[str, np.ndarray]) -> np.ndarray:
    """The (..., coefficients) design matrix, without an intercept.

    Args:
        coded: for each name, what `Covariate.coded` gives, as (..., labels). The leading axes are
            broadcast, so a value for each list can multiply one for each event.
    """
    columns = []
    for term in terms:
        columns_of_names = [np.moveaxis(coded[name], -1, 0) for name in term]
        for factors in product(*columns_of_names):
            columns.append(math.prod(factors))
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


def confounded_column(rows: np.ndarray) -> int | None:
    """The index of the first column that the intercept and earlier columns explain, or None."""
    # Subtracting any one row removes all that the intercept explains.
    varying = rows - rows[:1]
    lengths = np.linalg.norm(varying, axis=0)
    normalised = varying / np.where(lengths > 0, lengths, 1)
    # In a QR decomposition, the diagonal of R is the part of each column that is new.
    diagonal = np.diagonal(np.linalg.qr(normalised, mode="r"))
    for column in range(rows.shape[1]):
        # With fewer rows than columns, the last columns can have no new part.
        if column >= len(diagonal) or abs(diagonal[column]) < LEAST_NEW_PART:
            return column
    return None


def shifted(value: Array, bounds: tuple[float, float], effect: Array) -> Array:
    """The value after `effect` is added to its log odds, log((value − low) / (high − value)).

    The result stays within the bounds. From 0 to 1, an effect of log 3 moves 0.5 to 0.75.
    """
    low, high = bounds
    # As `clip`, whose gradient takes twice as long.
    limit = jnp.array(LARGEST_EFFECT, effect.dtype)
    odds_ratio = jnp.exp(lax.clamp(-limit, effect, limit))
    # Written without logs, which would be infinite for a value at a bound.
    above_low = (value - low) * odds_ratio
    below_high = high - value
    return low + (high - low) * above_low / (below_high + above_low)
