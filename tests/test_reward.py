"""Pre-training, PPO and `optimize`, against values worked out by other means."""

import dataclasses
from collections import Counter
from itertools import permutations

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jax import lax

import reinstate
from reinstate import ReinstateError, RewardTraining, Seq2Seq, StorageError
from reinstate.cli import main
from reinstate.models.networks import roster_of
from reinstate.models.seq2seq.gru import GRU
from reinstate.training.reward import ppo, pretraining
from reinstate.training.reward.agent import average_subject, initial_agent
from reinstate.training.reward.behaviour import transition_shares
from reinstate.training.reward.optimizer import prepare
from reinstate.training.reward.people import recalls_of_people
from reinstate.training.reward.schedule import CHECKPOINTS, Schedule
from reinstate.training.reward.task import RecallTask, Rewards, judge, random_lists

WORDS = [f"w{number}" for number in range(30)]
# Every run has these shapes, so that training is compiled once.
SMALL = {"length": 3, "episodes": 16, "checkpoint_lists": 250, "final_lists": 1000}
TINY = RewardTraining(pretrain="none", iterations=400, learning_rate=5e-3, **SMALL)


def train(**options):
    return reinstate.optimize(Seq2Seq(hidden=12), TINY, words=WORDS, **options)


@pytest.fixture(scope="module", autouse=True)
def few_checkpoints():
    """Runs this small would spend most of their time on checkpoints."""
    with pytest.MonkeyPatch.context() as patch:
        for stage in CHECKPOINTS:
            patch.setitem(CHECKPOINTS, stage, np.array([0.3, 0.6, 1]))
        yield


@pytest.fixture(scope="module")
def trained():
    return train()


def recalls(*lists):
    """Data from pairs of the letters studied and the letters recalled."""
    rows = []
    for number, letters in enumerate(lists, start=1):
        for kind, items in zip(("study", "recall"), letters, strict=True):
            rows += [(1, number, kind, place, item) for place, item in enumerate(items, start=1)]
    columns = ["subject", "list", "trial_type", "position", "item"]
    return reinstate.read(pd.DataFrame(rows, columns=columns))


def task_and_agent(**settings):
    model = Seq2Seq(hidden=12, allow_repeated_recalls=True)
    training = RewardTraining(length=4, **settings)
    task = RecallTask(model.scaled_vectors(WORDS), None, model.wiring, training)
    return task, initial_agent(model, training, 0)


@jax.jit
def costs_after(task, network, words, fed):
    """−log P of each outcome, with a row before the first of the items `fed` and after each."""

    def step(state, item):
        return state.retrieve(item), -jax.nn.log_softmax(state.logits())

    return lax.scan(step, task.study(network, words), jnp.append(fed, 1))[1]


def test_the_grus_gradient_is_that_of_the_plain_loop():
    gru, random = GRU(3, 5, jax.random.key(0)), np.random.default_rng(0)
    hidden, inputs, weights = (random.normal(size=s).astype("f4") for s in (5, (6, 3), (6, 5)))

    def plain(gru, hidden, inputs):
        return lax.scan(lambda h, x: (gru.step(h, x),) * 2, hidden, gru.project(inputs))[1]

    ours, true = (
        jax.jit(jax.value_and_grad(lambda given, f=f: (f(*given) * weights).sum()))(
            (gru, hidden, inputs)
        )
        for f in (GRU.run, plain)
    )
    for one, other in zip(jax.tree.leaves(ours), jax.tree.leaves(true), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-5)


@given(st.permutations(range(5)), st.permutations(range(5)), st.integers(0, 99))
def test_the_set_loss_ignores_the_order_of_targets_and_of_outputs(rows, columns, seed):
    costs = np.random.default_rng(seed).exponential(3, (5, 5)).astype("f4")
    loss = jax.jit(pretraining.sinkhorn_loss, static_argnums=(1, 2))
    assert loss(costs[rows][:, columns], 1.0, 20) == pytest.approx(
        float(loss(costs, 1.0, 20)), rel=1e-4
    )


def test_the_set_loss_at_its_limits():
    uniform = pretraining.sinkhorn_loss(jnp.full((14, 14), np.log(14)), 1.0, 20)
    assert uniform == pytest.approx(14 * np.log(14), rel=1e-5)
    costs = np.random.default_rng(1).exponential(3, (4, 4))
    best = min(costs[range(4), order].sum() for order in permutations(range(4)))
    assert pretraining.sinkhorn_loss(costs, 0.03, 3000) == pytest.approx(best, rel=5e-3)


