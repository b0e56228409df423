"""A parameter that has no effect on the likelihood gets no fitted value."""

import jax.numpy as jnp
import numpy as np
import pytest
from builders import PARAMS, Coin, coin_lists, long_table

import reinstate
from reinstate import CMR, DataError, ModelError, Parameter

QUICK = reinstate.MultiStart(starts=2, steps=10)
FIXED = {name: value for name, value in PARAMS.items() if name != "recall_drift_rate"}
LISTS = [("abcd", recall, who) for who in (1, 2, 3) for recall in ("dcb", "da", "ab", "cb")]
TABLE = long_table(*LISTS)
# Subject 2 never has a marked word.
TABLE["marked"] = 1 * ((TABLE["item"] == "b") & (TABLE["subject"] != 2))


class Boosted(CMR):
    PARAMETERS = (Parameter("boost", (0, 5)), Parameter("spare", (0, 1), default=0))
    COLUMNS = ("marked",)

    def modify(self, params, events):
        return {"encoding_strength": 1 + params["boost"] * events["marked"]}


def test_a_parameter_that_is_never_used_is_refused_by_name():
    for options in ({}, {"pooled": True}, {"method": "hierarchical"}):
        with pytest.raises(ModelError, match="do not identify spare: changing that has no effect"):
            reinstate.fit(Boosted(**FIXED, spare=(0, 1)), TABLE, **options)


def test_a_subject_for_whom_it_has_no_effect_is_blank_and_changes_nothing(tmp_path):
    model = Boosted(**FIXED)
    reinstate.fit(model, TABLE, method=QUICK, out=tmp_path)
    fit = reinstate.load(tmp_path, model=model)
    assert fit.table.iloc[1, 1:].isna().all()
    assert "Subject 2 has no lists that identify boost" in fit.cautions()[0]
    others = reinstate.fit(model, TABLE[TABLE["subject"] != 2], method=QUICK)
    np.testing.assert_array_equal(fit.without_blanks().table, others.table)
    assert reinstate.fit(model, TABLE, method=QUICK, pooled=True).table.notna().all(axis=None)
    with pytest.raises(ModelError, match="do not identify boost"):
        reinstate.fit(model, TABLE[TABLE["subject"] == 2])


def test_a_fold_may_not_hold_out_all_the_lists_on_which_it_has_an_effect():
    table = TABLE.assign(test=1 * (TABLE["list"] % 4 == 1))
    of_everyone = table.assign(marked=table["marked"] * table["test"])
    with pytest.raises(DataError, match="training lists on which boost has no effect"):
        reinstate.compare([Boosted(**FIXED)], of_everyone, test_column="test")
    of_one = table.assign(marked=table["marked"] * (table["test"] | (table["subject"] == 1)))
    with pytest.raises(DataError, match="subject 3 has no lists that identify boost"):
        reinstate.compare([Boosted(**FIXED)], of_one, test_column="test")


def test_a_parameter_of_cmr_that_a_variant_replaces_is_refused_but_a_threshold_is_not():
    class Stepped(CMR):
        PARAMETERS = (Parameter("threshold", (0, 4)),)

        def modify(self, params, events):
            is_late = events["recalls"] > params["threshold"]
            return {"recall_drift_rate": jnp.where(is_late, 0.9, 0.2)}

    with pytest.raises(ModelError, match="do not identify recall_drift_rate: "):
        reinstate.fit(Stepped(**FIXED), TABLE)


def test_it_is_the_same_for_built_in_parts_and_for_other_models():
    fit = reinstate.fit(CMR(distraction="marked", **FIXED), TABLE, method=QUICK)
    assert fit.run["blank"] == {"2": "has no lists that identify distractor_drift_rate"}
    with pytest.raises(ModelError, match="do not identify memory"):
        reinstate.fit(Coin(attention=0), coin_lists([(1, 2)]), lb=0.1)
