"""Models' NLL on the PEERS lists where (session + list) mod 8 = 0, and their fit times.

Arguments name the parts to run: `ranking` (the default), `ablations`, `adapting` and `others`.
"""

import sys

from timing import PEERS, SHARED, VECTORS, check, machine

import reinstate
from reinstate import CMR, Hybrid, SemanticCMR
from reinstate.models.hybrid.network import PARTS

data, vectors = reinstate.read(PEERS), reinstate.read_vectors(VECTORS)
held_out = (data.lists["session"] + data.lists["list"]) % 8 == 0
train, test = data.select(~held_out), data.select(held_out)


def scored(label: str, fit: reinstate.Fit, lists: reinstate.RecallData = test) -> float:
    nll = fit.score(lists, per="list")["nll"].mean()
    print(f"{label}: {nll:.3f} nats a held-out list, {fit.outcome['seconds']:.0f} s", flush=True)
    return nll


def ranking() -> list[bool]:
    models = {
        "hybrid": Hybrid(vectors=vectors),
        "seq2seq": reinstate.Seq2Seq(vectors=vectors),
        "cmr-semantic": SemanticCMR(vectors=vectors),
        "cmr-semantic, by context": SemanticCMR(vectors=vectors, semantic_cue="context"),
        "cmr": CMR(),
        "cmr-paper": reinstate.PaperCMR(),
    }
    fits = {label: reinstate.fit(model, train) for label, model in models.items()}
    nll = {label: scored(label, fit) for label, fit in fits.items()}
    simulated = fits["hybrid"].simulate(test, repeats=5)
    for measure in (reinstate.spc, reinstate.pfr, reinstate.lag_crp):
        people, model = (reinstate.summarize(measure(each)) for each in (test, simulated))
        near = people.get("lag", 0 * people["value"]).abs() <= 5
        gap = (people["value"] - model["value"])[near].abs().max()
        print(f"The hybrid's {measure.__name__} is within {gap:.3f} of people's")
    ranks = [reinstate.distance_rank(each, vectors)["value"].mean() for each in (test, simulated)]
    print("Distance rank of people and of the hybrid: {:.3f}, {:.3f}".format(*ranks))
    return [
        check("Nats a list that hybrid gains on cmr", nll["cmr"] - nll["hybrid"], at_least=1),
        check("Seconds to train hybrid", fits["hybrid"].outcome["seconds"], at_most=300),
        check("Nats a list that seq2seq is behind cmr", nll["seq2seq"] - nll["cmr"], at_most=0.2),
    ]


def ablations(parts: tuple[str, ...] = ("", *PARTS)) -> list[bool]:
    for part in parts:
        model = Hybrid(vectors=vectors, members=1, without=part)
        scored(
            f"One network without {part or 'nothing'}",
            reinstate.fit(
                model, train, method=reinstate.Training.usual_for(model).replace(steps=8)
            ),
        )
    return []


def adapting() -> list[bool]:
    """Every sixth subject is new to the network, and gives it their first few lists."""
    new = data.subjects[::6]
    fit = reinstate.fit(
        Hybrid(vectors=vectors, members=1), train.select(subject=data.subjects.difference(new))
    )
    theirs, later = train.select(subject=new), test.select(subject=new)
    before, order = scored("No list", fit, later), theirs.lists.groupby("subject").cumcount()
    for count in (4, 16):
        after = scored(
            f"{count} lists",
            reinstate.fit(fit.model, theirs.select(order < count), method="adapt"),
            later,
        )
    scored("cmr on all their lists", reinstate.fit(CMR(), theirs), later)
    return [check("Nats a list gained by adapting", before - after, at_least=0)]


def others() -> list[bool]:
    """Studies that nothing was tuned on, without tasks or vectors. Every fifth list is held out."""
    classic = SHARED / "data/classic"
    k02 = {
        "presented": classic / "K02_data.txt",
        "subjects": classic / "K02_subject_ids.txt",
        "intrusions": -99,
    }
    studies = {
        "Kahana et al. 2002": reinstate.read(classic / "K02_recs.txt", **k02),
        "Murdock & Okada 1970": reinstate.read(classic / "MurdockOkada1970.csv"),
    }
    for name, study in studies.items():
        fifth = study.lists["list"] % 5 == 0
        for model in (Hybrid(), CMR(stop_probability_scale=(1e-6, 1))):
            scored(
                f"{name}, {model.name}",
                reinstate.fit(model, study.select(~fifth)),
                study.select(fifth),
            )
    return []


if __name__ == "__main__":
    print(f"{data.summary()}; {held_out.sum():,} held out; {machine()}")
    parts = {part.__name__: part for part in (ranking, ablations, adapting, others)}
    met = [all(parts[name]()) for name in sys.argv[1:] or ["ranking"]]
    sys.exit(not all(met))
