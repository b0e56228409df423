"""One subject's network: redrawn words, pre-training, and what they let it learn."""

import jax
import numpy as np
import pandas as pd
import pytest
from builders import PARAMS, dataset, random_lists
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import reinstate
from reinstate import Hybrid, Seq2Seq, StudyList, Training
from reinstate.analysis.distance import curve_grids, rmse
from reinstate.models.seq2seq.inverse import InverseEmbedding
from reinstate.models.seq2seq.network import Network, Wiring
from reinstate.training.random_lists import random_recalls
from reinstate.training.words import redraw_words, words_of


@pytest.mark.slow
def test_by_default_it_learns_a_subjects_curves_from_72_lists():
    random = np.random.default_rng(0)
    studied = [[f"w{word}" for word in random.permutation(1000)[:12]] for _ in range(72 + 50)]
    # One subject's error varies by a factor of two with the draw of their lists, so take eight.
    fitted, unseen = (
        dataset(*((words, "", subject) for subject in range(8) for words in part))
        for part in np.split(studied, [72])
    )
    params = PARAMS | {"item_support": 0.5, "shared_support": 0.1, "primacy_scale": 1.0}
    fit = reinstate.fit(
        Seq2Seq(individual=True), reinstate.simulate(reinstate.CMR(), fitted, params)
    )
    truth = curve_grids(reinstate.simulate(reinstate.CMR(), unseen, params, repeats=40), 12)
    learned = curve_grids(fit.simulate(unseen, repeats=40), 12)
    for measure, curve in truth.items():
        spread = np.nanstd(curve)
        # A flat curve would be off by the whole spread.
        errors = rmse(curve, learned[measure])
        assert errors.mean() < 0.5 * spread, measure
        assert errors.max() < 0.75 * spread, measure
    assert "other words" in fit.methods()
    assert "steps on random lists" in fit.methods()


def test_a_subjects_network_does_not_depend_on_the_other_subjects():
    mine = [("abcd", "dab", 1), ("cdea", "e", 1), ("abfe", "ba", 1)]
    others = [("uvwxyz", "zy", 0), ("xyzuvw", "w", 0)]
    model = Seq2Seq(individual=True, hidden=4)
    method = Training.usual_for(model).replace(steps=1, pretraining=3)
    alone = reinstate.fit(model, dataset(*mine), method=method)
    together = reinstate.fit(model, dataset(*others, *mine), method=method)
    assert together.table["nll"].iloc[1] == pytest.approx(alone.table["nll"].iloc[0], rel=1e-4)


def test_the_papers_split_and_early_stopping(few):
    data = reinstate.simulate(reinstate.CMR(), few, PARAMS, repeats=4).select(subject=63)
    roles = Training().split(data, seed=0)
    assert pd.Series(roles).value_counts().to_dict() == {"train": 100, "validation": 6, "test": 6}
    model, method = Seq2Seq(hidden=8, individual=True), Training(learning_rate=0.02)
    fit = reinstate.fit(model, data, method=method)
    epochs, nll = int(fit.diagnostics["epochs"][0]), fit.score(data, per="list")["nll"]
    assert fit.diagnostics["test_nll"][0] == pytest.approx(nll[roles == "test"].mean())
    # The weights kept are those of the best epoch, five before the last.
    best = reinstate.fit(model, data, method=Training(learning_rate=0.02, steps=epochs - 5))
    assert best.table.equals(fit.table)
    assert (fit.diagnostics["converged"][0], best.diagnostics["converged"][0]) == (True, False)


def test_an_explicit_training_is_the_papers():
    settings = Training().settings()
    assert (settings["learning_rate"], settings["batch"], settings["patience"]) == (1e-3, 32, 5)
    assert not {"redraw", "pretraining"} & set(settings)


@given(st.integers(0, 2**32 - 1))
def test_redrawn_lists_keep_their_structure(seed):
    random = np.random.default_rng(seed)
    data = dataset(*random_lists(random, random.integers(1, 9, size=4), restudy=True))
    entries = data.word_codes[0] + 1
    vectors = np.stack([entries, -entries], axis=-1).astype(np.float32)
    study = StudyList(data.presented, {"vectors": vectors, "entries": entries.copy()})
    redraw_words(study, words_of(study), random)
    drawn = study.features["entries"]
    assert set(drawn.ravel()) <= set(entries.ravel())
    assert ((drawn == 0) == (data.presented == 0)).all()
    np.testing.assert_array_equal(study.features["vectors"][..., 0], drawn)
    same_word = drawn[:, :, None] == drawn[:, None, :]
    same_item = data.presented[:, :, None] == data.presented[:, None, :]
    np.testing.assert_array_equal(same_word, same_item)


def test_random_recalls_have_no_primacy_recency_or_direction():
    recalls = random_recalls(20_000, 16, np.random.default_rng(0))
    counts = (recalls[:, :, None] == np.arange(1, 17)).sum(axis=1)
    assert counts.max() == 1
    np.testing.assert_allclose(np.bincount(recalls[:, 0])[1:] / 20_000, 1 / 16, atol=0.006)
    spc = counts.mean(axis=0)
    np.testing.assert_allclose(spc, spc[::-1], atol=0.015)
    assert max(spc[0], spc[-1]) < spc.mean()
    lags = np.diff(recalls)[recalls[:, 1:] > 0]
    assert (lags == 1).mean() == pytest.approx((lags == -1).mean(), abs=0.015)


def test_a_sampled_memory_is_named_by_the_inverse_embedding():
    """P(word) = Σ P(the pointer draws an entry)·P(the inverse embedding names it as that word)."""
    random = np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: Network(3, 4, (1, 0), jax.random.key(0)))
    network = jax.tree.map(lambda each: np.float32(random.normal(size=each.shape)), shapes)
    vectors, first, second = (np.float32(random.normal(size=s)) for s in [(6, 3), (3, 8), (6, 8)])
    # The word of entry 2 is studied twice, and that of entry 5 is recalled first.
    entries = np.array([2, 5, 2, 1])
    features = {"vectors": vectors[entries], "entries": entries, "subject": 0}
    study = StudyList(np.array([1, 2, 1, 4]), features)

    @jax.jit
    def second_event(network, study, inverse):
        state = network.encode(Wiring(True, "sample", False, False), inverse, study)
        return state.retrieve(np.int32(2)).outcome_probabilities()

    open_outcomes, their_entries = [0, 1, 4], [0, 2, 1]
    drawn = np.asarray(second_event(network, study, None))[open_outcomes]
    logits = np.maximum(vectors[their_entries] @ first, 0) @ second[their_entries].T
    expected = np.zeros(5)
    expected[open_outcomes] = drawn @ softmax(logits, axis=1)
    found = second_event(network, study, InverseEmbedding(vectors, first, second))
    np.testing.assert_allclose(found, expected, atol=1e-5)


class Remembering(Seq2Seq):
    def init(self, params, study_list):
        return np.zeros(())


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (Remembering(), {}, "Remembering defines init"),
        (Hybrid(), {"redraw": True}, "redraw is for seq2seq"),
        (Seq2Seq(), {"pretraining": 5}, "individual=true"),
        (Seq2Seq(), {"pretraining": -1}, "pretraining"),
        (Seq2Seq(), {"redraw": "no"}, "true or false"),
    ],
)
def test_what_cannot_be_trained_is_refused(model, settings, message):
    with pytest.raises(reinstate.ReinstateError, match=message):
        reinstate.fit(model, dataset(("ab", "a"), ("cd", "d")), method=Training(**settings))
