"""The design matrix that makes the population's means depend on groups of subjects."""

from typing import NamedTuple

import numpy as np

from reinstate.data import RecallData
from reinstate.errors import DataError
from reinstate.models import covariates, formulas

MEAN = "mean"


class GroupDesign(NamedTuple):
    """How the population's means depend on groups.

    Attributes:
        terms: the name of each column, starting with `mean`.
        matrix: (subjects, terms) values.
        reference: the group that `mean` is of and that contrasts differ from, or empty text.
    """

    terms: list[str]
    matrix: np.ndarray
    reference: str


def subject_design(groups: str | None, data: RecallData) -> GroupDesign:
    """The design of a formula's right side. Numbers are centred at the subjects' mean."""
    terms = formulas.parse_terms(groups or "1")
    _, first_lists = np.unique(data.subject_index, return_index=True)
    subjects = len(first_lists)
    covariate_of = {}
    coded = {}
    for name in formulas.names_in(terms):
        column = data.list_column(formulas.column_of(name))
        if (column.groupby(data.subject_index).nunique(dropna=False) > 1).any():
            raise DataError(
                f"{column.name} changes within a subject, so it is a condition and not a "
                f"group. Give it to the model, as in 'recall_drift_rate ~ {name}'."
            )
        cells = column.iloc[first_lists]
        covariate_of[name] = covariates.covariate_from(MEAN, name, cells, data.source, centred=True)
        coded[name] = covariate_of[name].coded(cells, data.source)
    effects = covariates.design(terms, coded) if terms else np.empty((subjects, 0))
    if subjects < 2 or covariates.confounded_column(effects) is not None:
        raise DataError(
            "Fitting a population needs several subjects, who differ in every group term."
        )
    labels = [MEAN]
    for term in terms:
        labels.extend(covariates.term_labels(term, covariate_of))
    return GroupDesign(
        terms=labels,
        matrix=np.column_stack([np.ones(subjects), effects]),
        reference=" and ".join(covariate.reference for covariate in covariate_of.values()),
    )
