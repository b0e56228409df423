"""Training the network on people's recalls, by cross-entropy with early stopping."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.data import RecallData
from reinstate.data.cells import label_key, word_key
from reinstate.data.splits import shuffled_ranks
from reinstate.errors import ModelError, ReinstateError, abridge, require_at_least
from reinstate.fitting.problem import Progress
from reinstate.likelihood.events import Events
from reinstate.models import Seq2Seq, StudyList
from reinstate.models.runtime import in_parallel
from reinstate.models.seq2seq.inverse import InverseEmbedding, pretrain_inverse
from reinstate.models.seq2seq.model import VECTOR_LENGTH, Roster, Weights, at_standard_length
from reinstate.models.seq2seq.network import Decoding, Network, Wiring

TRAIN, VALIDATION, TEST = "train", "validation", "test"
MOST_INVERSE_WORDS = 5000
# Keeps the loss finite where float32 has rounded a probability to zero.
LEAST_PROBABILITY = 1e-30


@dataclass(frozen=True, kw_only=True)
class Training:
    """Adam on mini-batches of lists, until the validation loss stops improving.

    The defaults are the paper's, for one subject's network. `POPULATION` suits one for everyone.

    Attributes:
        learning_rate: Adam's.
        batch: lists in a step.
        patience: stop after this many epochs without a better validation loss, and keep the best.
        steps: the most epochs.
        validation: the share of each subject's lists that decides when to stop.
        test: the share that is left out altogether.
        averaging: validate and keep an average of the weights over about this many epochs.
        noise: at each step, blur each studied word's vector by this share of its length, which
            keeps a network from learning lists by heart.
        words: the inverse embedding's word pool, beyond the words of the lists.
    """

    NAME: ClassVar[str] = "adam"

    learning_rate: float = 1e-3
    batch: int = 32
    patience: int = 5
    steps: int = 500
    validation: float = 0.05
    test: float = 0.05
    averaging: float = 0.0
    noise: float = 0.0
    words: Sequence[str] = ()

    def __post_init__(self) -> None:
        require_at_least(1, batch=self.batch, patience=self.patience, steps=self.steps)
        if not (self.validation > 0 and self.test >= 0 and self.validation + self.test < 1):
            raise ReinstateError(
                "validation must be above 0, test at least 0, and their sum below 1, not "
                f"{self.validation} and {self.test}."
            )

    def split(self, data: RecallData, seed: int) -> np.ndarray:
        """Each list's role: "train", "validation" or "test". Each subject has one to train on."""
        rank, count = shuffled_ranks(data, seed)
        validation = np.maximum(np.rint(count * self.validation), 1).clip(max=count - 1)
        test = np.maximum(np.rint(count * self.test), self.test > 0).clip(
            max=count - 1 - validation
        )
        return np.select([rank < validation, rank < validation + test], [VALIDATION, TEST], TRAIN)


POPULATION = Training(learning_rate=8e-3, batch=128, patience=3, test=0, averaging=1.0, noise=0.7)


class Trained(NamedTuple):
    """The trained model, each list's role, and each network's epochs and early stop."""

    model: Seq2Seq
    roles: np.ndarray
    epochs: np.ndarray
    converged: np.ndarray


class _Lists(NamedTuple):
    study: StudyList
    events: Any
    scored: Any


def train(
    model: Seq2Seq,
    data: RecallData,
    events: Events,
    training: Training,
    seed: int,
    progress: Progress,
) -> Trained:
    """Train one network on everyone, or one on each subject."""
    roles = training.split(data, seed)
    groups = data.subject_index if model.individual else np.zeros(len(data), dtype=int)
    if len(lacking := np.flatnonzero(np.bincount(groups, roles == VALIDATION) == 0)):
        raise ModelError(
            f"Subject {abridge(data.subjects[lacking])} has one list. Training needs at least two: "
            "one to learn from, and one to decide when to stop."
        )
    with jax.enable_x64(False):
        roster = roster_of(data.subjects, [*data.vocabulary, *training.words])
        first = Network(
            model.vectors.dimensions,
            model.hidden,
            model.subject_shape(len(data.subjects)),
            jax.random.key(seed),
        )
        features = model.with_weights(Weights((first,), None, roster)).features(data)
        inverse = inverse_for(model, roster, seed)
    lists = _Lists(
        StudyList(cast(Array, data.presented), features, data.has_repeats),
        events.recalls[:, 0].astype(np.int32),
        events.scored[:, 0],
    )
    finished = itertools.count(1)

    def run(group: int) -> tuple[Network, int, bool]:
        rows = [np.flatnonzero((groups == group) & (roles == role)) for role in (TRAIN, VALIDATION)]
        by_epoch = (lambda _: None) if model.individual else progress
        result = _train_network(first, model.wiring, inverse, lists, rows, training, seed, by_epoch)
        progress(next(finished) / (groups.max() + 1))
        return result

    networks, epochs, converged = zip(
        *in_parallel(run, range(groups.max() + 1), precise=False), strict=True
    )
    trained = model.with_weights(Weights(networks, inverse, roster))
    return Trained(trained, roles, np.array(epochs), np.array(converged))


