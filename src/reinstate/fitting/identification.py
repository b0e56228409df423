"""Checks that lists can identify a model's values. A search returns numbers even if they cannot."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reinstate.data import RecallData
from reinstate.errors import DataError, ModelError, abridge
from reinstate.estimation import Task
from reinstate.fitting.search.space import Space
from reinstate.likelihood.engine import Engine
from reinstate.likelihood.objective import make_engine
from reinstate.models import Model
from reinstate.models.cmr import CMR, CymrCMR
from reinstate.models.registry import is_built_in

NO_RECALL = "has no correct recall"
NO_SCORED_RECALL = "has no recall that the mask keeps"
# To see whether a parameter has an effect, it is moved to these fractions of its scale, each time
# from another random set of values.
TRIAL_FRACTIONS = np.array([0.02, 0.34, 0.66, 0.98])
# NLLs that differ by less than this share differ only by rounding.
SAME_NLL = 1e-12


class UnidentifiedError(ModelError):
    """The lists do not identify this `coefficient` of a formula."""

    def __init__(self, message: str, coefficient: str = "") -> None:
        super().__init__(message)
        self.coefficient = coefficient


class NoEffectError(ModelError):
    """These free parameters, which are `names`, have no effect on the likelihood of the lists."""

    def __init__(self, message: str, names: str = "") -> None:
        super().__init__(message)
        self.names = names


def require_recalls(data: RecallData) -> None:
    """Refuse data in which nobody recalls anything."""
    if not data.correct.any():
        raise DataError(
            f"{data.source} has no correct recall, so there is nothing to fit: {data.summary()}. "
            "Check that recalled items are spelt or numbered as the studied ones are."
        )


@dataclass(frozen=True)
class Identification:
    """What the lists of a fit cannot identify.

    Attributes:
        without_recalls: for each subject with no scored recall, the free parameters that have no
            effect on their NLL. A subject for whom all have an effect is not listed.
        blank: the subjects whose lists cannot identify their values, each with the reason.
    """

    without_recalls: dict[str, list[str]]
    blank: dict[str, str]


def identify(task: Task, *, separately: bool, with_gradient: bool) -> Identification:
    """What the task's lists cannot identify. A fit that would identify nobody's values is refused.

    Args:
        separately: whether each subject's values must come from their own lists alone.
        with_gradient: whether the fit will follow the likelihood's gradient.
    """
    model, data = task.model, task.data
    if not model.parameters:
        return Identification({}, {})
    effects = _Effects(task)
    if with_gradient and not is_built_in(model) and task.has_likelihood:
        _require_gradient(task, effects)
    without_recalls = _subjects_without_recalls(task, effects)
    unidentified = _confounded_coefficients(model, data, separately=separately)
    lacking_effect = _parameters_without_effect(task, effects)

    recall_counts = np.bincount(data.subject_index, data.correct.sum(axis=1))
    blank = {}
    for index, subject in enumerate(map(str, data.subjects)):
        if subject in without_recalls:
            blank[subject] = NO_RECALL if recall_counts[index] == 0 else NO_SCORED_RECALL
        elif index in unidentified:
            blank[subject] = f"has no lists that identify {unidentified[index]}"
        elif separately and index in lacking_effect:
            blank[subject] = f"has no lists that identify {lacking_effect[index]}"

    if len(blank) == len(data.subjects):
        _refuse_all_blank(unidentified, lacking_effect)
    return Identification(without_recalls, {} if task.pooled else blank)


def _refuse_all_blank(coefficients: dict[int, str], parameters: dict[int, str]) -> None:
    """Raise the error for a fit in which each subject's own lists fail to identify something."""
    if coefficients:
        coefficient = next(iter(coefficients.values()))
        raise UnidentifiedError(
            f"No subject's own lists identify {coefficient}: within each subject, its covariate is "
            "constant or follows from the formula's other terms. Drop that term from the formula. "
            "If it is a difference between subjects, such as age, give it as --groups COLUMN with "
            "--method empirical-bayes (in Python, method=EmpiricalBayes(groups=...)).",
            coefficient,
        )
    names = abridge(dict.fromkeys(parameters.values()), 15)
    raise NoEffectError(
        f"No subject's own lists identify all the parameters: for each, one of {names} has no "
        "effect on the likelihood. Fit all subjects together with --pooled (pooled=True in "
        "Python), or fit each group of subjects with the parameters that it lacks fixed.",
        names,
    )


