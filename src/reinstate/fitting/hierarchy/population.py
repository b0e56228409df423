"""The population model.

A free parameter's value is low + (high − low)·logistic(x). A subject's x is normal, with a mean
that is linear in the subject's row of a design, and a standard deviation σ for each parameter.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from reinstate.data import RecallData
from reinstate.errors import DataError
from reinstate.likelihood.engine import Engine
from reinstate.models import covariates, formulas

MEAN = "mean"
# Of the gamma prior on σ, which keeps it off zero.
SPREAD_SHAPE = 2.0


class Population:
    """The priors, and the likelihood as a function of x.

    Attributes:
        design: (subjects, terms), whose first column is 1.
        prior_mean, prior_sd: (terms, parameters) of the normal priors on the coefficients.
        spread_mean: (parameters,) the prior mean of σ.
    """

    def __init__(self, engine: Engine, design: np.ndarray) -> None:
        self.engine, self.design = engine, design
        parameters = engine.model.parameters
        self.free = np.array([parameter.free for parameter in parameters])
        self.names = [parameter.name for parameter in parameters if parameter.free]
        self._low, high = np.array([parameter.bounds for parameter in parameters]).T
        self._width = (high - self._low)[self.free]
        plausible = np.array([parameter.likely for parameter in parameters]).T
        low, high = self.to_x(plausible, 1e-4).clip(-9, 4)
        reach = np.maximum(high - low, 0.1)
        self.spread_mean = np.minimum(reach / 4, 1)
        self.prior_mean = np.zeros((design.shape[1], len(reach)))
        self.prior_mean[0] = (low + high) / 2
        self.prior_sd = self.spread_mean / np.ptp(design, axis=0).clip(1e-12)[:, None]
        self.prior_sd[0] = reach / 3

    def split(self, hyper: Any) -> tuple[Any, Any]:
        """The (terms, parameters) coefficients and log σ, from one vector of both."""
        size = len(self.names)
        return hyper[:-size].reshape(-1, size), hyper[-size:]

    def to_x(self, values: np.ndarray, margin: float) -> np.ndarray:
        """Of the free ones among (..., parameters) values, kept this share inside their bounds."""
        return logit(((values - self._low)[..., self.free] / self._width).clip(margin, 1 - margin))

    def values(self, x: np.ndarray) -> np.ndarray:
        """(..., parameters) values of all parameters, fixed ones included."""
        values = np.tile(self._low, (*x.shape[:-1], 1))
        values[..., self.free] += self._width * expit(x)
        return values

    def nll(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (..., subjects, free parameters) x, each subject's NLL and its gradient."""
        flat = np.nan_to_num(x.reshape(-1, x.shape[-1]).astype(float))
        groups = np.arange(len(flat)) % x.shape[-2]
        nll, gradient = self.engine(self.values(flat), groups, grad=True, precise=False)
        slopes = (
            np.nan_to_num(gradient[:, self.free], posinf=0, neginf=0)
            * self._width
            * expit(flat)
            * expit(-flat)
        )
        return nll.reshape(x.shape[:-1]), slopes.reshape(x.shape)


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
    first_lists = np.unique(data.subject_index, return_index=True)[1]
    found, coded = {}, {}
    for name in formulas.names_in(terms):
        column = data.list_column(formulas.column_of(name))
        if (column.groupby(data.subject_index).nunique(dropna=False) > 1).any():
            raise DataError(
                f"{column.name} changes within a subject, so it is a condition and not a "
                f"group. Give it to the model, as in 'recall_drift_rate ~ {name}'."
            )
        cells = column.iloc[first_lists]
        found[name] = covariates.covariate_from(MEAN, name, cells, data.source, centred=True)
        coded[name] = found[name].coded(cells, data.source)
    effects = covariates.design(terms, coded) if terms else np.empty((len(first_lists), 0))
    if len(first_lists) < 2 or covariates.confounded_column(effects) is not None:
        raise DataError(
            "A hierarchical fit needs several subjects, who differ in every group term."
        )
    labels = [label for term in terms for label in covariates.term_labels(term, found)]
    return GroupDesign(
        [MEAN, *labels],
        np.column_stack([np.ones(len(first_lists)), effects]),
        " and ".join(each.reference for each in found.values()),
    )
