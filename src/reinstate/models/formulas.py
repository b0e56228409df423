"""The syntax of formulas, such as `recall_drift_rate ~ condition * signal`.

A formula is parsed here, and never evaluated as code.
"""

import re
from functools import cache
from itertools import combinations

from reinstate.errors import ModelError

NAME = re.compile(r"C\(\s*(?P<condition>\w[\w .]*?)\s*\)|(?P<column>\w[\w .]*)")

# The names that are multiplied: ("a",) for the term `a`, and ("a", "b") for `a:b`.
Term = tuple[str, ...]


@cache
def parse(formulas: str) -> dict[str, tuple[Term, ...]]:
    """Each parameter's terms. Semicolons part formulas; `+`, `:`, `*` and `C()` are as in R."""
    parsed: dict[str, tuple[Term, ...]] = {}
    for formula in formulas.split(";"):
        if not formula.strip():
            continue
        parameter, tilde, right_side = formula.partition("~")
        if not tilde or parameter.strip() in parsed:
            raise ModelError(f"Write 'parameter ~ column' once for a parameter, not {formula!r}.")
        parsed[parameter.strip()] = parse_terms(right_side)
    return parsed


def parse_terms(right_side: str) -> tuple[Term, ...]:
    """The terms of a formula's right side, without the intercept: `a * b` gives a, b and a:b."""
    # Keyed by sets, since a:b and b:a are one term.
    terms: dict[frozenset[str], Term] = {}
    for summand in right_side.split("+"):
        if summand.strip() != "1":
            for term in _expand(summand):
                terms.setdefault(frozenset(term), term)
    for names, term in terms.items():
        if len(term) > 1 and any(names - {name} not in terms for name in term):
            raise ModelError(f"{':'.join(term)} needs its lower terms. Write {'*'.join(term)}.")
    return tuple(terms.values())


def names_in(terms: tuple[Term, ...]) -> list[str]:
    """Each name that stands in the terms, once, in order."""
    return list(dict.fromkeys(name for term in terms for name in term))


def column_of(name: str) -> str:
    """The column that a name in a formula is read from: `session` for `C(session)`."""
    return name.removeprefix("C(").removesuffix(")")


def _expand(summand: str) -> list[Term]:
    """The product of every choice of the factors that `*` joins."""
    factors = [[_name(text) for text in factor.split(":")] for factor in summand.split("*")]
    terms = []
    for size in range(1, len(factors) + 1):
        for chosen in combinations(factors, size):
            names = [name for factor in chosen for name in factor]
            terms.append(tuple(dict.fromkeys(names)))
    return terms


def _name(text: str) -> str:
    text = text.strip()
    found = NAME.fullmatch(text)
    if not found or text[0].isdigit():
        raise ModelError(
            f"{text!r} cannot stand in a formula. Join columns with +, : or *, and write "
            "C(column) for a condition that is coded by numbers. Compute anything else as a column."
        )
    return f"C({found['condition']})" if found["condition"] else found["column"]