class _Effects:
    """Finds out whether parameters have an effect on subjects' NLLs, by trying other values.

    A gradient would miss a parameter that acts in steps, such as a threshold.
    """

    def __init__(self, task: Task) -> None:
        self._task = task

    @cached_property
    def _engine(self) -> Engine:
        # It has all the subjects, since a model may take a covariate from the others' recalls.
        task = self._task
        return make_engine(task.model, task.data, task.events, task.data.subject_index, task.engine)

    def are_absent(self, names: list[str], subjects: np.ndarray) -> np.ndarray:
        """(subjects, names) whether changing the parameter leaves the subject's NLL the same."""
        unknown = np.zeros((len(subjects), len(names)), dtype=bool)
        if not names:
            return unknown
        values = _trial_values(self._task.model, names)
        rows = values.reshape(-1, values.shape[-1])
        try:
            nll, _ = self._engine(np.tile(rows, (len(subjects), 1)), subjects.repeat(len(rows)))
        except ModelError:
            # The fit itself will name the fault, and keep any subjects whom it does not touch.
            return unknown
        nll = nll.reshape(len(subjects), *values.shape[:2])
        before, after = nll[:, :1], nll[:, 1:]
        is_same = np.isclose(after, before, rtol=SAME_NLL, atol=0).all(axis=2)
        # If all the NLLs are infinite, their being equal shows nothing.
        return is_same & np.isfinite(before).any(axis=2)

    def lack_gradient(self) -> np.ndarray:
        """For each parameter, whether its gradient is not finite at values where an NLL is."""
        values = _trial_values(self._task.model, [])[0]
        subjects = np.arange(len(self._task.data.subjects))
        try:
            nll, gradient = self._engine(
                np.tile(values, (len(subjects), 1)), subjects.repeat(len(values)), grad=True
            )
        except ModelError:
            # The fit itself will name the fault.
            return np.zeros(values.shape[1], dtype=bool)
        return ~np.isfinite(gradient[np.isfinite(nll)]).all(axis=0)


def _require_gradient(task: Task, effects: _Effects) -> None:
    """Refuse a model that has no gradient at plausible values. A search would stay at its start."""
    parameters = task.model.parameters
    is_free = np.array([parameter.free for parameter in parameters])
    names = _marked(list(task.model.parameter_names), effects.lack_gradient() & is_free)
    if names:
        raise ModelError(
            f"The likelihood of {task.model.name} has no finite gradient for {abridge(names, 15)}. "
            "The usual cause is a log, root or power of 0, or a division by 0, even in an entry "
            "that is not used or that jnp.where leaves out. Guard the input, as in "
            "jnp.log(jnp.where(x > 0, x, 1))."
        )


def _trial_values(model: Model, names: list[str]) -> np.ndarray:
    """(1 + names, trials, parameters): random values, then the same with each name's changed."""
    space = Space(model)
    random_values, _ = space.values(space.starts(len(TRIAL_FRACTIONS), np.random.default_rng(0)))
    other_values, _ = space.values(space.at_fraction(TRIAL_FRACTIONS[:, None]))
    values = np.tile(random_values, (1 + len(names), 1, 1))
    for row, name in enumerate(names, 1):
        column = model.parameter_names.index(name)
        values[row, :, column] = other_values[:, column]
    return values


def _marked(names: list[str], marks: np.ndarray) -> list[str]:
    """The names whose marks are true."""
    return [name for name, mark in zip(names, marks, strict=True) if mark]


