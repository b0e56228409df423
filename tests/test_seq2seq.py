import equinox as eqx
import jax
import numpy as np
import pandas as pd
import pytest
from builders import dataset, every_recall
from scipy.special import softmax

import reinstate
from reinstate import DataError, ModelError, Seq2Seq, StorageError, StudyList, Training
from reinstate.data.vectors import table_of_vectors

BRIEF = Training(steps=2, batch=4, test=0, learning_rate=0.05)
# Each new shape of data is compiled anew, so tests use lists like these where they can.
LISTS = [
    ("abcd", "dab", 1),
    ("cde", "e", 1),
    ("abab", "ba", 1),
    ("efa", "aff", 2),
    ("bd", "", 2),
    ("dcba", "ab", 2),
]
DATA = dataset(*LISTS)
WITH_Z = dataset(("zbcd", "dzb", 1), *LISTS[1:])
WIRINGS = {
    "default": {},
    "no attention, raw cosines": {"attention": False, "retrieval": "cosine"},
    "inverse": {"readout": "inverse"},
    "paper, free to intrude": Seq2Seq.AS_IN_PAPER | {"allow_intrusions": True},
}


@pytest.fixture(scope="module", params=WIRINGS)
def fit(request):
    model = Seq2Seq(**WIRINGS[request.param] | {"hidden": 6})
    return reinstate.fit(model, DATA, method=BRIEF)


@jax.jit
def library_step(gru, inputs, hidden):
    """A step of Equinox's own cell, holding our weights."""
    cell = eqx.nn.GRUCell(len(gru.from_input), len(gru.from_hidden), key=jax.random.key(0))
    values = gru.from_input.T, gru.from_hidden.T, gru.input_bias, gru.candidate_bias
    cell = eqx.tree_at(lambda c: (c.weight_ih, c.weight_hh, c.bias, c.bias_n), cell, values)
    return cell(inputs, hidden)


def equations_1_to_6(model, studied, recalled):
    """For the first subject, on a list with no word twice: event probabilities and attention."""
    weights = jax.tree.map(np.asarray, model.trained)
    net, inverse, pool = weights.networks[0], weights.inverse, weights.roster.words
    x = dict(zip(studied, model.scaled_vectors(studied), strict=True))
    h, keys = np.zeros(model.hidden), []
    for word in studied:
        h = np.asarray(library_step(net.encoder, np.append(x[word], net.subjects[0]), h))
        keys.append(h)
    keys, probabilities, attention, previous = np.array(keys), [], [], net.start
    for j, word in enumerate([*recalled, "end"]):
        h = np.asarray(library_step(net.decoder, np.append(previous, net.subjects[0]), h))
        attention.append(softmax(keys @ h) * model.attention)
        mixed = np.tanh(np.append(h, attention[-1] @ keys) @ net.mixing)
        table = np.vstack([net.end_key, keys])
        cosines = table @ mixed / np.linalg.norm(table, axis=1) / np.linalg.norm(mixed)
        raw = model.retrieval == "cosine"
        weights = cosines if raw else softmax(np.exp(net.log_sharpness) * cosines)
        if inverse is None:
            scores = dict(zip(["end", *studied], weights.clip(0) + 1e-3 * raw, strict=True))
        else:
            r = weights @ np.vstack([inverse.vectors[0], *x.values()])
            logits = np.maximum(r @ inverse.first, 0) @ inverse.second.T
            scores = dict(zip(["end", *pool], softmax(np.array(logits, dtype=float)), strict=True))
        open_words = [
            w
            for w in scores
            if (w in ["end", *studied] or model.allow_intrusions)
            and (w not in list(recalled[:j]) or model.allow_repeated_recalls)
        ]
        probabilities.append(scores[word] / sum(scores[w] for w in open_words))
        previous = x.get(word)
    return probabilities, attention


def test_events_and_attention_follow_the_equations(fit):
    # The second list is longer, so the first is padded.
    trace = fit.trace(dataset(("cdea", "ac"), ("abcdef", "")))
    probabilities, attention = equations_1_to_6(fit.model, "cdea", "ac")
    np.testing.assert_allclose(trace.table["probability"][:3], probabilities, rtol=2e-3)
    np.testing.assert_allclose(
        trace["attention"][:3], np.pad(attention, ((0, 0), (0, 2))), atol=1e-4
    )
    assert trace["hidden"].shape == (4, 6)


