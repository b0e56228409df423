"""Covariates and conditions: how the names in a formula become the columns of a design matrix."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from reinstate.data.cells import NO_NUMBER, label_key, labels, map_distinct, numbers, word_key
from reinstate.errors import DataError, ModelError, abridge
from reinstate.models.formulas import Term, column_of
from reinstate.models.parameters import Parameter

MOST_LEVELS = 30
# In log odds.
LARGEST_EFFECT = 10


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
        """What each of its columns in a design is called."""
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
        """(cells, labels): a number less its centre, or 0 and 1 for each level after the first."""
        if self.levels:
            known = {word_key(level): number for number, level in enumerate(self.levels)}
            codes = map_distinct(cells, lambda x: known.get(word_key(label_key(x)), np.nan), float)
        else:
            codes = numbers(cells)
        usable = np.isfinite(codes)
        if not usable.all():
            wanted = f"one of {abridge(self.levels, 10)}" if self.levels else "a number"
            raise DataError(
                f"{source}: {self.column} is {label_key(cells[~usable].iloc[0])!r} where a formula "
                f"needs {wanted}. Fill it in, or leave such lists out."
            )
        column = codes.to_numpy()[:, None]
        if self.levels:
            return (column == np.arange(1, len(self.levels))).astype(float)
        return column - self.centre


def covariate_from(
    parameter: str, name: str, cells: pd.Series, source: str, *, centred: bool
) -> Covariate:
    """The covariate that has these values. If `centred`, a number is centred at their mean."""
    if name == column_of(name) and pd.api.types.is_numeric_dtype(cells):
        values = Covariate(parameter, name).coded(cells, source)
        centre = float(values.mean()) if centred else 0.0
        spread = float(values.std()) if np.ptp(values) > 0 else 1.0
        return Covariate(parameter, name, (), centre, spread)

    spellings = map(label_key, labels(cells.dropna().drop_duplicates()).sort_values())
    # Spellings that differ in letter case alone are one level.
    levels = tuple({word_key(each): each for each in spellings if each not in NO_NUMBER}.values())
    column = column_of(name)
    if len(levels) < 2:
        found = f"is always {levels[0]}" if levels else "is always blank"
        raise DataError(
            f"{source}: {column} {found} in these lists, and a condition needs at least two values."
        )
    if len(levels) > MOST_LEVELS:
        raise DataError(
            f"{source}: {column} has {len(levels):,} different values ({abridge(levels)}). A "
            f"condition may have at most {MOST_LEVELS}, and a covariate needs numbers throughout."
        )
    return Covariate(parameter, name, levels)


def centres(covariates: Iterable[Covariate]) -> dict[str, float]:
    """Each number's centre, under the name of its column in a table of values."""
    return {each.centre_column: each.centre for each in covariates if not each.levels}


def term_labels(term: Term, covariates: Mapping[str, Covariate]) -> list[str]:
    """What each of a term's columns in a design is called."""
    return [" × ".join(parts) for parts in product(*(covariates[name].labels for name in term))]


def coefficients(
    parameter: Parameter, terms: Sequence[Term], covariates: Mapping[str, Covariate]
) -> list[Parameter]:
    """A parameter for each column of the design, named as in `learning_rate__task_1`.

    So that a fit does not depend on a covariate's units, a slope is searched as far as a change of
    10 in log odds for one standard deviation: from -2 to 2 a year, for ages that spread by 5 years.
    """
    made = []
    for term in terms:
        members = [covariates[name] for name in term]
        per_spread = 1 / math.prod(each.spread for each in members)
        # A change of 1 in log odds, between two levels or over two standard deviations.
        plausible = per_spread / 2 ** sum(not each.levels for each in members)
        references = [each.reference for each in members if each.levels]
        against = f", against {' and '.join(references)}" if references else ""
        for label in term_labels(term, covariates):
            spelt = re.sub(r"\W", "_", label.replace(" × ", "_by_").replace("-", "minus"))
            made.append(
                Parameter(
                    f"{parameter.name}__{spelt}",
                    (-LARGEST_EFFECT * per_spread, LARGEST_EFFECT * per_spread),
                    meaning=f"Change in the log odds of {parameter.name} with {label}{against}",
                    plausible=(-plausible, plausible),
                    stopping=parameter.stopping,
                    any_value=True,
                )
            )
    if len({each.name for each in made}) < len(made):
        raise ModelError(f"Two coefficients of {parameter.name} have one name. Rename the values.")
    return made


def design(terms: Sequence[Term], coded: Mapping[str, np.ndarray]) -> np.ndarray:
    """(..., coefficients) values, from each name's (..., labels) columns, which are broadcast."""
    columns = []
    for term in terms:
        columns_of_names = [np.moveaxis(coded[name], -1, 0) for name in term]
        for factors in product(*columns_of_names):
            columns.append(math.prod(factors))
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


def confounded_column(rows: np.ndarray) -> int | None:
    """The first column of a design that the intercept and earlier columns explain, if any does."""
    varying = rows - rows[:1]
    sizes = np.linalg.norm(varying, axis=0)
    # In a QR decomposition, the diagonal is the part of each column that is new.
    triangle = np.linalg.qr(varying / np.where(sizes > 0, sizes, 1), mode="r")
    new_parts = np.zeros(rows.shape[1])
    new_parts[: len(triangle)] = np.abs(np.diagonal(triangle))
    confounded = np.flatnonzero(new_parts < 1e-8)
    return int(confounded[0]) if len(confounded) else None


def shifted(value: Array, bounds: tuple[float, float], effect: Array) -> Array:
    """The value whose odds within its bounds are exp(effect) times as great. It stays in bounds."""
    low, high = bounds
    raised = (value - low) * jnp.exp(effect.clip(-LARGEST_EFFECT, LARGEST_EFFECT))
    return low + (high - low) * raised / (high - value + raised)
