"""Parameters that vary with columns of the data: `recall_drift_rate ~ condition * signal`.

A formula is parsed here, and never evaluated as code.
"""

import math
import re
from collections.abc import Sequence
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from reinstate.data import RecallData
from reinstate.data.cells import NO_NUMBER, label_key, labels, map_distinct, numbers, word_key
from reinstate.errors import DataError, ModelError, abridge
from reinstate.models.parameters import Parameter

NAME = re.compile(r"C\(\s*(\w[\w .]*?)\s*\)|(\w[\w .]*)")
MOST_LEVELS = 30
# In log odds, over the covariate's range.
LARGEST_EFFECT = 10

Term = tuple[str, ...]


class Covariate(NamedTuple):
    """A name in a formula, as the data have settled it.

    Attributes:
        levels: a condition's values, the first being the reference. A number has none.
        scale: the power of ten at or above a number's largest size.
    """

    name: str
    levels: tuple[str, ...]
    scale: float

    @property
    def column(self) -> str:
        """The column that it is read from."""
        return self.name.removeprefix("C(").removesuffix(")")

    @property
    def labels(self) -> list[str]:
        """What each of its columns in a design is called."""
        return (
            [f"{self.column}_{level}" for level in self.levels[1:]]
            if self.levels
            else [self.column]
        )

    def coded(self, values: np.ndarray, source: str) -> np.ndarray:
        """Values as a design's columns, along a new last axis."""
        cells = pd.Series(values.ravel())
        if self.levels:
            known = {word_key(level): number for number, level in enumerate(self.levels)}
            codes = map_distinct(
                cells, lambda cell: known.get(word_key(label_key(cell)), np.nan), float
            )
        else:
            codes = numbers(cells)
        if not (usable := np.isfinite(codes)).all():
            wanted = f"one of {abridge(self.levels, 10)}" if self.levels else "a number"
            raise DataError(
                f"{source}: {self.column} is {label_key(cells[~usable].iloc[0])!r} where a formula "
                f"needs {wanted}. Fill it in, or leave such lists out."
            )
        grid = codes.to_numpy().reshape(*values.shape, 1)
        return 1.0 * (grid == np.arange(1, len(self.levels))) if self.levels else grid


@cache
def parse(formulas: str) -> dict[str, tuple[Term, ...]]:
    """Each parameter's terms. Semicolons part formulas; `+`, `:`, `*` and `C()` are as in R."""
    parsed: dict[str, tuple[Term, ...]] = {}
    for formula in filter(str.strip, formulas.split(";")):
        parameter, tilde, right = (part.strip() for part in formula.partition("~"))
        if not tilde or parameter in parsed:
            raise ModelError(f"Write 'parameter ~ column' once for a parameter, not {formula!r}.")
        terms: dict[frozenset[str], Term] = {}
        for summand in (each for each in right.split("+") if each.strip() != "1"):
            factors = [tuple(map(_name, factor.split(":"))) for factor in summand.split("*")]
            for size in range(1, len(factors) + 1):
                for chosen in combinations(factors, size):
                    term = tuple(dict.fromkeys(name for factor in chosen for name in factor))
                    terms.setdefault(frozenset(term), term)
        for term in terms.values():
            if any(len(term) > 1 and frozenset(term) - {name} not in terms for name in term):
                raise ModelError(f"{':'.join(term)} needs its lower terms. Write {'*'.join(term)}.")
        parsed[parameter] = tuple(terms.values())
    return parsed


def _name(text: str) -> str:
    found = NAME.fullmatch(text.strip())
    if not found or text.strip()[0].isdigit():
        raise ModelError(
            f"{text.strip()!r} cannot stand in a formula. Join columns with +, : or *, and write "
            "C(column) for a condition that is coded by numbers. Compute anything else as a column."
        )
    return f"C({found[1]})" if found[1] else found[2]


def settle(formulas: str, data: RecallData) -> tuple[Covariate, ...]:
    """What each name in the formulas is, in these data."""
    names = {name: None for terms in parse(formulas).values() for term in terms for name in term}
    return tuple(_settled(Covariate(name, (), 1.0), data) for name in names)


def _settled(covariate: Covariate, data: RecallData) -> Covariate:
    of_lists = data.level(covariate.column) == "list"
    column = (data.list_column if of_lists else data.event_column)(covariate.column)
    cells = column.dropna().drop_duplicates()
    if covariate.name == covariate.column and pd.api.types.is_numeric_dtype(cells):
        largest = float(np.abs(cells[np.isfinite(cells)].astype(float)).max())
        return covariate._replace(
            scale=10.0 ** math.ceil(math.log10(largest)) if largest > 0 else 1.0
        )
    spellings = map(label_key, labels(cells).sort_values())
    levels = tuple({word_key(each): each for each in spellings if each not in NO_NUMBER}.values())
    if not 1 < len(levels) <= MOST_LEVELS:
        raise DataError(
            f"{data.source}: {covariate.column} has the values {abridge(levels) or 'none'}. A "
            f"condition needs 2 to {MOST_LEVELS}, and a covariate needs numbers throughout."
        )
    return covariate._replace(levels=levels)


def term_labels(term: Term, covariates: dict[str, Covariate]) -> list[str]:
    """What each of a term's columns in a design is called."""
    return [" × ".join(parts) for parts in product(*(covariates[name].labels for name in term))]


def coefficients(
    parameter: Parameter, terms: Sequence[Term], covariates: dict[str, Covariate]
) -> list[Parameter]:
    """A parameter for each column of the design, named as in `learning_rate__task_1`."""
    made = []
    for term in terms:
        reach = 1 / math.prod(covariates[name].scale for name in term)
        for label in term_labels(term, covariates):
            spelt = re.sub(r"\W", "_", label.replace(" × ", "_by_").replace("-", "minus"))
            made.append(
                Parameter(
                    f"{parameter.name}__{spelt}",
                    (-LARGEST_EFFECT * reach, LARGEST_EFFECT * reach),
                    meaning=f"Change in the log odds of {parameter.name} with {label}",
                    plausible=(-reach, reach),
                    stopping=parameter.stopping,
                )
            )
    if len({each.name for each in made}) < len(made):
        raise ModelError(f"Two coefficients of {parameter.name} have one name. Rename the values.")
    return made


def design(terms: Sequence[Term], coded: dict[str, np.ndarray]) -> np.ndarray:
    """(lists, events or 1, coefficients), from each name's (lists, events or 1, labels) columns."""
    columns = [
        math.prod(parts)
        for term in terms
        for parts in product(*(np.moveaxis(coded[name], -1, 0) for name in term))
    ]
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


def shifted(value: Array, bounds: tuple[float, float], effect: Array) -> Array:
    """The value whose odds within its bounds are exp(effect) times as great. It stays in bounds."""
    low, high = bounds
    raised = (value - low) * jnp.exp(effect.clip(-LARGEST_EFFECT, LARGEST_EFFECT))
    return low + (high - low) * raised / (high - value + raised)
