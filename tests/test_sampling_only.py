"""A model that can only sample is fitted to curves, saved, reported and recovered."""

import jax
import jax.numpy as jnp
import pandas as pd
import pytest
from builders import dataset

import reinstate
from reinstate import CurveFit, ModelError, Parameter, Response


class Race(reinstate.Distribution):
    rates: jax.Array

    def sample(self, key):
        return Response(jnp.argmin(jax.random.exponential(key, self.rates.shape) / self.rates))


class Racing(reinstate.State):
    rates: jax.Array

    def response(self):
        return Race(self.rates)

    def retrieve(self, item):
        return Racing(self.rates.at[item].set(0))


class Racer(reinstate.Model):
    """The stop and two items race, at the rates 1, 1 and `recency`."""

    PARAMETERS = (Parameter("recency", (0.1, 10), scale="log"),)

    def study(self, params, study_list):
        return Racing(jnp.ones(3).at[2].set(params["recency"]))


# At a recency of 3, these are the exact shares of the five recalls. Subject 2 recalls nothing.
RECALLS = {"": 8, "a": 2, "ab": 6, "b": 12, "ba": 12}
LISTS = [("ab", recall, 1) for recall, count in RECALLS.items() for _ in range(count)]
DATA = dataset(*LISTS, ("ab", "", 2))


def test_curves_find_the_true_value_and_no_likelihood_is_claimed(tmp_path):
    reinstate.fit(Racer(), DATA, method=CurveFit(steps=25, lists=1000), out=tmp_path)
    fit = reinstate.load(tmp_path, model=Racer)
    assert fit.table["recency"][0] == pytest.approx(3, rel=0.2)
    assert pd.isna(fit.table["recency"][1])
    assert fit.table["nll"].isna().all()
    assert "no likelihood" in fit.summary()
    assert "likelihood" not in fit.methods()
    reinstate.write_report(fit, DATA, tmp_path / "report.html")
    assert "NLL" not in (tmp_path / "report.html").read_text(encoding="utf-8").split("<img")[0]
    with pytest.raises(ModelError, match="can only be sampled"):
        fit.score(DATA)


def test_what_needs_a_likelihood_is_refused_at_once():
    for method in ("multistart", "de", "hierarchical"):
        with pytest.raises(ModelError, match="--method curves"):
            reinstate.fit(Racer(), DATA, method=method)
    with pytest.raises(ModelError, match="no held-out likelihood"):
        reinstate.compare([(Racer(), "curves")], DATA)


def test_a_recovery_without_criteria_is_saved_and_reported(tmp_path):
    method = CurveFit(steps=2, lists=10)
    models = {"wide": (Racer(), method), "narrow": (Racer(recency=(1, 4)), method)}
    truths = [{"recency": 3}, {"recency": 2}]
    reinstate.recover(models, DATA.select(subject=1), truths, fits=2, out=tmp_path)
    recovery = reinstate.load_recovery(tmp_path)
    assert recovery.values["true"].tolist() == [3, 3, 2, 2]
    assert recovery.confusion.empty
    reinstate.write_recovery_report(recovery, tmp_path / "report.html")
    assert "Model recovery" not in (tmp_path / "report.html").read_text(encoding="utf-8")
