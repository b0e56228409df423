"""The hybrid is a distribution, starts as CMR, learns, sees no future, and adapts."""

import jax
import numpy as np
import pandas as pd
import pytest
from builders import VECTORS, WORDS, every_recall, long_table

import reinstate
from reinstate import Hybrid, ModelError, Training
from reinstate.likelihood.events import prepare_events
from reinstate.training.batches import Lists

BRIEF = Training(learning_rate=0.02, batch=16, steps=6, test=0, validation=0.1, averaging=0.3)
HABITS = {1: 1, 2: -1, 3: 1, 4: -1}
# Every data set has one shape, which is then compiled once.
LISTS = 160


def people(habits, seed=0):
    """Each recalls three of five words, from the start of the list or from its end."""
    random, rows = np.random.default_rng(seed), []
    for subject, way in habits.items():
        for _ in range(LISTS // len(habits)):
            words = random.choice(WORDS, 5, replace=False)
            rows.append((words, words[::way][:3], subject))
    table = long_table(*rows)
    return table.assign(task=(table["position"] % 2).where(table["trial_type"] == "study"))


@pytest.fixture(scope="module")
def fit():
    table = people(HABITS)
    return reinstate.fit(
        Hybrid(hidden=8, subject_dimensions=2, vectors=VECTORS), table, method=BRIEF
    )


def test_it_learns_each_subjects_habit(fit):
    reversed_habits = {subject: -way for subject, way in HABITS.items()}
    assert fit.score(people(HABITS, seed=1), per="list")["nll"].mean() < 1
    assert fit.score(people(reversed_habits, seed=1), per="list")["nll"].mean() > 2


def test_all_sequences_sum_to_one_and_training_scores_them_alike(fit):
    """Summing to 1 also shows that no event's probability depends on later ones."""
    studied = [WORDS[i] for i in (0, 1, 0, 2)]
    lists = [(studied, [WORDS[int(i)] for i in order], "new") for order in every_recall("012")]
    table = long_table(*lists, (WORDS[:6], WORDS[:2], "other")).assign(
        task=0, rt_ms=lambda x: x.index
    )
    # The list's number is an input, so each sequence is the first list of a session of its own.
    data = reinstate.read(table.assign(session="s" + table["list"].astype(str), list=1))
    trace = fit.trace(data)
    by_list = trace.table.groupby(["subject", "session"])["probability"].prod()
    assert by_list["new"].sum() == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose(
        np.linalg.norm(trace["context"][trace.table["output"] == 1], axis=1), 1, atol=0.05
    )

    batch = Lists.of(fit.model, data, prepare_events(fit.model, data))
    of_member = jax.jit(
        jax.vmap(lambda net, *row: net.probabilities(fit.model.wiring, None, *row), (None, 0, 0))
    )
    members = [
        of_member(network, batch.study, batch.events) for network in fit.model.trained.networks
    ]
    np.testing.assert_allclose(
        np.mean(members, axis=0)[batch.scored], trace.table["probability"], rtol=2e-3
    )


def test_it_adapts_to_new_subjects_and_the_result_reloads(fit, tmp_path):
    habits = {f"new {number}": (-1) ** number for number in range(8)}
    adapted = reinstate.fit(fit.model, people(habits, seed=2), method="adapt", out=tmp_path)
    later, old = people(habits, seed=3), people(HABITS, seed=3)
    assert adapted.score(later)["nll"].sum() < 0.7 * fit.score(later)["nll"].sum()
    pd.testing.assert_frame_equal(reinstate.load(tmp_path).score(old), fit.score(old))
    with pytest.raises(ModelError, match="subject 1, 2, 3, 4 already"):
        reinstate.fit(fit.model, old, method="adapt")


def test_it_needs_no_task_or_session_column_and_names_its_parts():
    data = reinstate.read(long_table(("ab", "a"), ("cd", "")))
    model = Hybrid(hidden=2, members=1, without="order + words")
    assert not {"order", "words", "similarity"} & set(model.wiring)
    shapes = jax.eval_shape(lambda: model.untrained(model.roster(data), jax.random.key(0)))
    features = model.with_weights(shapes).features(data)
    assert (features["tasks"] == -1).all()
    with pytest.raises(ModelError, match="Did you mean 'gates'"):
        Hybrid(without="gate")