def test_the_set_loss_feeds_the_decoder_its_own_likeliest_words():
    task, (network, _) = task_and_agent(pretrain="set")
    words, fed = np.array([3, 9, 1, 20], "i4"), np.ones(4, "i4")
    for output in range(4):
        fed[output] = np.array(costs_after(task, network, words, fed))[output, 1:].argmin() + 1
    assert fed.tolist() != [1, 2, 3, 4]
    costs = np.array(costs_after(task, network, words, fed), float)
    matching = np.exp(-costs[:4, 1:])
    for _ in range(20):
        matching /= matching.sum(axis=1, keepdims=True)
        matching /= matching.sum(axis=0, keepdims=True)
    loss = jax.jit(pretraining.set_loss, static_argnums=(3, 4))(task, network, words, 1.0, 20)
    assert loss == pytest.approx((matching * costs[:4, 1:]).sum() + costs[4, 0], rel=1e-4)


@pytest.mark.parametrize("events", [[1, 2, 3, 4, 0], [4, 1, 0, 0, 0], [0, 0, 0, 0, 0]])
def test_the_sequence_loss_covers_a_recall_and_its_stop_and_no_padding(events):
    task, (network, _) = task_and_agent()
    words, events = np.array([3, 9, 1, 20], "i4"), np.array(events, "i4")
    costs = np.array(costs_after(task, network, words, events[:4].clip(min=1)))
    expected = costs[range(5), events][: np.count_nonzero(events) + 1].sum()
    padded_words = np.append(words, [-1, -1]).astype("i4")
    loss = jax.jit(pretraining.sequence_loss)(task, network, padded_words, np.pad(events, (0, 2)))
    assert loss == pytest.approx(expected, rel=1e-4)


def test_keys_and_the_temperature_carry_gradient_only_if_asked():
    def key_and_sharpness(network, task):
        state = task.study(network, jnp.arange(4))
        return state.table[0, 0] + state.network.log_sharpness

    gradient = jax.jit(jax.grad(key_and_sharpness))
    for key_gradient, temperature in [(True, 0.1), (False, 0.0)]:
        task, (network, _) = task_and_agent(key_gradient=key_gradient, temperature=temperature)
        found = gradient(network, task)
        assert np.any(found.encoder.from_input) == key_gradient
        assert found.log_sharpness == (temperature == 0)


def test_rewards():
    # Lists have 4 words, so 7 is an intrusion, and is one again when it is repeated.
    events = np.array([2, 7, 2, 7, 4, 0, 0])
    outcome = jax.jit(judge, static_argnums=1)(events, 4, Rewards(1.0, -1.0, -0.5, -10.0))
    assert outcome.reward.tolist() == [1, -1, -0.5, -1, 1, -20, 0]
    assert outcome.left.tolist() == [4, 3, 3, 3, 3, 2, 2]
    assert outcome.happened.tolist() == [True] * 6 + [False]
    assert np.argwhere(outcome.latest).tolist() == [[1, 1], [3, 1], [5, 3]]
    assert np.array(outcome.recalled)[5].tolist() == [False, True, False, True]


def test_advantages_by_hand():
    # δ = 1 + 0.9·1 − 2, −0.5 + 0.9·0.5 − 1 and 0 − 0.5, with γλ = 0.45.
    found = jax.jit(ppo.advantages)(jnp.array([1, -0.5, 0, 0]), jnp.array([2, 1, 0.5, 0]), 0.9, 0.5)
    np.testing.assert_allclose(found, [-0.67375, -1.275, -0.5, 0], rtol=1e-5)


@given(st.floats(0, 1), st.floats(0, 1), st.integers(0, 99))
def test_advantages_are_the_lambda_average_of_n_step_returns(discount, weight, seed):
    rewards, values = np.random.default_rng(seed).normal(size=(2, 5))
    found = jax.jit(ppo.advantages)(jnp.array(rewards), jnp.array(values), discount, weight)
    for t in range(5):
        steps = np.arange(1, 6 - t)
        returns = np.cumsum(rewards[t:] * discount ** (steps - 1))
        returns += discount**steps * np.append(values[t + 1 :], 0)
        shares = weight ** (steps - 1) * np.append([1 - weight] * (len(steps) - 1), 1)
        assert found[t] == pytest.approx(shares @ returns - values[t], abs=1e-4)


