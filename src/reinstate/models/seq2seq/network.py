"""The network's weights, and its state as it recalls a list."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from reinstate.models.protocol import State, StudyList
from reinstate.models.seq2seq.gru import GRU
from reinstate.models.seq2seq.inverse import InverseEmbedding
from reinstate.models.seq2seq.layers import MASKED, attend, uniform, unit, with_fast_gradient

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
    """The weights, which training changes.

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
        """Initial weights. `subjects` is the shape of the table of subject vectors."""
        encoder_key, start_key, end_key, mixing_key = jax.random.split(key, 4)
        _, subject_dimensions = subjects
        self.encoder = GRU(dimensions + subject_dimensions, hidden, encoder_key)
        # Starting alike, recalling a word already resembles studying it, which speeds learning.
        self.decoder = self.encoder
        self.start = uniform(start_key, dimensions)
        self.end_key = uniform(end_key, hidden)
        self.mixing = uniform(mixing_key, 2 * hidden, hidden)
        self.log_sharpness = jnp.log(jnp.float32(FIRST_SHARPNESS))
        self.subjects = jnp.zeros(subjects, jnp.float32)

    def encode(
        self, wiring: Wiring, inverse: InverseEmbedding | None, study_list: StudyList
    ) -> "Decoding":
        """The state when recall begins.

        The encoder reads the list (equation 1), and the decoder takes a step on the start token.
        """
        words = study_list.features["vectors"]
        subject = study_list.features["subject"]
        # Someone who was not trained on, marked -1, is taken to be the average subject.
        person = jnp.where(subject >= 0, self.subjects[subject], self.subjects.mean(axis=0))
        keys = self.encoder.run(jnp.zeros_like(self.end_key), _with_person(words, person))
        last = keys[(study_list.items > 0).sum() - 1]
        hidden = self.decoder.step(last, self.decoder.project(_with_person(self.start, person)))
        responses = jnp.zeros((), jnp.int32)
        return Decoding(
            network=self,
            inverse=inverse,
            study_list=study_list,
            person=person,
            keys=keys,
            table=unit(keys),
            hidden=hidden,
            available=study_list.recallable,
            responses=responses,
            wiring=wiring,
        )

    def probabilities(
        self, wiring: Wiring, inverse: InverseEmbedding | None, study_list: StudyList, events: Array
    ) -> Array:
        """The probability of each event of a recall, given those before it."""
        state = self.encode(wiring, inverse, study_list)
        return state.follow(events, lambda now, event: now.outcome_probabilities()[event])

    def penalty(self) -> float:
        """Minus the log prior of the weights, which is 0 since they have none."""
        return 0.0


