"""The syntax of formulas, such as `recall_drift_rate ~ condition * signal`.

A formula is parsed here, and never evaluated as code.
"""

import re
from collections.abc import Iterable
from functools import cache
from itertools import combinations

from reinstate.errors import ModelError

# A column, or C(column) for one whose numbers are codes of conditions.
NAME = re.compile(r"C\(\s*(?P<condition>\w[\w .]*?)\s*\)|(?P<column>\w[\w .]*)")

# The names that are multiplied: ("a",) for the term `a`, and ("a", "b") for `a:b`.
Term = tuple[str, ...]


@cache
def parse(formulas: str) -> dict[str, tuple[Term, ...]]:
    """The terms of each parameter's formula, by the parameter's name.

    Semicolons separate formulas, and `+`, `:`, `*` and `C()` mean what they do in patsy.
    """
    parsed: dict[str, tuple[Term, ...]] = {}
    for formula in formulas.split(";"):
        if not formula.strip():
            continue
        left_side, tilde, right_side = formula.partition("~")
        parameter = left_side.strip()
        if not tilde or parameter in parsed:
            raise ModelError(f"Write 'parameter ~ column' once for a parameter, not {formula!r}.")
        parsed[parameter] = parse_terms(right_side)
    return parsed


def parse_terms(right_side: str) -> tuple[Term, ...]:
    """The terms of a formula's right side, without the intercept: `a * b` gives a, b and a:b."""
    # Keyed by sets, since a:b and b:a are one term.
    terms: dict[frozenset[str], Term] = {}
    for summand in right_side.split("+"):
        is_intercept = summand.strip() == "1"
        if is_intercept:
            continue
        for term in _expand(summand):
            terms.setdefault(frozenset(term), term)

    interactions = [term for term in terms.values() if len(term) > 1]
    for term in interactions:
        for name in term:
            lower_term = frozenset(term) - {name}
            if lower_term not in terms:
                raise ModelError(f"{':'.join(term)} needs its lower terms. Write {'*'.join(term)}.")
    return tuple(terms.values())


def names_in(terms: tuple[Term, ...]) -> list[str]:
    """Each name that stands in the terms, once, in order."""
    return list(_distinct_names(terms))


def column_of(name: str) -> str:
    """The column that a name in a formula is read from: `session` for `C(session)`."""
    return name.removeprefix("C(").removesuffix(")")


def _expand(summand: str) -> list[Term]:
    """The terms that one summand stands for: a:b, c and a:b:c for `a:b * c`."""
    factors = []
    for factor in summand.split("*"):
        factors.append([_checked_name(text) for text in factor.split(":")])
    terms = []
    for size in range(1, len(factors) + 1):
        for chosen in combinations(factors, size):
            terms.append(_distinct_names(chosen))
    return terms


def _distinct_names(groups: Iterable[Iterable[str]]) -> Term:
    """The names in all the groups, each once, in the order in which they first come."""
    names = []
    for group in groups:
        for name in group:
            if name not in names:
                names.append(name)
    return tuple(names)


def _checked_name(text: str) -> str:
    """The name as `column` or `C(column)`, without spaces around it. Other text is refused."""
    text = text.strip()
    found = NAME.fullmatch(text)
    if not found or text[0].isdigit():
        raise ModelError(
            f"{text!r} cannot stand in a formula. Join columns with +, : or *, and write "
            "C(column) for a condition that is coded by numbers. Compute anything else as a column."
        )
    if found["condition"]:
        return f"C({found['condition']})"
    return found["column"]
