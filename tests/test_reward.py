"""Pre-training, PPO and `optimize`, against values worked out by other means."""

from itertools import permutations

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
from reinstate.models.seq2seq.gru import GRU
from reinstate.paper import optimal_plots, optimal_tables
from reinstate.paper.optimal import reproduce_optimal
from reinstate.training.reward import ppo, pretraining
from reinstate.training.reward.agent import initial_agent
from reinstate.training.reward.task import Task, judge, random_lists

pytestmark = pytest.mark.slow

WORDS = [f"w{number}" for number in range(30)]
TINY = RewardTraining(
    length=3,
    pretrain="none",
    iterations=800,
    episodes=16,
    learning_rate=5e-3,
    checkpoint_lists=250,
    final_lists=1000,
)


def train(**options):
    return reinstate.optimize(Seq2Seq(hidden=12), TINY, words=WORDS, **options)


@pytest.fixture(scope="module")
def trained():
    return train()


def task_and_network(**settings):
    model = Seq2Seq(hidden=8, allow_repeated_recalls=True)
    training = RewardTraining(length=4, **settings)
    task = Task(jnp.asarray(model.scaled_vectors(WORDS)), None, model.wiring, training)
    return task, initial_agent(model, training, 0).network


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


@pytest.mark.parametrize("kind", ["set", "serial"])
def test_the_decoder_is_fed_its_targets_in_serial_pretraining_alone(kind):
    task, network = task_and_network(pretrain=kind)
    words = jnp.array([3, 9, 1, 20])
    state, costs, fed = task.study(network, words), [], []
    for position in range(1, 6):
        costs.append(-np.array(jax.nn.log_softmax(state.logits())))
        fed.append(position if kind == "serial" else costs[-1][1:].argmin() + 1)
        state = state.retrieve(jnp.int32(fed[-1]))
    of_words, matching = np.array(costs)[:4, 1:].astype(float), np.eye(4)
    if kind == "set":
        assert fed[:4] != [1, 2, 3, 4]
        matching = np.exp(-of_words)
        for _ in range(20):
            matching /= matching.sum(axis=1, keepdims=True)
            matching /= matching.sum(axis=0, keepdims=True)
    loss = jax.jit(pretraining.list_loss)(task, network, words)
    assert loss == pytest.approx((matching * of_words).sum() + costs[4][0], rel=1e-4)


@pytest.mark.parametrize("key_gradient", [True, False])
def test_keys_carry_gradient_only_if_asked(key_gradient):
    task, network = task_and_network(key_gradient=key_gradient)
    gradient = jax.jit(jax.grad(lambda n: task.study(n, jnp.arange(4)).table[0, 0]))(network)
    assert gradient.encoder.from_input.any() == key_gradient


def test_rewards():
    # Lists have 4 words, so 7 is an intrusion, and is one again when it is repeated.
    events, settings = jnp.array([2, 7, 2, 7, 4, 0, 0]), RewardTraining(length=4, missed=-10)
    happened, left, reward = judge(events, settings)
    assert reward.tolist() == [1, -1, -0.5, -1, 1, -20, 0]
    assert left.tolist() == [4, 3, 3, 3, 3, 2, 2]
    assert happened.tolist() == [True] * 6 + [False]


def test_advantages_by_hand():
    # δ = 1 + 0.9·1 − 2, −0.5 + 0.9·0.5 − 1 and 0 − 0.5, with γλ = 0.45.
    found = ppo.advantages(jnp.array([1, -0.5, 0, 0]), jnp.array([2, 1, 0.5, 0]), 0.9, 0.5)
    np.testing.assert_allclose(found, [-0.67375, -1.275, -0.5, 0], rtol=1e-5)


@given(st.floats(0, 1), st.floats(0, 1), st.integers(0, 99))
def test_advantages_are_the_lambda_average_of_n_step_returns(discount, weight, seed):
    rewards, values = np.random.default_rng(seed).normal(size=(2, 5))
    found = ppo.advantages(jnp.array(rewards), jnp.array(values), discount, weight)
    for t in range(5):
        steps = np.arange(1, 6 - t)
        returns = np.cumsum(rewards[t:] * discount ** (steps - 1))
        returns += discount**steps * np.append(values[t + 1 :], 0)
        shares = weight ** (steps - 1) * np.append([1 - weight] * (len(steps) - 1), 1)
        assert found[t] == pytest.approx(shares @ returns - values[t], abs=1e-4)


