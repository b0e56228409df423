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
from reinstate.models.formulas import Covariate, Term, coefficients, design, parse, settle, shifted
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
            settings["covariates"] = tuple(Covariate(n, tuple(v), scale) for n, v, scale in given)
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

    def for_data(self, data: RecallData) -> Self:
        if not self.formulas or self.covariates:
            return self
        return self.replace(covariates=settle(self.formulas, data))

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
        terms = (terms for name, terms in self._terms.items() if name in OF_RECALL)
        names = {name for each in terms for term in each for name in term}
        return {
            each.column: inputs.values_by_output(
                data, each.column, outputs, self.allow_repeated_recalls
            )
            for each in self.covariates or ()
            if each.name in names
            and each.column != inputs.POSITION
            and data.level(each.column) != "list"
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
        known = {each.name: each for each in self.covariates or ()}
        return {
            name: coefficients(own[name], terms, known)
            for name, terms in self._terms.items()
            if known and terms
        }

    def _designs(self, data: RecallData, of_recall: bool) -> Features:
        designs = {}
        for name, terms in self._terms.items():
            if terms and (name in OF_RECALL) == of_recall:
                coded = {
                    each.name: inputs.covariate_columns(
                        data, name, each, self.allow_repeated_recalls
                    )
                    for each in self.covariates or ()
                    if (each.name,) in terms
                }
                designs[name] = design(terms, coded)
        return designs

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
