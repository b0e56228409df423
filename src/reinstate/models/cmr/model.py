"""CMR, assembled from its parts."""

from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.data import RecallData
from reinstate.errors import ModelError, suggest
from reinstate.models.cmr import inputs
from reinstate.models.cmr.associations import Study
from reinstate.models.cmr.context import log_retention
from reinstate.models.cmr.parameters import (
    MEMORY_AND_CHOICE,
    NOT_IN_PAPER,
    OF_RECALL,
    OPTIONAL,
    STOP_RULES,
)
from reinstate.models.cmr.state import Choice, CMRState, Parts, Stopping
from reinstate.models.covariates import (
    Covariate,
    coefficients,
    confounded_column,
    covariate_from,
    design,
    shifted,
)
from reinstate.models.formulas import Term, column_of, names_in, parse
from reinstate.models.parameters import Parameter
from reinstate.models.protocol import Model, Params, StudyList

Features = dict[str, Any]


class CMR(Model):
    """The Context Maintenance and Retrieval model (Polyn, Norman & Kahana 2009).

    `CMR(learning_rate=0.5, choice_sensitivity=(1, 20))` fixes one parameter and bounds another.

    Attributes:
        choice: items compete by a "power" of their supports, or by a "softmax".
        stopping: by output position ("positional"), or as support runs out ("support-ratio").
        learn_after_drift: whether an item binds to the context that it has just moved, or to the
            context from before it.
        retrieve_at_study: whether an item studied again brings back the context that it was bound
            to, or only its own unit.
        allow_repeated_recalls: whether a recalled item stays available. If so, repeats are scored.
        distraction: the column with the amount of distraction before each item, or True for 1.
        delay: the same for distraction between the list and its recall.
        source: the column with each item's task or source, which drives a second context.
        formulas: such as "learning_rate ~ condition; recall_drift_rate ~ signal".
        covariates: what the names in the formulas are. `for_data` fills this in.
    """

    choice: Choice = "power"
    stopping: Stopping = "positional"
    learn_after_drift: bool = True
    retrieve_at_study: bool = True
    distraction: str | bool | None = None
    delay: str | bool | None = None
    source: str | None = None
    formulas: str | None = None
    covariates: tuple[Covariate, ...] | None = None

    def __init__(self, **settings: Any) -> None:
        if isinstance(given := settings.get("formulas"), list | tuple):
            settings["formulas"] = "; ".join(given)
        if given := settings.get("covariates"):
            # JSON gives them back as lists.
            settings["covariates"] = tuple(
                Covariate(parameter, name, tuple(levels), centre, spread)
                for parameter, name, levels, centre, spread in given
            )
        for name in ("distraction", "delay", "source", "formulas"):
            settings[name] = settings.get(name) or None
            if not isinstance(
                settings[name], str | None if name in ("source", "formulas") else str | bool | None
            ):
                raise ModelError(f"{name} takes text, such as a column, not {settings[name]!r}.")
        super().__init__(**settings)
        if self.allow_repeated_recalls and self.stopping == "support-ratio":
            raise ModelError(
                "Support-ratio stopping sets recalled items against available ones, so it cannot "
                "go with allow_repeated_recalls. Choose one of them."
            )

    def own_parameters(self) -> tuple[Parameter, ...]:
        """Those of the chosen parts, without the formulas' coefficients."""
        optional = (each for part in OPTIONAL if getattr(self, part) for each in OPTIONAL[part])
        return (*MEMORY_AND_CHOICE, *STOP_RULES[self.stopping], *optional)

    def declared_parameters(self) -> tuple[Parameter, ...]:
        return (
            *self.own_parameters(),
            *(c for each in self._coefficients().values() for c in each),
        )

    def mechanics(self, params: Params) -> Params:
        """The parameters as `Study` and `CMRState` take them."""
        zero = jnp.zeros((), params["learning_rate"].dtype)
        usual = {"own_input": 1 - params["learning_rate"], "base_learning": zero + 1}
        return {**dict.fromkeys(NOT_IN_PAPER, zero), **usual, **params}

    @property
    def parts(self) -> Parts:
        """The options that the state needs."""
        return Parts(self.choice, self.stopping, self.allow_repeated_recalls)

    def study(self, params: Params, study_list: StudyList) -> CMRState:
        features = study_list.features or {}
        params = self.varied({k: jnp.asarray(v) * 1.0 for k, v in params.items()}, features)
        study = Study(params, study_list, self.learn_after_drift, self.retrieve_at_study)
        studied, none = study_list.recallable, jnp.zeros((), jnp.int32)
        return CMRState(
            params,
            *study.temporal(self._disruptions(params, features, len(studied))),
            study.source(features["source"]) if self.source else None,
            features.get("similarity"),
            studied,
            studied,
            none,
            none,
            self.parts,
        )

    def varied(self, params: Params, features: Features) -> Params:
        """The mechanics, after each formula whose design is among the features."""
        changed, bounds = {}, {each.name: each.bounds for each in self.own_parameters()}
        for name, effects in self._coefficients().items():
            if name in features:
                weights = jnp.stack([params[each.name] for each in effects])
                effect = (features[name].astype(weights.dtype) * weights).sum(axis=-1)
                changed[name] = shifted(params[name], bounds[name], effect)
        return self.mechanics({**params, **changed})

    def replace(self, **settings: Any) -> Self:
        kept = self._settings()
        if "formulas" in settings:
            formulas = settings["formulas"] or ""
            terms = parse(formulas if isinstance(formulas, str) else "; ".join(formulas))
            changed = [name for name in self._terms if terms.get(name) != self._terms[name]]
            # A formula's covariates and coefficients go with it.
            covariates = [each for each in self.formula_covariates if each.parameter not in changed]
            kept["covariates"] = tuple(covariates) or None
            for name in changed:
                for coefficient in self._coefficients().get(name, ()):
                    kept.pop(coefficient.name, None)
        return type(self)(**kept | settings)

    def for_data(self, data: RecallData) -> Self:
        known = {each.parameter for each in self.formula_covariates}
        unknown = [name for name in self._terms if name not in known]
        new = self._covariates_in(data, unknown, centred=False)
        return self.replace(covariates=self.formula_covariates + new) if new else self

    def for_fitting(self, data: RecallData) -> Self:
        covariates = self._covariates_in(data, list(self._terms), centred=True)
        return (self.replace(covariates=covariates) if covariates else self).for_data(data)

    def _covariates_in(
        self, data: RecallData, parameters: list[str], *, centred: bool
    ) -> tuple[Covariate, ...]:
        """The covariates of these parameters' formulas, as the data decide them."""
        found = []
        for parameter in parameters:
            for name in names_in(self._terms[parameter]):
                cells = inputs.covariate_cells(
                    data, parameter, column_of(name), self.allow_repeated_recalls
                )
                source = inputs.covariate_source(data, parameter, column_of(name))
                found.append(covariate_from(parameter, name, cells, source, centred=centred))
        return tuple(found)

    @property
    def formula_covariates(self) -> tuple[Covariate, ...]:
        return self.covariates or ()

    def confounded_coefficients(self, data: RecallData, groups: np.ndarray) -> dict[int, str]:
        free = {parameter.name for parameter in self.parameters if parameter.free}
        confounded: dict[int, str] = {}
        for parameter, effects in self._coefficients().items():
            names = [each.name for each in effects if each.name in free]
            matrix = self._design(data, parameter)[..., [each.name in free for each in effects]]
            used = inputs.events_in_use(data, parameter, matrix, self.allow_repeated_recalls)
            for group in range(groups.max() + 1):
                lists = groups == group
                column = confounded_column(matrix[lists][used[lists]])
                if column is not None:
                    confounded.setdefault(group, names[column])
        return confounded

    def features(self, data: RecallData) -> Features | None:
        return self.study_features(data) | self.recall_features(data) or None

    def study_features(self, data: RecallData) -> Features:
        """What the study phase depends on."""
        features = self._designs(data, of_recall=False)
        if self.distraction:
            features["distraction"] = inputs.amounts(data, self.distraction)
        if self.delay:
            if isinstance(self.delay, str):
                data.list_column(self.delay)
            features["delay"] = inputs.amounts(data, self.delay)[:, 0]
        if self.source:
            features["source"] = inputs.sources(data, self.source)
        return features

    def recall_features(self, data: RecallData) -> Features:
        """What only recall depends on, so that lists may differ in it and share a study phase."""
        return self._designs(data, of_recall=True)

    def given_at_recall(self, data: RecallData, outputs: int) -> dict[str, np.ndarray]:
        keep_repeats = self.allow_repeated_recalls
        return {
            each.column: inputs.values_by_output(data, each.column, outputs, keep_repeats)
            for each in self.formula_covariates
            if each.column != inputs.POSITION
            and inputs.covariate_level(data, each.parameter, each.column) == "recall"
        }

    @property
    def _terms(self) -> dict[str, tuple[Term, ...]]:
        return parse(self.formulas or "")

    def _coefficients(self) -> dict[str, list[Parameter]]:
        own = {each.name: each for each in self.own_parameters()}
        if unknown := [name for name in self._terms if name not in own]:
            raise ModelError(
                f"{self.name} has no parameter {unknown[0]!r}. {suggest(unknown[0], own)}"
            )
        return {
            name: coefficients(own[name], terms, covariates)
            for name, terms in self._terms.items()
            if (covariates := self._covariates_of(name))
        }

    def _covariates_of(self, parameter: str) -> dict[str, Covariate]:
        return {each.name: each for each in self.formula_covariates if each.parameter == parameter}

    def _design(self, data: RecallData, parameter: str) -> np.ndarray:
        """(lists, 1 or events, coefficients) the design matrix of a parameter's formula."""
        coded = {
            name: inputs.covariate_columns(data, covariate, self.allow_repeated_recalls)
            for name, covariate in self._covariates_of(parameter).items()
        }
        return design(self._terms[parameter], coded)

    def _designs(self, data: RecallData, of_recall: bool) -> Features:
        names = [name for name in self._coefficients() if (name in OF_RECALL) == of_recall]
        return {name: self._design(data, name) for name in names}

    def _disruptions(self, params: Params, features: Features, length: int) -> Array | None:
        """The log of the context that is retained before each item, and before recall."""
        if not (self.distraction or self.delay or self.source):
            return None
        logs = jnp.zeros(length + 1, params["own_input"].dtype)

        def lost(amount: Array, rate: str) -> Array:
            return amount.astype(logs.dtype) * log_retention(params[rate])

        if self.distraction:
            logs = logs.at[:-1].add(lost(features["distraction"], "distractor_drift_rate"))
        if self.delay:
            logs = logs.at[-1:].add(lost(features["delay"], "delay_drift_rate"))
        if self.source:
            shifts = jnp.diff(features["source"], axis=0, prepend=features["source"][:1]).any(
                axis=1
            )
            logs = logs.at[:-1].add(lost(shifts, "shift_drift_rate"))
        return logs
