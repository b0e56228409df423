"""The network's weights, and its state as it recalls a list."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from reinstate.models.protocol import State, StudyList
from reinstate.models.seq2seq.inverse import InverseEmbedding
from reinstate.models.seq2seq.layers import GRU, MASKED, attend, uniform, unit

FIRST_SHARPNESS = 10.0
# A pointer on raw cosines gives this weight to what has no positive cosine.
LEAST_COSINE = 1e-3
# A network that can err is stopped after this many responses for each item of the list.
RESPONSES_PER_ITEM = 2


class Wiring(NamedTuple):
    """The options of `Seq2Seq` that decide how the weights are used."""

    attention: bool
    retrieval: str
    allow_repeated_recalls: bool
    allow_intrusions: bool


class Network(eqx.Module):
    """What training changes.

    Attributes:
        start: the start token, which is the decoder's first input.
        end_key: the end token's key in the memory table.
        mixing: W_c of equation 5.
        log_sharpness: the log of what multiplies the cosines in a softmax.
        subjects: a vector for each subject, given to both GRUs beside every word.
    """

    encoder: GRU
    decoder: GRU
    start: Array
    end_key: Array
    mixing: Array
    log_sharpness: Array
    subjects: Array

    def __init__(self, dimensions: int, hidden: int, subjects: tuple[int, int], key: Array) -> None:
        keys = jax.random.split(key, 4)
        self.encoder = GRU(dimensions + subjects[1], hidden, keys[0])
        # Starting alike, recalling a word already resembles studying it, which speeds learning.
        self.decoder = self.encoder
        self.start = uniform(keys[1], dimensions)
        self.end_key = uniform(keys[2], hidden)
        self.mixing = uniform(keys[3], 2 * hidden, hidden)
        self.log_sharpness = jnp.log(jnp.float32(FIRST_SHARPNESS))
        self.subjects = jnp.zeros(subjects, jnp.float32)

    def encode(
        self, wiring: Wiring, inverse: InverseEmbedding | None, study_list: StudyList
    ) -> "Decoding":
        """Equation 1 over the list, then the decoder's step on the start token."""
        words, subject = study_list.features["vectors"], study_list.features["subject"]
        # Someone who was not trained on, marked -1, is taken to be the average subject.
        person = jnp.where(subject >= 0, self.subjects[subject], self.subjects.mean(axis=0))
        keys = self.encoder.run(jnp.zeros_like(self.end_key), _beside(words, person))
        last = keys[(study_list.items > 0).sum() - 1]
        hidden = self.decoder.step(last, self.decoder.project(_beside(self.start, person)))
        responses = jnp.zeros((), jnp.int32)
        return Decoding(
            self,
            inverse,
            study_list,
            person,
            keys,
            unit(keys),
            hidden,
            study_list.recallable,
            responses,
            wiring,
        )

    def probabilities(
        self, wiring: Wiring, inverse: InverseEmbedding | None, study_list: StudyList, events: Array
    ) -> Array:
        """Of each event of a sequence."""
        state = self.encode(wiring, inverse, study_list)
        return state.follow(events, lambda now, event: now.outcome_probabilities()[event])

    def penalty(self) -> float:
        """It has no priors."""
        return 0.0