class Decoding(State):
    """The network during recall.

    Attributes:
        person: the subject's vector.
        keys: the encoder's state after each study event, which the decoder attends to.
        table: those states at unit length, which are the keys of the episodic memory table.
        hidden: the decoder's state h.
        available: whether each item may be recalled next.
        responses: how many have been given so far.
    """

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
        """The state after the decoder's step on the word just recalled (equation 2)."""
        decoder = self.network.decoder
        hidden = decoder.step(self.hidden, decoder.project(self._decoder_input(item)))
        available = self.available & self._stays_available(item)
        return self._replace(hidden, available, self.responses + 1)

    def follow(self, events: Array, observe: Callable[[Self, Array], Any]) -> Any:
        """`observe(state, event)` before each event of a sequence, as `replay` would give it.

        Only the recurrence is left in the loop, which makes training several times faster.
        """
        # Nothing after the stop is used, so padding may as well be a valid item.
        recalls = events[:-1].clip(min=1)
        hidden = self.network.decoder.run(self.hidden, self._decoder_input(recalls))
        used_up = ~jax.vmap(self._stays_available)(recalls)
        remaining = jnp.cumsum(used_up, axis=0) == 0
        start = dataclasses.replace(self, network=with_fast_gradient(self.network))

        def observe_at(hidden: Array, remaining: Array, earlier: Array, event: Array) -> Any:
            state = start._replace(hidden, self.available & remaining, self.responses + earlier)
            return observe(state, event)

        hidden = jnp.vstack([self.hidden, hidden])
        remaining = jnp.vstack([self.available, remaining])
        return jax.vmap(observe_at)(hidden, remaining, jnp.arange(len(events)), events)

    def outcome_probabilities(self) -> Array:
        probabilities = jax.nn.softmax(self.logits().astype(float))
        if self.inverse is not None or not self.study_list.has_repeats:
            return probabilities
        # A pointer at either presentation of a word recalls the same item.
        totals = jnp.zeros_like(probabilities)
        return totals.at[jnp.append(0, self.study_list.items)].add(probabilities)

    def logits(self) -> Array:
        """The logits of the stop, the list's items and any intrusions (equation 6).

        They come from the cosines of ĥ with the end token's key and with the memory table's keys.
        A pointer has a logit for each presentation of an item.
        """
        items = self.study_list.items
        table = jnp.vstack([unit(self.network.end_key), self.table])
        _, mixed = self._attend()
        cosines = table @ unit(mixed)
        sharpened = jnp.exp(self.network.log_sharpness) * cosines
        may_respond = self.responses < RESPONSES_PER_ITEM * (items > 0).sum()
        if self.inverse is not None and self.wiring.retrieval != "sample":
            retrieved = self._retrieved_vector(self.inverse, cosines, sharpened)
            return self._read_out(self.inverse, retrieved, may_respond)
        if self.wiring.retrieval == "cosine":
            logits = jnp.log(jax.nn.relu(cosines) + LEAST_COSINE)
        else:
            logits = sharpened
        pointer = _masked(logits, self.available[items - 1] & (items > 0) & may_respond)
        if self.inverse is None:
            return pointer
        return self._read_out_sample(self.inverse, pointer, may_respond)

    def _retrieved_vector(
        self, inverse: InverseEmbedding, cosines: Array, sharpened: Array
    ) -> Array:
        """r = Σ weight·vector, over the end token and the studied words."""
        present = jnp.append(True, self.study_list.items > 0)
        if self.wiring.retrieval == "softmax":
            weights = jax.nn.softmax(jnp.where(present, sharpened, MASKED))
        else:
            weights = cosines * present
        return weights @ self._values(inverse)

    def _values(self, inverse: InverseEmbedding) -> Array:
        """The memory table's values: the vectors of the end token and of the studied words."""
        return jnp.vstack([inverse.vectors[0], self.study_list.features["vectors"]])

    def _read_out_sample(
        self, inverse: InverseEmbedding, pointer: Array, may_respond: Array
    ) -> Array:
        """log Σ P(the pointer draws an entry)·P(the inverse embedding names its vector so)."""
        read_out = jax.vmap(lambda vector: self._read_out(inverse, vector, may_respond))
        named = jax.nn.log_softmax(read_out(self._values(inverse)))
        return jax.nn.logsumexp(jax.nn.log_softmax(pointer)[:, None] + named, axis=0)

    def _read_out(self, inverse: InverseEmbedding, retrieved: Array, may_respond: Array) -> Array:
        """The logits that the inverse embedding gives to a retrieved vector."""
        entries = self.study_list.features["entries"]
        list_logits = inverse(retrieved, jnp.append(0, entries))
        if not self.wiring.allow_intrusions:
            return _masked(list_logits, self.available & may_respond)
        pool_logits = inverse(retrieved)
        unstudied = jnp.ones(len(pool_logits), bool).at[entries].set(False)
        allowed = jnp.append(self.available, unstudied[1:])
        return _masked(jnp.append(list_logits, pool_logits[1:]), allowed & may_respond)

    def observables(self) -> dict[str, Array]:
        attention, mixed = self._attend()
        return {"attention": attention, "hidden": self.hidden, "mixed": mixed}

    def _attend(self) -> tuple[Array, Array]:
        """The attention weights, and ĥ = tanh(W_c[h; α]) of equation 5, where α is the context."""
        weights, context = attend(self.hidden, self.keys, self.study_list.items > 0)
        if not self.wiring.attention:
            weights = jnp.zeros_like(weights)
            context = jnp.zeros_like(context)
        return weights, jnp.tanh(jnp.append(self.hidden, context) @ self.network.mixing)

    def _decoder_input(self, event: Array) -> Array:
        """The recalled word's vector and the subject's. Codes past the list are intrusions."""
        words = self.study_list.features["vectors"]
        vector = words[(event - 1).clip(max=len(words) - 1)]
        if self.inverse is not None and self.wiring.allow_intrusions:
            intrusion = self.inverse.vectors[(event - len(words)).clip(min=0)]
            vector = jnp.where((event > len(words))[..., None], intrusion, vector)
        return _with_person(vector, self.person)

    def _stays_available(self, recalled: Array) -> Array:
        """For each item, whether this recall leaves it as available as it was."""
        is_other = jnp.arange(1, len(self.available) + 1) != recalled
        return is_other | self.wiring.allow_repeated_recalls

    def _replace(self, hidden: Array, available: Array, responses: Array) -> Self:
        return dataclasses.replace(self, hidden=hidden, available=available, responses=responses)


def _with_person(vectors: Array, person: Array) -> Array:
    """Each vector with the subject's vector appended."""
    copies = jnp.broadcast_to(person, (*vectors.shape[:-1], len(person)))
    return jnp.concatenate([vectors, copies], axis=-1)


def _masked(logits: Array, allowed: Array) -> Array:
    """The logits, with MASKED for words that are not allowed. The stop, which is first, is."""
    return jnp.where(jnp.append(True, allowed), logits, MASKED)
