from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from builders import PARAMS, dataset, long_table
from jax import Array

import reinstate
from reinstate import CMR, Model, ModelError, Parameter, State, StorageError, outcomes


class Urn(State):
    stop: Array
    weights: Array
    total: float

    def outcome_probabilities(self):
        return outcomes(self.stop, self.weights) * self.total

    def retrieve(self, item):
        return replace(self, weights=self.weights.at[item - 1].set(0))


class Marked(Model):
    """Marked words weigh `boost`, and others 1."""

    PARAMETERS = (Parameter("boost", (0, 50)), Parameter("stop", (0, 1)))
    total: float = 1.0

    def features(self, data):
        return data.study_values("marked")

    def study(self, params, study_list):
        weights = jnp.where(study_list.features > 0, params["boost"], 1) * study_list.recallable
        return Urn(params["stop"], weights, self.total)


TABLE = long_table(("xb", "x"), ("ax", "xa"), ("xb", "x"), ("ax", "a"), ("ax", ""))
DATA = reinstate.read(TABLE.assign(marked=TABLE["item"] == "x"))


def test_a_fit_has_its_closed_form_and_reloads_with_the_model(tmp_path):
    fit = reinstate.fit(Marked(), DATA)
    # The marked word is first in three lists of four, and four of nine free events are stops.
    np.testing.assert_allclose(fit.table[["boost", "stop"]], [[3, 4 / 9]], rtol=1e-3)
    fit.save(tmp_path)
    for wrong in (None, Marked(stop=0.5), CMR()):
        with pytest.raises(StorageError, match="pass that model"):
            reinstate.load(tmp_path, model=wrong)
    simulated = reinstate.load(tmp_path, model=Marked()).simulate(DATA, repeats=4000)
    first = reinstate.pfr(simulated, by="source_list").query("position == 1")["value"]
    np.testing.assert_allclose(first, [0.75, 0.25, 0.75, 0.25, 0.25], atol=0.03)


def test_an_impossible_recall_is_named_by_its_word():
    with pytest.raises(reinstate.ImpossibleEventError, match=r"list 1.*'x' \(position 1\)"):
        reinstate.score(Marked(boost=0, stop=0.5), DATA)


@pytest.mark.parametrize("total", [1.1, float("nan")])
def test_probabilities_that_do_not_sum_to_one_are_refused(total):
    params, model = {"boost": 2, "stop": 0.5}, Marked(total=total)
    for attempt in (
        lambda: reinstate.score(model, DATA, params),
        lambda: reinstate.simulate(model, DATA, params),
        lambda: reinstate.fit(model, DATA),
        lambda: reinstate.Objective(model, DATA)([2, 0.5]),
    ):
        with pytest.raises(ModelError, match="sum to 1"):
            attempt()


def test_a_changed_cmr_does_not_get_cmrs_kernel():
    class Stubborn(CMR):
        def study(self, params, study_list):
            return super().study({**params, "recall_drift_rate": 0.0}, study_list)

    data = dataset(("abcd", "dcb"))
    expected = reinstate.score(CMR(), data, PARAMS | {"recall_drift_rate": 0})["nll"][0]
    assert reinstate.Objective(Stubborn(), data)(list(PARAMS.values())) == pytest.approx(expected)
    assert (
        reinstate.fit(Stubborn(**dict(list(PARAMS.items())[1:])), data).outcome["engine"] == "jax"
    )


class OtherMechanics(CMR):
    def mechanics(self, params):
        return super().mechanics({**params, "choice_sensitivity": params["choice_sensitivity"] / 3})


class OtherFeatures(CMR):
    def features(self, data):
        return {"delay": np.full(len(data), 3.0)}


@pytest.mark.parametrize(
    "model", [OtherMechanics(), OtherFeatures(delay=True, choice="softmax")], ids=repr
)
def test_a_subclass_of_cmr_is_fitted_as_written(model):
    data = dataset(("abcd", "dcb"), ("abcd", "ab"), ("abcd", "dac"))
    fit = reinstate.fit(model, data, method=reinstate.MultiStart(starts=2, steps=10))
    assert fit.table["nll"][0] == pytest.approx(fit.score(data)["nll"][0], rel=1e-9)


def test_a_fit_that_scoring_would_contradict_is_refused(monkeypatch):
    class Relative(Marked):
        def features(self, data):
            return super().features(data) * (len(data) > 5)

    monkeypatch.setattr("reinstate.fitting.search.estimator.LISTS_IN_A_JOB", 20)
    data = pd.concat([DATA.to_frame(), DATA.to_frame().assign(subject=2)])
    with pytest.raises(ModelError, match="must not depend on the other lists"):
        reinstate.fit(Relative(boost=3), data)


@pytest.mark.slow
def test_edited_code_is_another_run(tmp_path):
    settings = {"factor": 1}

    class Edited(Marked):
        def study(self, params, study_list):
            boost = params["boost"] * settings["factor"]
            return super().study({**params, "boost": boost}, study_list)

    reinstate.fit(Edited(), DATA, out=tmp_path)
    reinstate.fit(Edited(), DATA, out=tmp_path, progress=pytest.fail)
    settings["factor"] = 2
    with pytest.raises(StorageError, match="differs in code"):
        reinstate.fit(Edited(), DATA, out=tmp_path)
    fit = reinstate.fit(Edited(), DATA, out=tmp_path, overwrite=True)
    assert fit.table["boost"][0] == pytest.approx(1.5, rel=1e-3)


def test_a_fit_opens_with_edited_code_and_says_so(tmp_path, caplog):
    def marked(factor):
        class Edited(Marked):
            def study(self, params, study_list):
                return super().study({**params, "boost": params["boost"] * factor}, study_list)

        return Edited

    class Edited(marked(1)):
        def features(self, data):
            return 1 - data.study_values("marked")

    fit = reinstate.fit(marked(1)(), DATA, out=tmp_path)
    for kind, edited in ((marked(1), False), (marked(2), True), (Edited, True)):
        caplog.clear()
        pd.testing.assert_frame_equal(reinstate.load(tmp_path, model=kind()).table, fit.table)
        reinstate.score(kind(), DATA.select(list=[1, 2]), tmp_path / "fits.csv")
        assert caplog.text.count("The code of Edited has changed") == 2 * edited
    with pytest.raises(StorageError, match=r"fitted with total=1.0 \(not 2.0\)\. To open"):
        reinstate.load(tmp_path, model=Edited(total=2.0))