def test_the_clipped_loss_and_its_gradient_by_hand():
    logs, advantage = jnp.log(jnp.array([1.5, 1.5, 0.5, 0.5, 1.1])), jnp.array([2, -2, 2, -2, 1.0])
    loss = ppo.clipped_loss(logs, advantage, 0.2)
    np.testing.assert_allclose(loss, [-2.4, 3, -1, 1.6, -1.1], rtol=1e-5)
    gradient = jax.grad(lambda logs: ppo.clipped_loss(logs, advantage, 0.2).sum())(logs)
    np.testing.assert_allclose(gradient, [0, 3, -1, 0, -1.1], rtol=1e-5)


def test_random_lists_have_no_word_twice():
    lists = random_lists(200, 5, 6, np.random.default_rng(0))
    assert (np.diff(np.sort(lists), axis=1) > 0).all()
    assert set(lists[:, 0]) == set(range(6))


def test_reward_alone_teaches_recall(trained):
    first, last = trained.checkpoints.iloc[0], trained.checkpoints.iloc[-1]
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


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pretrain": "sett"}, "Did you mean 'set'"),
        ({"discount": 1.5}, "discount must lie from 0 to 1"),
        ({"episodes": 0}, "episodes must be"),
        ({"repeat": "much"}, "repeat is a number"),
        ({"length": 31}, "the pool has 30"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ReinstateError, match=message):
        reinstate.optimize(Seq2Seq(), RewardTraining(**settings), words=WORDS)


def test_figure_4_reuses_a_run_and_finds_rational_cmr(trained, few, tmp_path):
    trained.save(tmp_path / "runs/12-with")
    options = {"training": TINY, "sizes": (12,), "words": WORDS, "progress": pytest.fail}
    result = reproduce_optimal("fig4", tmp_path, people=few, **options)
    assert "".join(result.numbers["panel"].unique()) == "ABCDEFGHIJKL"
    assert "no pre-training in place of" in result.caption
    best = result.statistics.iloc[0]
    assert best["start_position"] == 1
    assert best["recalled"] == pytest.approx(9.47, abs=0.2)
    assert (
        min(best["encoding_drift_rate"], best["recall_drift_rate"], 1 - best["learning_rate"]) > 0.9
    )
    reproduce_optimal("fig5", tmp_path, overwrite=True, **options)
    for name in ("fig4.png", "fig4.pdf", "fig4.csv", "fig5.png", "fig5.pdf", "fig5.csv"):
        assert (tmp_path / name).stat().st_size > 1000


def test_figure_6_tests_each_position_and_shows_the_patients(trained, tmp_path):
    (tmp_path / "p.csv").write_text("Group;Measure;x;Value\nMTL;crp;-1;0,1\nMTL;SPC;1;0.6\n")
    worse = trained.curves.assign(value=trained.curves["value"] - trained.curves["x"] / 100)
    runs = {(12, False): type(trained)(**vars(trained) | {"curves": worse}), (12, True): trained}
    numbers = optimal_tables.fig6(runs, optimal_tables.read_patients(tmp_path / "p.csv"))
    assert numbers.query("series == 'MTL'")[["panel", "value"]].to_numpy().tolist() == [
        ["A", 0.6],
        ["C", 0.1],
    ]
    tests = optimal_tables.ablation_tests(runs)
    assert tests[["positions", "w", "p"]].to_numpy().tolist() == [[3, 6, 1 / 8]]
    assert len(optimal_plots.draw("fig6", numbers, tests, TINY, "").axes) == 8
    (tmp_path / "p.csv").write_text("group,measure,x,value\nMTL,spc,1,60\n")
    with pytest.raises(ReinstateError, match=r"row 2.*proportions"):
        optimal_tables.read_patients(tmp_path / "p.csv")


def test_the_command_pretrains_and_draws(tmp_path, monkeypatch, capsys):
    (tmp_path / "words.txt").write_text("\n".join(WORDS))
    line = "reinstate optimize --hidden 12 --length 3 --iterations 0 --words words.txt --out run"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "sys.argv", f"{line} --quick --set pretrain_rate=0.01 --set pretrain_epochs=12".split()
    )
    with pytest.raises(SystemExit, match="0"):
        main()
    last = reinstate.load_optimization("run").checkpoints.iloc[-1]
    assert min(last[["recall", "first_item_first", "lag_plus_1"]]) > 0.9
    assert "first_item_first" in capsys.readouterr().out
    assert (tmp_path / "run/training.png").stat().st_size > 10_000
