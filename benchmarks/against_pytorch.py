"""Training throughput on subjects' own networks, beside plain PyTorch with `nn.GRU`.

Both train the same network with Adam on batches of 32 of each subject's lists, and validate after
each epoch, for a fixed number of epochs. Both train one subject on each core at a time: we in
threads, and PyTorch in processes, which spares it Python's lock. The two losses are first checked
to agree at the same weights. Needs `pip install torch`.
"""

import argparse
import copy
import multiprocessing
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import torch
from timing import PEERS, VECTORS, check, machine
from torch import nn
from torch.nn import functional

import reinstate
from reinstate.likelihood.events import prepare_events
from reinstate.models.runtime import workers
from reinstate.runs.jobs import Runner
from reinstate.training.supervised import TRAIN, VALIDATION, train

NETWORKS = {
    "a pointer with 32 units": {"individual": True, "hidden": 32},
    "the default network": {"individual": True},
    "a pointer with 128 units": {"individual": True, "hidden": 128},
    "the paper's network": reinstate.Seq2Seq.AS_IN_PAPER,
}


class TorchNetwork(nn.Module):
    """For lists of one length in which no word is studied twice."""

    def __init__(self, model: reinstate.Seq2Seq) -> None:
        super().__init__()
        ours, inverse = model.trained.networks[0], model.trained.inverse
        self.encoder, self.decoder = copy_gru(ours.encoder), copy_gru(ours.decoder)
        for name in ("start", "end_key", "mixing", "log_sharpness"):
            setattr(self, name, nn.Parameter(tensor(getattr(ours, name))))
        self.inverse = inverse and [
            tensor(x) for x in (inverse.vectors, inverse.first, inverse.second)
        ]

    def forward(
        self, words: torch.Tensor, entries: torch.Tensor, events: torch.Tensor, scored: torch.Tensor
    ) -> torch.Tensor:
        lists, length, _ = words.shape
        longest = scored.sum(1).max()
        events, scored = events[:, :longest], scored[:, :longest]
        keys, last = self.encoder(words)
        recalled = words[torch.arange(lists)[:, None], (events[:, :-1] - 1).clamp(min=0)]
        hidden, _ = self.decoder(torch.cat([self.start.expand(lists, 1, -1), recalled], 1), last)
        context = torch.softmax(hidden @ keys.mT, -1) @ keys
        mixed = torch.tanh(torch.cat([hidden, context], -1) @ self.mixing)
        table = torch.cat([self.end_key.expand(lists, 1, -1), keys], 1)
        cosines = functional.normalize(mixed, dim=-1) @ functional.normalize(table, dim=-1).mT
        if self.inverse:
            vectors, first, second = self.inverse
            retrieved = cosines @ torch.cat([vectors[0].expand(lists, 1, -1), words], 1)
            logits = torch.relu(retrieved @ first) @ second[functional.pad(entries, (1, 0))].mT
        else:
            chosen = functional.one_hot(events, length + 1)
            spent = (chosen.cumsum(1) - chosen).bool()
            spent[..., 0] = False
            logits = (self.log_sharpness.exp() * cosines).masked_fill(spent, -1e30)
        return functional.cross_entropy(logits[scored], events[scored], reduction="sum")


def tensor(array: object) -> torch.Tensor:
    return torch.from_numpy(np.array(array))


def copy_gru(ours: object) -> nn.GRU:
    gru = nn.GRU(len(ours.from_input), len(ours.from_hidden), batch_first=True)
    hidden_bias = functional.pad(tensor(ours.candidate_bias), (2 * gru.hidden_size, 0))
    values = (
        tensor(ours.from_input).T,
        tensor(ours.from_hidden).T,
        tensor(ours.input_bias),
        hidden_bias,
    )
    gru.load_state_dict(dict(zip(gru.state_dict(), values, strict=True)))
    return gru


def train_in_torch(
    start: TorchNetwork, subjects: list[tuple], training: reinstate.Training, clock: Callable
) -> float:
    """The seconds that one thread takes to train these subjects, each as (columns, roles)."""
    torch.set_num_threads(1)
    random = np.random.default_rng(0)

    def train_subject(arrays: list[np.ndarray], roles: np.ndarray, epochs: int) -> None:
        columns = [tensor(array) for array in arrays]
        network = copy.deepcopy(start)
        optimiser = torch.optim.Adam(network.parameters(), lr=training.learning_rate, fused=True)
        train_rows = np.flatnonzero(roles == TRAIN)
        validation = [column[roles == VALIDATION] for column in columns]
        for _ in range(epochs):
            for rows in tensor(random.permutation(train_rows)).split(training.batch):
                words, entries, events, scored = (column[rows] for column in columns)
                optimiser.zero_grad()
                loss = network(words, entries, events, scored) / scored.sum()
                loss.backward()
                optimiser.step()
            with torch.no_grad():
                network(*validation).item()

    # The first steps are a warm-up.
    train_subject(*subjects[0], epochs=1)
    started = clock()
    for columns, roles in subjects:
        train_subject(columns, roles, training.steps)
    return clock() - started


def race(settings: dict, data: reinstate.RecallData, epochs: int, clock: Callable) -> float:
    """Our throughput over PyTorch's. Both are printed."""
    model = reinstate.Seq2Seq(**settings)
    events = prepare_events(model, data)
    training = reinstate.Training(steps=epochs, patience=epochs)
    # This compiles, and pre-trains the inverse embedding that both sides use.
    warm = train(model, data, events, reinstate.Training(steps=1), 0, Runner()).model
    features = warm.features(data)
    columns = (
        features["vectors"],
        features.get("entries", data.presented).astype(int),
        events.recalls[:, 0].astype(int),
        events.scored[:, 0],
    )
    network = TorchNetwork(warm)
    theirs = network(*(tensor(column[data.subject_index == 0]) for column in columns))
    ours = reinstate.score(warm, data.select(subject=data.subjects[0]))["nll"][0]
    np.testing.assert_allclose(theirs.item(), ours, rtol=1e-4)

    started = clock()
    roles = train(model, data, events, training, 0, Runner()).roles
    our_seconds = clock() - started

    subjects = []
    for subject in range(len(data.subjects)):
        rows = data.subject_index == subject
        subjects.append(([column[rows] for column in columns], roles[rows]))
    cores = min(workers(), len(subjects))
    shares = [subjects[core::cores] for core in range(cores)]
    train_share = partial(train_in_torch, network, training=training, clock=clock)
    if cores == 1:
        their_seconds = train_share(shares[0])
    else:
        with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
            their_seconds = max(pool.map(train_share, shares))

    lists = epochs * (roles == TRAIN).sum()
    print(f"Lists/s: reinstate {lists / our_seconds:,.0f}, PyTorch {lists / their_seconds:,.0f}")
    return their_seconds / our_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default=PEERS)
    parser.add_argument("--vectors", default=VECTORS)
    parser.add_argument("--subjects", type=int, help="train only the first few, for a quick look")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="time by CPU, for one core that is shared",
    )
    arguments = parser.parse_args()
    if arguments.cpu_time and workers() > 1:
        parser.error("--cpu-time is for one core. Start with: taskset -c 0")
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    data = reinstate.read(arguments.data)
    data = data.select(subject=data.subjects[: arguments.subjects])
    print(f"{data.summary()}; {machine()}, using {workers()}; PyTorch {torch.__version__}")
    met = []
    for name, settings in NETWORKS.items():
        ratio = race(settings | {"vectors": arguments.vectors}, data, arguments.epochs, clock)
        met.append(check(f"Times PyTorch's throughput, {name}", ratio, at_least=2))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