def test_the_clipped_loss_and_its_gradient_by_hand():
    logs, advantage = jnp.log(jnp.array([1.5, 1.5, 0.5, 0.5, 1.1])), jnp.array([2, -2, 2, -2, 1.0])
    loss = jax.jit(ppo.clipped_loss)(logs, advantage, 0.2)
    np.testing.assert_allclose(loss, [-2.4, 3, -1, 1.6, -1.1], rtol=1e-5)
    gradient = jax.jit(jax.grad(lambda x: ppo.clipped_loss(x, advantage, 0.2).sum()))(logs)
    np.testing.assert_allclose(gradient, [0, 3, -1, 0, -1.1], rtol=1e-5)


def test_ppos_loss_by_hand_counts_the_rewards_of_events_that_the_actor_does_not_learn():
    outcome = jax.jit(judge, static_argnums=1)(np.array([1, 2, 2, 0, 0]), 2, Rewards(1, 0, -0.5, 0))
    outcome = jax.tree.map(lambda field: np.array(field)[None], outcome)
    # The actor learns from two events. With values of 0, the advantages are 1.5, 0.5, −0.5 and 0.
    now = ppo.Evaluation(
        np.zeros((1, 2)), np.array([[0.8, 0.2]]), np.zeros((1, 5)), np.array([0.8])
    )
    training = RewardTraining(discount=1, gae_lambda=1, entropy=0.1, first_entropy=0.5)
    total, parts = jax.jit(ppo.loss)(ppo.Settings.of(training), now, now, outcome)
    assert parts == pytest.approx({"actor_loss": -1, "critic_loss": 2.75 / 4, "entropy": 0.5})
    assert total == pytest.approx(-1 + 0.5 * 2.75 / 4 - 0.1 * 0.5 - 0.5 * 0.8 / 2)


def test_the_bonus_for_the_first_response_leaves_the_temperature_alone():
    task, agent = task_and_agent(pretrain="none")
    events = jnp.array([2, 1, 0, 0, 0])

    def entropies(log_sharpness):
        changed = eqx.tree_at(lambda each: each.network.log_sharpness, agent, log_sharpness)
        found = ppo.evaluate(task, changed, jnp.arange(4), events, judge(events, 4, task.rewards))
        return found.entropy[0], found.first_entropy

    (usual, first), slopes = jax.jit(lambda x: jax.jvp(entropies, (x,), (1.0,)))(2.0)
    assert first == pytest.approx(float(usual), rel=1e-5)
    assert slopes[0] < -0.05
    assert slopes[1] == pytest.approx(0, abs=1e-5)


def test_random_lists_are_every_arrangement_of_distinct_words_equally_often():
    lists = random_lists(6000, 3, 4, np.random.default_rng(0))
    counts = Counter(map(tuple, lists.tolist()))
    assert set(counts) == set(permutations(range(4), 3))
    np.testing.assert_allclose(list(counts.values()), 250, atol=55)


def test_transitions_are_counted_with_the_errors_among_them():
    data = recalls(("abcd", "abxcbb"), ("abcd", "d"), ("abcd", "cd"))
    shares = {"forward_transitions": 2 / 6, "backward_transitions": 1 / 6}
    assert transition_shares(data) == shares


def test_people_give_their_order_of_correct_recalls_and_each_list_gets_new_words():
    people = recalls_of_people(recalls(("abcd", "dxdab"), ("ef", "f"), ("ghi", "")))
    assert people.events.tolist() == [[4, 1, 2, 0, 0], [2, 0, 0, 0, 0], [0, 0, 0, 0, 0]]
    training = RewardTraining(pretrain="people", pretrain_lists=30, pretrain_batch=30)
    schedule = Schedule(training, 1000, 0, people)
    steps = schedule.pretraining_steps(schedule.stretches[1])
    lengths = (steps.lists[0] >= 0).sum(axis=1)
    pairs = Counter(zip(lengths.tolist(), steps.events[0, :, 0].tolist(), strict=True))
    assert pairs == {(4, 4): 10, (2, 2): 10, (3, 0): 10}
    assert len(np.unique(steps.lists[0], axis=0)) == 30


def test_reward_alone_teaches_recall(trained):
    first, last = trained.checkpoints.iloc[0], trained.checkpoints.iloc[-1]
    assert first[["stage", "step"]].tolist() == ["reward", 0]
    assert first["reward"] < 1
    assert last["reward"] > 2.5
    assert trained.history["critic_loss"].iloc[-1] < trained.history["critic_loss"].iloc[0] / 2


