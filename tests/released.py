"""The runs in `saved/0.1.0`, which that release wrote and which must never be written again.

They were made with `python tests/released.py FOLDER`, on the source of commit eff3bdc. Tests make
the same calls on copies of them.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from builders import Coin

import reinstate
from reinstate.paper.fig3 import Budget, reproduce_fig3
from reinstate.paper.optimal import reproduce_optimal

WORDS = ["ant", "bed", "cup", "dog", "elm", "fog", "gem", "hat", "ink", "jam"]
QUICK = reinstate.MultiStart(starts=2, steps=15)
TRAINING = reinstate.Training(steps=2, batch=8)
REWARD = reinstate.RewardTraining(
    length=3,
    pretrain_lists=8,
    pretrain_batch=4,
    pretrain_epochs=1,
    iterations=2,
    checkpoint_lists=5,
    final_lists=5,
)
FORMULAS = (
    "recall_drift_rate ~ year + signal; encoding_drift_rate ~ C(session) * position; "
    "learning_rate ~ task"
)


class SmallNetwork(reinstate.Seq2Seq):
    hidden: int = 3


class SoftmaxCMR(reinstate.CMR):
    choice: str = "softmax"


class FirstItem(Coin):
    """Only a list's first item can be recalled."""

    def study(self, params, study_list):
        return Once(params["attention"] * params["memory"], study_list.items == 1)


class Once(reinstate.State):
    chance: np.ndarray
    available: np.ndarray

    def outcome_probabilities(self):
        return reinstate.outcomes(1 - self.chance, 1.0 * self.available)

    def retrieve(self, item):
        return Once(self.chance, self.available & False)


def generated_table():
    """Four subjects with two sessions of three lists, with errors and a word studied twice."""
    random, rows = np.random.default_rng(0), []
    for subject, group in (("007", "old"), ("=1+1", "old"), ("NA", "young"), ("63", "young")):
        for session, number in np.ndindex(2, 3):
            studied = list(random.choice(WORDS, 5, replace=False))
            recalled = list(random.permutation(studied[:4])[: random.integers(1, 5)])
            if number == 1:
                studied[4] = studied[0]
                recalled += ["zebra", recalled[0]]
            about = {"subject": subject, "session": session + 1, "list": number + 1}
            about |= {"group": group, "year": 2000 + number % 2, "delay": 4 * (number == 2)}
            for phase, words in (("study", studied), ("recall", recalled)):
                for position, word in enumerate(words, 1):
                    event = {"trial_type": phase, "position": position, "item": word}
                    event["signal"] = round(random.normal(1), 2)
                    event["task"] = random.choice(["life", "size"]) if phase == "study" else None
                    event["item_id"] = 100 - 7 * WORDS.index(word) if word in WORDS else -1
                    rows.append(about | event)
    return pd.DataFrame(rows)


def fits(vectors):
    """For each folder, a model and the other arguments of `fit`."""
    bayes = reinstate.Hierarchical(groups="group", chains=2, warmup=3, draws=4, thin=1)
    two_free = {p.name: 0.3 for p in reinstate.CMR().parameters[2:]}
    in_paper = reinstate.Seq2Seq.AS_IN_PAPER | {"hidden": 3, "allow_intrusions": True}
    return {
        "cmr": (reinstate.CMR(), {"method": QUICK}),
        "cmr-pooled": (
            reinstate.CMR(learning_rate=0.3, primacy_scale=(1, 9), allow_repeated_recalls=True),
            {"method": QUICK, "pooled": True, "mask": "first-recall", "lb": 1e-6},
        ),
        "cmr-unordered": (reinstate.CMR(), {"method": QUICK, "unordered": 4}),
        "cmr-intervals": (reinstate.CMR(**two_free), {"method": QUICK, "intervals": True}),
        "cmr-hierarchical": (reinstate.CMR(**two_free), {"method": bayes}),
        "cmr-formulas": (reinstate.CMR(formulas=FORMULAS), {"method": QUICK}),
        "cmr-source": (
            reinstate.CMR(source="task", distraction=True, delay="delay", choice="softmax"),
            {"method": QUICK},
        ),
        "cmr-paper": (reinstate.PaperCMR(), {"method": reinstate.CurveFit(steps=3, lists=10)}),
        "cmr-cymr": (
            reinstate.CymrCMR(delay=True),
            {"method": reinstate.DifferentialEvolution(steps=2, population=1)},
        ),
        "cmr-semantic": (
            reinstate.SemanticCMR(vectors=vectors, semantic_cue="context"),
            {"method": QUICK},
        ),
        "seq2seq": (reinstate.Seq2Seq(hidden=3, vectors=vectors), {"method": TRAINING}),
        "seq2seq-paper": (reinstate.Seq2Seq(vectors=vectors, **in_paper), {"method": TRAINING}),
        "hybrid": (reinstate.Hybrid(hidden=3, vectors=vectors), {"method": TRAINING}),
        "own-model": (FirstItem(attention=1), {"method": QUICK, "lb": 0.01}),
        "own-cmr": (SoftmaxCMR(), {"method": QUICK}),
        "own-network": (SmallNetwork(vectors=vectors), {"method": TRAINING}),
    }


def compare(data, out):
    models = {"cmr": (reinstate.CMR(), QUICK), "flat": (reinstate.CMR(primacy_scale=0), QUICK)}
    return reinstate.compare(models, data, folds=2, out=out)


def recover(data, out):
    models = {"cmr": (reinstate.CMR(), QUICK), "flat": (reinstate.CMR(primacy_scale=0), QUICK)}
    return reinstate.recover(models, data, fits=4, lists=[6, 12], out=out)


def optimize(vectors, out):
    return reinstate.optimize(reinstate.Seq2Seq(hidden=3, vectors=vectors), REWARD, out=out)


def fig3(data, vectors, out):
    budget = Budget(
        subjects=2, check_subjects=1, hidden=2, epochs=1, optimisation_steps=2, simulated_lists=4
    )
    return reproduce_fig3(data, out, vectors=vectors, budget=budget)


def fig6(vectors, out):
    network = reinstate.Seq2Seq(vectors=vectors)
    return reproduce_optimal("fig6", out, network=network, training=REWARD, sizes=(2,))


def write_all(folder):
    folder.mkdir(parents=True)
    data, vectors = reinstate.read(generated_table()), folder / "vectors.txt"
    data.write(folder / "data.csv")
    data.write(folder / "data.h5")
    rows = np.random.default_rng(1).normal(size=(len(WORDS), 3)).round(2)
    vectors.write_text(
        "".join(f"{word} {x} {y} {z}\n" for word, (x, y, z) in zip(WORDS, rows, strict=True))
    )

    fitted = {
        name: reinstate.fit(model, data, out=folder / name, **options)
        for name, (model, options) in fits(vectors).items()
    }
    newcomer = data.select(subject="63").to_frame().assign(subject="new")
    fitted["seq2seq-adapted"] = reinstate.fit(
        fitted["seq2seq"].model, newcomer, method="adapt", out=folder / "seq2seq-adapted"
    )
    scores = [fit.score(data, per="list").assign(run=name) for name, fit in fitted.items()]
    network = optimize(vectors, folder / "optimization").model
    scores.append(reinstate.score(network, data, per="list").assign(run="optimization"))
    pd.concat(scores).to_csv(folder / "nll.csv", index=False)

    compare(data, folder / "comparison")
    recover(data, folder / "recovery")
    fig3(data, vectors, folder / "fig3")
    fig6(vectors, folder / "optimal-recall")


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