def test_training_sees_the_probabilities_that_scoring_does(fit):
    data = DATA.select(subject=1)
    features, weights = fit.model.features(data), fit.model.trained
    events = data.cleaned_recalls(keep_repeats=fit.model.allow_repeated_recalls)

    def follow(study_list, events):
        return (
            weights.networks[0]
            .encode(fit.model.wiring, weights.inverse, study_list)
            .follow(events, lambda state, event: state.outcome_probabilities()[event])
        )

    with jax.default_matmul_precision("highest"):
        followed = jax.jit(jax.vmap(follow))(StudyList(data.presented, features), events)
    scored = fit.score(DATA, per="event").query("subject == 1")
    np.testing.assert_allclose(
        np.asarray(followed)[scored["list"].to_numpy() - 1, scored["output"].to_numpy() - 1],
        scored["probability"],
        rtol=2e-3,
    )


def test_sequences_sum_to_one_or_errors_are_simulated(fit, tmp_path):
    if fit.model.allow_intrusions:
        simulated = fit.simulate(dataset(("ab", "")), repeats=3000)
        simulated.write(tmp_path / "simulated.csv")
        assert reinstate.read(tmp_path / "simulated.csv").fingerprint() == simulated.fingerprint()
        first = fit.trace(dataset(("ab", "")))["probabilities"][0]
        assert (simulated.recalls[:, 0] == -1).mean() == pytest.approx(first[3:].sum(), abs=0.03)
        assert min(simulated.error_counts().values()) > 0
    else:
        every = dataset(*(("abca", recalled) for recalled in every_recall("abc")))
        assert np.exp(-fit.score(every, per="list")["nll"]).sum() == pytest.approx(1)


def test_a_saved_network_comes_back_whole(fit, tmp_path):
    fit.save(tmp_path)
    back = reinstate.load(tmp_path)
    assert back.score(DATA)["nll"].tolist() == pytest.approx(fit.table["nll"].tolist(), rel=1e-6)
    pd.testing.assert_frame_equal(back.diagnostics, fit.diagnostics)
    assert any("random vector" in caution for caution in back.cautions())
    back.save(tmp_path)
    (tmp_path / "weights.safetensors").write_bytes(b"damaged")
    with pytest.raises(StorageError, match="cannot be read"):
        reinstate.load(tmp_path)


def test_new_words_and_subjects(fit):
    new_subjects = dataset(*((studied, recalled, who + 8) for studied, recalled, who in LISTS))
    for data, refused in [
        (WITH_Z, fit.model.readout == "inverse"),
        (new_subjects, fit.model.individual),
    ]:
        if refused:
            with pytest.raises(ModelError, match="trained"):
                fit.score(data)
        else:
            assert 0 < fit.score(data)["nll"][0] < 50


def test_vectors_are_saved_and_must_be_the_same_for_new_words(tmp_path):
    table = np.random.default_rng(0).normal(size=(7, 50))
    vectors, new = table_of_vectors("mine", "abcdefz", table), WITH_Z
    fit = reinstate.fit(Seq2Seq(hidden=6, vectors=vectors), DATA, method=BRIEF)
    fit.save(tmp_path)
    assert not any("random" in caution for caution in fit.cautions())
    with pytest.raises(DataError, match=r"no vector.*: z"):
        reinstate.load(tmp_path).score(new)
    assert reinstate.load(tmp_path, vectors=vectors).score(new).equals(fit.score(new))
    with pytest.raises(StorageError, match="differs"):
        reinstate.load(tmp_path, vectors=table_of_vectors("other", "abcdefz", -table))


@pytest.mark.slow
def test_the_population_network_learns_each_subjects_order():
    random = np.random.default_rng(0)
    studied = [[f"w{w}" for w in random.permutation(40)[:4]] for _ in range(420)]
    lists = [
        (words, words[:3], "forward") if i % 2 else (words, words[:0:-1], "backward")
        for i, words in enumerate(studied)
    ]
    method = Training(learning_rate=0.01, steps=40, averaging=1)
    fit = reinstate.fit(Seq2Seq(hidden=16), dataset(*lists[:400]), method=method)
    unseen = dataset(*lists[400:])
    # Not knowing the subject would cost log 2 a list.
    assert fit.score(unseen, per="list")["nll"].mean() < 0.3
    assert (fit.simulate(unseen).recalls[:, :4] == unseen.recalls).all(axis=1).mean() > 0.7


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Seq2Seq(allow_intrusions=True), "readout=inverse"),
        (lambda: Seq2Seq(hidden=0), "hidden must"),
        (lambda: Seq2Seq(hidden=2.5), "whole number"),
        (lambda: reinstate.score(Seq2Seq(), DATA), "no weights yet"),
        (lambda: reinstate.fit(Seq2Seq(), DATA, pooled=True), "subject_dimensions=0"),
        (lambda: reinstate.fit(Seq2Seq(), DATA, method="de"), "no method 'de'"),
        (lambda: reinstate.fit(Seq2Seq(), dataset(("ab", "a"))), "at least two"),
    ],
)
def test_misuse(attempt, message):
    with pytest.raises(reinstate.ReinstateError, match=message):
        attempt()