class Decoding(State):
    """The network during recall. It attends to `keys`, and retrieves by cosine with `table`."""

    network: Network
    inverse: InverseEmbedding | None
    study_list: StudyList
    person: Array
    keys: Array
    table: Array
    hidden: Array
    available: Array
    responses: Array
    wiring: Wiring = eqx.field(static=True)

    def retrieve(self, item: Array) -> Self:
        """Equation 2, on the vector of the word just recalled."""
        decoder = self.network.decoder
        hidden = decoder.step(self.hidden, decoder.project(self._input(item)))
        return self._at(hidden, self.available & self._left_by(item), self.responses + 1)

    def follow(self, events: Array, observe: Callable[[Self, Array], Any]) -> Any:
        """`observe(state, event)` before each event of a sequence, as `replay` would give it.

        Only the recurrence is left in the loop, which makes training several times faster.
        """
        earlier = events[:-1].clip(1)
        hidden = self.network.decoder.run(self.hidden, self._input(earlier))
        left = jnp.cumsum(~jax.vmap(self._left_by)(earlier), axis=0) == 0

        def observed(hidden: Array, left: Array, count: Array, event: Array) -> Any:
            return observe(self._at(hidden, self.available & left, self.responses + count), event)

        hidden, left = jnp.vstack([self.hidden, hidden]), jnp.vstack([self.available, left])
        return jax.vmap(observed)(hidden, left, jnp.arange(len(events)), events)

    def outcome_probabilities(self) -> Array:
        shares = jax.nn.softmax(self.logits().astype(float))
        if self.inverse is not None or not self.study_list.has_repeats:
            return shares
        return jnp.zeros_like(shares).at[jnp.append(0, self.study_list.items)].add(shares)

    def logits(self) -> Array:
        """Equation 6: retrieve from the memory table by cosine, and read the result out.

        A pointer has a logit for each presentation of an item.
        """
        network, items = self.network, self.study_list.items
        cosines = jnp.vstack([unit(network.end_key), self.table]) @ unit(self._mixed()[1])
        sharpened = jnp.exp(network.log_sharpness) * cosines
        softmax = self.wiring.retrieval == "softmax"
        going = self.responses < RESPONSES_PER_ITEM * (items > 0).sum()
        if self.inverse is None:
            logits = sharpened if softmax else jnp.log(jax.nn.relu(cosines) + LEAST_COSINE)
            return _masked(logits, self.available[items - 1] & (items > 0) & going)

        present = jnp.append(True, items > 0)
        weights = (
            jax.nn.softmax(jnp.where(present, sharpened, MASKED)) if softmax else cosines * present
        )
        words = self.study_list.features["vectors"]
        retrieved = weights @ jnp.vstack([self.inverse.vectors[0], words])
        entries = self.study_list.features["entries"]
        studied = self.inverse(retrieved, jnp.append(0, entries))
        if not self.wiring.allow_intrusions:
            return _masked(studied, self.available & going)
        pool = self.inverse(retrieved)
        unstudied = jnp.ones(len(pool), bool).at[entries].set(False)
        allowed = jnp.append(self.available, unstudied[1:])
        return _masked(jnp.append(studied, pool[1:]), allowed & going)

    def observables(self) -> dict[str, Array]:
        attention, mixed = self._mixed()
        return {"attention": attention, "hidden": self.hidden, "mixed": mixed}

    def _mixed(self) -> tuple[Array, Array]:
        """The attention weights, and ĥ = tanh(W_c[h; α]) of equation 5."""
        weights, context = attend(self.hidden, self.keys, self.study_list.items > 0)
        if not self.wiring.attention:
            weights, context = jnp.zeros_like(weights), jnp.zeros_like(context)
        return weights, jnp.tanh(jnp.append(self.hidden, context) @ self.network.mixing)

    def _input(self, event: Array) -> Array:
        words = self.study_list.features["vectors"]
        vector = words[(event - 1).clip(max=len(words) - 1)]
        if self.inverse is not None and self.wiring.allow_intrusions:
            intruded = self.inverse.vectors[(event - len(words)).clip(0)]
            vector = jnp.where((event > len(words))[..., None], intruded, vector)
        return _beside(vector, self.person)

    def _left_by(self, item: Array) -> Array:
        return (jnp.arange(1, len(self.available) + 1) != item) | self.wiring.allow_repeated_recalls

    def _at(self, hidden: Array, available: Array, responses: Array) -> Self:
        return dataclasses.replace(self, hidden=hidden, available=available, responses=responses)


def _beside(vectors: Array, person: Array) -> Array:
    return jnp.concatenate(
        [vectors, jnp.broadcast_to(person, (*vectors.shape[:-1], len(person)))], -1
    )


def _masked(logits: Array, allowed: Array) -> Array:
    """The end token is always allowed."""
    return jnp.where(jnp.append(True, allowed), logits, MASKED)
