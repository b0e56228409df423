"""The built-in models' NLL on PEERS lists where (session + list) mod 8 = 0, and their fit times."""

import sys

from timing import SHARED, check, machine

import reinstate

data = reinstate.read(SHARED / "data/peers/peers_exp1_171.csv.gz")
held_out = (data.lists["session"] + data.lists["list"]) % 8 == 0
models = (
    reinstate.CMR(),
    reinstate.PaperCMR(),
    reinstate.Seq2Seq(vectors=SHARED / "data/words/peers_glove_6B_50d.txt"),
)
print(f"{data.summary()}; {held_out.sum():,} held out; {machine()}")
nll = {}
for model in models:
    fit = reinstate.fit(model, data, trial_mask=~held_out)
    nll[model.name] = fit.score(data.select(held_out), per="list")["nll"].mean()
    print(
        f"{fit.summary()}. {nll[model.name]:.3f} nats a held-out list, {fit.outcome['seconds']} s",
        flush=True,
    )
whole = reinstate.fit(models[-1], data).outcome["seconds"]
met = [
    check("Nats a list that seq2seq is behind cmr", nll["seq2seq"] - nll["cmr"], at_most=0.2),
    check("Seconds to train seq2seq on the whole set", whole, at_most=60),
]
sys.exit(not all(met))