def _subjects_without_recalls(task: Task, effects: _Effects) -> dict[str, list[str]]:
    """`Identification.without_recalls`. A mask that does this to all subjects is refused."""
    data, events = task.data, task.events
    has_recall = data.correct.any(axis=1) & (events.scored & (events.recalls != 0)).any(axis=(1, 2))
    subjects = np.flatnonzero(np.bincount(data.subject_index, has_recall) == 0)
    if len(subjects) == 0:
        return {}

    free = [parameter.name for parameter in task.model.parameters if parameter.free]
    if task.has_likelihood:
        absent = effects.are_absent(free, subjects)
    else:
        # Such a model is fitted to curves, and these subjects have none.
        absent = np.ones((len(subjects), len(free)), dtype=bool)
    found = {}
    for index, marks in zip(subjects.tolist(), absent, strict=True):
        if marks.any():
            found[str(data.subjects[index])] = _marked(free, marks)

    if len(found) == len(data.subjects):
        names = next(iter(found.values()))
        raise ModelError(
            f"The mask leaves no recall to fit, so nothing identifies {abridge(names, 15)}. "
            "Fix those parameters, or mask less."
        )
    return found


def _confounded_coefficients(model: Model, data: RecallData, *, separately: bool) -> dict[int, str]:
    """By subject's index, a coefficient that their own lists must identify and do not.

    One that all the lists together do not identify is refused.
    """
    if not model.formula_covariates:
        return {}
    everyone = np.zeros(len(data), dtype=int)
    confounded = model.confounded_coefficients(data, everyone)
    if confounded:
        raise UnidentifiedError(
            f"These lists do not identify {confounded[0]}: its covariate is constant, or follows "
            "from the formula's other terms. Drop that term from the formula.",
            confounded[0],
        )
    return model.confounded_coefficients(data, data.subject_index) if separately else {}


def _parameters_without_effect(task: Task, effects: _Effects) -> dict[int, str]:
    """By subject's index, one of a variant's parameters that has no effect on their NLL.

    A parameter that has no effect for anyone is refused.
    """
    own, of_cmr = _parameters_to_check(task.model)
    if not (own or of_cmr) or not task.has_likelihood:
        return {}
    subjects = np.arange(len(task.data.subjects))
    # One subject is nearly always enough to show that a variant still uses CMR's parameters.
    suspects = _marked(of_cmr, effects.are_absent(of_cmr, subjects[:1])[0])
    names = own + suspects
    absent = effects.are_absent(names, subjects)

    unused = _marked(names, np.all(absent, axis=0))
    if unused:
        raise NoEffectError(
            f"These lists do not identify {abridge(unused, 15)}: changing that has no effect on "
            f"the likelihood of {task.model.name}. Check that the model uses it, that no `modify` "
            "puts another value in its place, and that no column or fixed parameter that "
            "multiplies it is always 0. Or fix it, as in "
            f"{unused[0]}=VALUE.",
            abridge(unused, 15),
        )
    found = {}
    for index, marks in enumerate(absent[:, : len(own)]):
        if marks.any():
            found[index] = _marked(own, marks)[0]
    return found


def _parameters_to_check(model: Model) -> tuple[list[str], list[str]]:
    """The free parameters that a model adds to CMR's, and those of CMR's that it may not use.

    Coefficients of formulas are in neither, since they have a check of their own.
    """
    free = [parameter.name for parameter in model.parameters if parameter.free]
    if not model.runs_on_kernel:
        declared = [parameter.name for parameter in model.PARAMETERS]
        return [name for name in free if name in declared], []

    standard = set()
    for plain in (CMR(), CMR(stopping="support-ratio"), CymrCMR()):
        standard.update(plain.parameter_names)
    coefficient_prefixes = tuple(f"{each.parameter}__" for each in model.formula_covariates)
    free = [name for name in free if not name.startswith(coefficient_prefixes)]
    own = [name for name in free if name not in standard]
    if is_built_in(model):
        return own, []
    # A user's `modify` may give a value in place of one of CMR's parameters.
    return own, [name for name in free if name in standard]