def test_the_tables_are_of_the_recalls_and_the_model_recalls_alike(trained):
    recalls, last = trained.recalls, trained.checkpoints.iloc[-1]
    assert len(recalls) == TINY.final_lists
    assert last["recall"] == pytest.approx(reinstate.spc(recalls)["value"].mean())
    assert last["reward"] == pytest.approx(3 * last["recall"] - 0.5 * last["repeats"], abs=1e-4)
    trace = reinstate.trace(trained.model, recalls)
    seen = trace["attention"][trace.table["output"] == 2].mean(axis=0)
    np.testing.assert_allclose(trained.attention["weight"].iloc[-6:-3], seen, atol=1e-4)
    simulated = reinstate.spc(reinstate.simulate(trained.model, recalls))["value"].mean()
    assert simulated == pytest.approx(last["recall"], abs=0.03)


def test_an_interrupted_run_resumes_to_the_same_weights(trained, tmp_path):
    def interrupt(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path, progress=interrupt)
    with pytest.raises(StorageError, match="unfinished run that differs in seed"):
        train(out=tmp_path, seed=1)
    fractions = []
    train(out=tmp_path, progress=fractions.append)
    assert min(fractions) > 0.5
    loaded = train(out=tmp_path, progress=pytest.fail)
    assert jax.tree.all(
        jax.tree.map(np.array_equal, *(jax.tree.leaves(x.model.weights) for x in (loaded, trained)))
    )
    for name in ("history", "checkpoints", "curves", "attention"):
        pd.testing.assert_frame_equal(
            getattr(loaded, name), getattr(trained, name), check_dtype=False
        )
    assert loaded.recalls.fingerprint() == trained.recalls.fingerprint()


def test_the_network_learns_peoples_recall_and_then_only_the_reward():
    data = recalls(("abc", "cb"), ("def", "fe"))
    # With fewer episodes in a step, the outcome depends on the seed.
    sizes = SMALL | {"episodes": 128}
    training = RewardTraining(pretrain_lists=6400, iterations=400, learning_rate=5e-3, **sizes)
    result = reinstate.optimize(Seq2Seq(hidden=12), training, data=data, words=WORDS)
    stages = dict(iter(result.checkpoints.groupby("stage")))
    before = stages["reward"].iloc[0]
    assert before["step"] == 0
    assert before[2:].equals(stages["pretraining"].iloc[-1][2:])
    assert before["recall"] == pytest.approx(2 / 3, abs=0.03)
    assert before["backward_transitions"] > 0.9
    assert stages["reward"]["recall"].iloc[-1] > 0.95
    assert len(result.by_step(result.checkpoints)) == len(result.checkpoints) - 1


def test_a_trained_network_is_the_start(trained):
    training = RewardTraining(iterations=1, **SMALL)
    result = reinstate.optimize(trained.model, training, words=WORDS)
    assert result.training.pretrain == "none"
    assert result.checkpoints["reward"].iloc[0] == pytest.approx(
        trained.checkpoints["reward"].iloc[-1], abs=0.15
    )
    new = prepare(Seq2Seq(hidden=12), TINY, WORDS, 0).run
    assert prepare(trained.model, TINY, WORDS, 0).run.keys() - new.keys() == {"start"}


def fitted_network(subjects, **options):
    """A network as `fit` leaves it, with subject vectors that matter."""
    model = Seq2Seq(hidden=12, **options)
    shapes = jax.eval_shape(lambda: model.untrained(roster_of(subjects, WORDS), jax.random.key(0)))
    random = np.random.default_rng(0)
    weights = jax.tree.map(lambda x: np.float32(random.normal(0, 0.4, x.shape)), shapes)
    return model.with_weights(weights)


def test_a_fitted_network_starts_as_its_average_subject():
    model = fitted_network([1, 2, 3])
    vectors = jnp.array(model.scaled_vectors(WORDS[:3]))

    @jax.jit
    def probabilities(network, subject):
        features = {"vectors": vectors, "subject": subject}
        study_list = reinstate.models.StudyList(jnp.arange(1, 4), features, has_repeats=False)
        return network.probabilities(model.wiring, None, study_list, jnp.array([3, 1, 0]))

    average = probabilities(model.trained.networks[0], -1)
    np.testing.assert_allclose(probabilities(average_subject(model), 0), average, rtol=1e-4)
    assert not np.allclose(probabilities(model.trained.networks[0], 0), average, rtol=1e-2)


