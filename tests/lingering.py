"""A small model that remembers across lists, intrudes and takes time, and the same in loops."""

import math
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from scipy.stats import lognorm

import reinstate
from reinstate import LogNormalTimes, Parameter, RecordModel, State, outcomes

VALUES = {"carry": 0.3, "repeat": 0.1, "guess": 0.02, "stop": 0.2, "median": 1.5, "spread": 0.8}
# Errors take this many times as long, and each second so far slows the next response this much.
ERROR_DELAY, SLOWING = 2.0, 0.05


class Searching(State):
    params: dict
    strength: Array
    studied: Array
    said: Array
    elapsed: Array
    responses_left: Array

    def response(self):
        p = self.params
        weights = self.strength * jnp.where(self.said > 0, p["repeat"], 1) + p["guess"]
        stop = jnp.where(self.responses_left > 0, p["stop"], 1)
        delay = jnp.where(self.studied & (self.said == 0), 1, ERROR_DELAY)
        median = p["median"] * delay * (1 + SLOWING * self.elapsed)
        return LogNormalTimes(outcomes(stop, weights[1:]), median, p["spread"])

    def observe(self, response):
        return replace(
            self,
            said=self.said.at[response.outcome].add(1),
            elapsed=self.elapsed + (0 if response.time is None else response.time),
            responses_left=self.responses_left - 1,
        )

    def finish(self):
        return self.params["carry"] * (self.strength + self.said)

    def observables(self):
        return {"strength": self.strength}


class Forgetful(RecordModel):
    """Studied words have the strength 1. It makes at most `most` responses to a list."""

    PARAMETERS = (
        Parameter("carry", (0, 1)),
        Parameter("repeat", (0.001, 1), scale="log"),
        Parameter("guess", (1e-6, 1), scale="log", resolution=1e-5),
        Parameter("stop", (0.01, 0.99)),
        Parameter("median", (0.1, 20), scale="log"),
        Parameter("spread", (0.1, 3)),
    )
    most: int = 60

    def study(self, params, study_list):
        nothing = jnp.zeros(self.outcome_count(len(study_list.items)))
        studied = nothing.at[study_list.outcomes].set(1)
        strength = studied if study_list.memory is None else studied + study_list.memory
        return Searching(
            params, strength, studied > 0, nothing, jnp.zeros(()), jnp.int32(self.most)
        )


class Lingering(Forgetful):
    """A share `carry` of what was studied and said lingers into the next list."""

    def init(self, params, study_list):
        return jnp.zeros(self.outcome_count(len(study_list.items)))


def plain_session(p, pool, session, deadline=math.inf):
    """For each list, the probability or density of each response and of the stop."""
    words = [*pool, "other"]
    memory, results = dict.fromkeys(words, 0.0), []
    for studied, recalled, times in session:
        strength = {w: memory[w] + (w in studied) for w in words}
        said, elapsed, scores = dict.fromkeys(words, 0), 0, []
        for word, time in [*zip(recalled, times, strict=True), (None, None)]:
            weight = {w: strength[w] * (p["repeat"] if said[w] else 1) + p["guess"] for w in words}
            chance = {w: (1 - p["stop"]) * weight[w] / sum(weight.values()) for w in words}
            median = {}
            for w in words:
                delay = 1 if w in studied and not said[w] else ERROR_DELAY
                median[w] = p["median"] * delay * (1 + SLOWING * elapsed / 1000)
            if word is None:
                left = deadline - elapsed / 1000
                late = lognorm.sf(left, p["spread"], scale=list(median.values()))
                scores.append(p["stop"] + late @ list(chance.values()))
                break
            word, seconds = word if word in pool else "other", (time - elapsed) / 1000
            if seconds < 0.05:
                density = lognorm.cdf(0.05, p["spread"], scale=median[word]) / 0.05
            else:
                density = lognorm.pdf(seconds, p["spread"], scale=median[word])
            scores.append(chance[word] * density)
            said[word] += 1
            elapsed = time
        memory = {w: p["carry"] * (strength[w] + said[w]) for w in words}
        results.append(scores)
    return results


def timed_table(*sessions, subjects=None):
    """Each session is a sequence of (studied, recalled, milliseconds). A letter is a word."""
    rows = []
    for index, session in enumerate(sessions):
        subject = 1 if subjects is None else subjects[index]
        for number, (studied, recalled, times) in enumerate(session, 1):
            key = (subject, index + 1, number)
            for position, word in enumerate(studied, 1):
                rows.append((*key, "study", position, word, np.nan))
            for position, (word, time) in enumerate(zip(recalled, times, strict=True), 1):
                rows.append((*key, "recall", position, word, time))
    columns = ["subject", "session", "list", "trial_type", "position", "item", "rt_ms"]
    return pd.DataFrame(rows, columns=columns)


def timed_data(*sessions, subjects=None):
    return reinstate.read(timed_table(*sessions, subjects=subjects))
