"""The hybrid's weights, and its study phase."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from reinstate.models.cmr.associations import study_temporal
from reinstate.models.cmr.numbers import Rules, temporal_numbers
from reinstate.models.hybrid.search import GATES, PAIR_FEATURES, Search, Studied
from reinstate.models.networks import VECTOR_LENGTH, Roster
from reinstate.models.protocol import StudyList
from reinstate.models.seq2seq.layers import GRU, uniform

PARTS = ("cmr", "gates", "order", "similarity", "meaning", "words", "task", "sessions", "stopping")
# The rates are log odds, and the rest logs. They start near CMR's usual fit.
CMR_START = {
    "encoding_drift_rate": 1.2,
    "start_drift_rate": -1.5,
    "learning_rate": -1.0,
    "shared_support": -2.0,
    "item_support": 0.5,
    "primacy_scale": 1.0,
    "primacy_decay": 0.0,
}
WORD_DIMENSIONS, SESSION_DIMENSIONS = 4, 4
# The first and last few serial positions have an input each.
EDGE = 4
# The standard deviations of the normal priors on what is learned for each of many.
SUBJECT_SPREAD, SESSION_SPREAD, WORD_SPREAD = 0.3, 0.15, 0.15


class HybridNetwork(eqx.Module):
    """What training changes.

    Attributes:
        subjects, sessions, words: a vector for each. Those of a subject and session, with the
            list's place in the experiment, make up the `person` who studies a list.
        to_cmr: from the person to CMR's study parameters.
        to_item: from a word, its position and task, and the person, to the item's code.
        encoder, decoder: the GRUs. The decoder is given the code and encoder state of each recall.
        from_item, from_state, from_pair: into the first layer of the correction to each choice.
        to_gates: from the decoder's state to `GATES`.
    """

    subjects: Array
    sessions: Array
    words: Array
    to_cmr: Array
    to_item: Array
    encoder: GRU
    decoder: GRU
    to_start: Array
    from_item: Array
    from_state: Array
    from_pair: Array
    second: Array
    to_choice: Array
    to_gates: Array
    stop_first: Array
    to_stop: Array
    tasks: int = eqx.field(static=True)

    def __init__(self, dimensions: int, hidden: int, own: int, roster: Roster, key: Array) -> None:
        keys = iter(jax.random.split(key, 10))
        person, self.tasks = own + SESSION_DIMENSIONS + 4, len(roster.tasks)
        item = dimensions + WORD_DIMENSIONS + 2 * EDGE + 4 + self.tasks + person
        state = hidden + person + 4

        def zeros(*shape: int) -> Array:
            return jnp.zeros(shape, jnp.float32)

        self.subjects = zeros(len(roster.subjects), own)
        self.sessions = zeros(len(roster.sessions), SESSION_DIMENSIONS)
        self.words = zeros(len(roster.words), WORD_DIMENSIONS)
        self.to_item = uniform(next(keys), item, hidden)
        self.encoder = GRU(hidden, hidden, next(keys))
        self.decoder = GRU(2 * hidden, hidden, next(keys))
        self.to_start = uniform(next(keys), hidden + person, hidden)
        self.from_item = uniform(next(keys), 2 * hidden, hidden)
        self.from_state = uniform(next(keys), state, hidden)
        self.from_pair = uniform(next(keys), PAIR_FEATURES, hidden)
        self.second = uniform(next(keys), hidden, hidden // 2 + 1)
        self.stop_first = uniform(next(keys), state + 2, hidden)
        # So that it starts as CMR.
        self.to_cmr, self.to_gates = zeros(person, len(CMR_START)), zeros(state, len(GATES))
        self.to_choice, self.to_stop = zeros(hidden // 2 + 1), zeros(hidden)

    def encode(self, parts: tuple[str, ...], study_list: StudyList) -> Search:
        """CMR and the encoder both study the list."""
        features, items = study_list.features, study_list.items
        present, serial = items > 0, jnp.arange(len(items))
        length, tasks = present.sum(), features["tasks"]
        person = jnp.concatenate(
            [
                jnp.where(
                    features["subject"] >= 0,
                    self.subjects[features["subject"]],
                    self.subjects.mean(axis=0),
                ),
                _known(self.sessions, features["session"]) * ("sessions" in parts),
                features["practice"] * ("sessions" in parts),
                jnp.array([jnp.log(length / 16), 1], jnp.float32),
            ]
        )
        similarity = features["similarity"] / VECTOR_LENGTH**2 * ("similarity" in parts)
        similarity *= ~jnp.eye(len(items), dtype=bool)
        about = [
            features["vectors"] * ("meaning" in parts),
            _known(self.words, features["words"]) * ("words" in parts),
            serial[:, None] == jnp.arange(EDGE),
            (length - 1 - serial)[:, None] == jnp.arange(EDGE),
            (serial / length)[:, None],
            jnp.stack([4 * similarity.sum(axis=1) / length, 2 * similarity.max(axis=1)], axis=1),
            (jnp.diff(tasks, prepend=tasks[:1]) != 0)[:, None],
            tasks[:, None] == jnp.arange(self.tasks),
            jnp.broadcast_to(person, (len(items), len(person))),
        ]
        codes = jnp.tanh(jnp.hstack(about, dtype=jnp.float32) @ self.to_item)
        keys = self.encoder.run(jnp.zeros_like(codes[0]), codes)
        last = jnp.where((serial == length - 1)[:, None], keys, 0).sum(axis=0)
        traces = jnp.hstack([codes, keys])
        if study_list.has_repeats:
            traces = (serial[:, None] + 1 == items).astype(traces.dtype) @ traces
        # The decoder sets the drift at each recall.
        params = self.cmr_parameters(person) | {"recall_drift_rate": None}
        memory = study_temporal(temporal_numbers(params, len(items)), study_list, Rules())
        studied = Studied(
            person,
            memory.retrieved,
            memory.targets,
            traces @ self.from_item,
            self.decoder.project(traces),
            similarity,
            tasks,
            study_list.recallable,
        )
        hidden = jnp.tanh(jnp.append(last, person) @ self.to_start)
        return Search.begin(self, studied, hidden, memory.context, parts)

    def cmr_parameters(self, person: Array) -> dict[str, Array]:
        """CMR's study parameters for one list."""
        logs = (person @ self.to_cmr + jnp.array([*CMR_START.values()], jnp.float32)).clip(-5, 5)
        params = {
            name: jax.nn.sigmoid(value) if name.endswith("rate") else jnp.exp(value)
            for name, value in zip(CMR_START, logs, strict=True)
        }
        return params | {"own_input": 1 - params["learning_rate"], "base_learning": jnp.float32(1)}

    def probabilities(
        self, parts: tuple[str, ...], _inverse: None, study_list: StudyList, events: Array
    ) -> Array:
        """Of each event of a sequence."""
        return self.encode(parts, study_list).follow(events)

    def penalty(self) -> Array:
        """Minus the log of the priors, in nats for the whole data set."""
        spreads = (
            (self.subjects, SUBJECT_SPREAD),
            (self.sessions, SESSION_SPREAD),
            (self.words, WORD_SPREAD),
        )
        return jnp.stack([((table / spread) ** 2).sum() / 2 for table, spread in spreads]).sum()


def _known(table: Array, rows: Array) -> Array:
    """Rows of a table, and zeros for -1, which marks what was not trained on."""
    return table[rows] * (rows >= 0)[..., None]