def test_a_network_that_could_not_repeat_itself_first_learns_not_to():
    training = RewardTraining(pretrain_lists=6400, iterations=0, **SMALL)
    result = reinstate.optimize(fitted_network([1, 2]), training, words=WORDS)
    assert result.training.pretrain == "own"
    repeats = result.checkpoints["repeats"]
    assert repeats.iloc[-1] < repeats.iloc[0] / 3


def test_settings_that_are_not_given_follow_the_recipe_and_survive_their_record():
    paper = RewardTraining(recipe="paper", pretrain="set")
    assert (paper.pretrain_steps, paper.iterations, paper.episodes) == (15_620, 50_000, 4)
    assert (paper.pretrain_optimiser, paper.entropy, paper.first_entropy) == ("adam", 0.01, 0)
    given = RewardTraining(pretrain="set", episodes=7, quick=True)
    changed = given.with_defaults(recipe="paper", pretrain="people")
    assert (changed.pretrain, changed.episodes, changed.iterations) == ("set", 7, 1000)
    for training in (paper, given, dataclasses.replace(paper, first_entropy=0.1)):
        assert RewardTraining.from_record(training.record) == training


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pretrain": "sett"}, "Did you mean 'set'"),
        ({"recipe": "papre"}, "Did you mean 'paper'"),
        ({"discount": 1.5}, "discount must lie from 0 to 1"),
        ({"episodes": 0}, "episodes must be"),
        ({"repeat": "much"}, "repeat is a number"),
        ({"length": 31}, "the pool has 30"),
        ({"pretrain": "people"}, "Give --data"),
        ({"pretrain": "own"}, "Only a trained network"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ReinstateError, match=message):
        reinstate.optimize(Seq2Seq(), RewardTraining(**settings), words=WORDS)


def test_data_and_networks_that_cannot_be_used_are_refused():
    with pytest.raises(ReinstateError, match="pretrain is 'none'"):
        reinstate.optimize(Seq2Seq(), TINY, data=recalls(("abc", "c")))
    with pytest.raises(ReinstateError, match="present a word twice"):
        reinstate.optimize(Seq2Seq(), data=recalls(("aba", "b")))
    with pytest.raises(ReinstateError, match="no correct recall"):
        reinstate.optimize(Seq2Seq(), data=recalls(("abc", "x")))
    with pytest.raises(ReinstateError, match="each of 2 subjects"):
        reinstate.optimize(fitted_network([1, 2], individual=True))


def test_the_command_pretrains_and_draws_and_goes_on_from_a_folder(tmp_path, monkeypatch, capsys):
    def command(arguments, status=0):
        line = f"reinstate optimize --length 3 --words words.txt --quick {arguments}"
        monkeypatch.setattr("sys.argv", line.split())
        with pytest.raises(SystemExit, match=str(status)):
            main()
        return capsys.readouterr()

    (tmp_path / "words.txt").write_text("\n".join(WORDS))
    monkeypatch.chdir(tmp_path)
    assert (
        "first_item_first"
        in command("--hidden 12 --iterations 0 --set pretrain_epochs=6 --out run").out
    )
    last = reinstate.load_optimization("run").checkpoints.iloc[-1]
    assert min(last[["recall", "first_item_first", "lag_plus_1"]]) > 0.9
    assert (tmp_path / "run/training.png").stat().st_size > 10_000

    assert "has hidden=12" in command("--start run --hidden 8 --out more", status=1).err
    monkeypatch.setattr("reinstate.report.render.render", lambda *_: b"")
    command("--start run --iterations 1 --set episodes=16 --out more")
    assert reinstate.load_optimization("more").checkpoints["recall"].iloc[0] > 0.9


@pytest.mark.slow
def test_reward_leads_from_peoples_recall_to_forward_recall_from_the_first_item(peers):
    training = RewardTraining(final_lists=1000)
    scores = reinstate.optimize(Seq2Seq(hidden=32), training, data=peers).checkpoints
    before, after = scores[scores["stage"] == "reward"].iloc[0], scores.iloc[-1]
    assert before["recall"] < 0.8
    assert before["recency"] > 0.6
    assert after["recall"] >= 0.97
    assert min(after["forward_transitions"], after["first_item_first"]) >= 0.7