def roster_of(subjects: Iterable[object], words: Iterable[str]) -> Roster:
    """With one spelling of each word."""
    spellings = {word_key(word): word for word in sorted(set(words))}
    return Roster(tuple(map(label_key, subjects)), tuple(spellings.values()))


def inverse_for(model: Seq2Seq, roster: Roster, seed: int) -> InverseEmbedding | None:
    """The inverse embedding of these words, if the model reads out through one."""
    if model.readout != "inverse":
        return None
    if len(roster.words) > MOST_INVERSE_WORDS:
        raise ModelError(
            f"The inverse embedding takes at most {MOST_INVERSE_WORDS:,} words, and these lists "
            f"have {len(roster.words):,}. Use readout=pointer."
        )
    end_token = at_standard_length(
        np.random.default_rng(seed).normal(size=model.vectors.dimensions)
    )
    return pretrain_inverse(np.vstack([end_token, model.scaled_vectors(roster.words)]), seed)


def _train_network(
    network: Network,
    wiring: Wiring,
    inverse: InverseEmbedding | None,
    lists: _Lists,
    rows: Sequence[np.ndarray],
    training: Training,
    seed: int,
    progress: Progress,
) -> tuple[Network, int, bool]:
    random, (train_rows, validation_rows) = np.random.default_rng(seed), rows
    validation = _batches(
        lists, validation_rows, min(training.batch, 2 ** len(validation_rows).bit_length())
    )
    memory = training.averaging * len(train_rows) / training.batch
    moments, average = _adam(training.learning_rate).init(network), network
    best, best_loss, best_epoch = network, np.inf, 0
    for epoch in range(1, training.steps + 1):
        for batch in _batches(lists, random.permutation(train_rows), training.batch):
            if training.noise:
                _blur(batch.study.features["vectors"], training.noise, random)
            network, moments, average = _step(
                network,
                moments,
                average,
                inverse,
                batch,
                wiring,
                training.learning_rate,
                1 / (1 + memory),
            )
        loss = sum(float(_validate(average, inverse, batch, wiring)) for batch in validation)
        if loss < best_loss:
            best, best_loss, best_epoch = average, loss, epoch
        elif epoch - best_epoch >= training.patience:
            return best, epoch, True
        # How many epochs it will take is not known.
        progress(1 - 0.9**epoch)
    return best, training.steps, False


def _batches(lists: _Lists, rows: np.ndarray, size: int) -> list[_Lists]:
    """In few shapes, since each is compiled. Padding lists score nothing."""
    padded = np.resize(rows, -(-len(rows) // size) * size)
    chosen = jax.tree.map(lambda field: field[padded], lists)
    chosen.scored[len(rows) :] = False
    usual = lists.study.items.shape[1] + 1

    def cut(start: int) -> _Lists:
        study, events, scored = jax.tree.map(lambda field: field[start : start + size], chosen)
        # Only repeats make a recall longer than its list, and few batches have such a recall.
        width = None if scored[:, usual:].any() else usual
        return _Lists(study, events[:, :width], scored[:, :width])

    return [cut(start) for start in range(0, len(padded), size)]


def _blur(vectors: np.ndarray, share: float, random: np.random.Generator) -> None:
    """In place, and keeping their length about the same."""
    spread = share * VECTOR_LENGTH * math.sqrt(12 / vectors.shape[-1])
    vectors *= math.sqrt(1 - share**2)
    vectors += spread * (random.random(vectors.shape, np.float32) - 0.5)


def _adam(learning_rate: float) -> Any:
    # Imported here so that fits of other models do not wait for it.
    import optax

    return optax.adam(learning_rate)


def _total_nll(
    network: Network, inverse: InverseEmbedding | None, batch: _Lists, wiring: Wiring
) -> Array:
    def probability(state: Decoding, event: Array) -> Array:
        return state.outcome_probabilities()[event]

    def follow(study_list: StudyList, events: Array) -> Array:
        return network.encode(wiring, inverse, study_list).follow(events, probability)

    probabilities = jax.vmap(follow)(batch.study, batch.events)
    return -jnp.where(batch.scored, jnp.log(probabilities + LEAST_PROBABILITY), 0).sum()


_validate = jax.jit(_total_nll, static_argnames="wiring")


@partial(jax.jit, static_argnames=("wiring", "learning_rate"))
def _step(
    network: Network,
    moments: Any,
    average: Network,
    inverse: InverseEmbedding | None,
    batch: _Lists,
    wiring: Wiring,
    learning_rate: float,
    renewal: float,
) -> tuple[Network, Any, Network]:
    def loss(network: Network) -> Array:
        return _total_nll(network, inverse, batch, wiring) / batch.scored.sum().clip(1)

    updates, moments = _adam(learning_rate).update(jax.grad(loss)(network), moments)
    network = jax.tree.map(jnp.add, network, updates)
    return (
        network,
        moments,
        jax.tree.map(lambda old, new: old + renewal * (new - old), average, network),
    )
