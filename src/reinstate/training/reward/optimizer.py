"""`optimize`: its arguments, checked and made into an experiment."""

import dataclasses
from pathlib import Path

from reinstate.data.files import PathLike
from reinstate.data.read import DataLike, read
from reinstate.data.run_file import RUN, read_run_file
from reinstate.errors import ModelError, ReinstateError, require_at_least
from reinstate.models import Seq2Seq
from reinstate.models.networks import Roster, Weights, roster_of
from reinstate.runs.lifecycle import carry_out
from reinstate.runs.progress import Progress
from reinstate.training.reward.agent import average_subject
from reinstate.training.reward.experiment import Experiment
from reinstate.training.reward.people import recalls_of_people
from reinstate.training.reward.pool import WordsLike, word_pool
from reinstate.training.reward.result import AGENT_OPTIONS, Optimization
from reinstate.training.reward.settings import RewardTraining
from reinstate.training.reward.tables import AGENT


def optimize(
    model: Seq2Seq,
    training: RewardTraining = RewardTraining(),
    *,
    data: DataLike | None = None,
    words: WordsLike = None,
    out: PathLike | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Optimization:
    """Train a network to recall as much of random lists as it can. It is free to repeat itself.

    Args:
        model: a new network, or a trained one whose weights are the start.
        data: people's recalls, which the network learns before any reward.
        words: what lists are drawn from, or a file with a word a line. By default, the words of a
            file of at most 5,000 vectors, and otherwise those of the example data.
        out: a folder to save in as training goes. The same call resumes from it, or loads it.
        progress: called now and then with the fraction done.
    """
    if out is not None and not overwrite and holds_paper_recipe(out):
        training = training.with_defaults(recipe="paper")
    return carry_out(prepare(model, training, words, seed, data).work, out, overwrite, progress)


def holds_paper_recipe(folder: PathLike) -> bool:
    """Whether a folder has a finished run of the paper's recipe, as all of release 0.1.0 are.

    A call that names no recipe opens such a folder.
    """
    if not (Path(folder) / RUN).exists():
        return False
    saved = read_run_file(Path(folder))["run"].get("training")
    return isinstance(saved, dict) and "recipe" not in saved


def prepare(
    model: Seq2Seq,
    training: RewardTraining,
    words: WordsLike,
    seed: int,
    data: DataLike | None = None,
) -> Experiment:
    """The experiment that `optimize`'s arguments describe, checked."""
    if not isinstance(model, Seq2Seq):
        raise ModelError(f"optimize trains a network, such as Seq2Seq(), not {model!r:.60}.")
    require_at_least(0, seed=seed)
    training = _with_pretraining(training, model, has_data=data is not None)
    people = None if data is None else recalls_of_people(read(data))
    roster = _roster(model, words)
    if len(roster.words) < training.length:
        raise ModelError(
            f"Lists of {training.length} need at least as many words, and the pool has "
            f"{len(roster.words)}. Give more words, or a smaller length."
        )
    network = model.replace(**AGENT_OPTIONS, vectors=model.vectors.only(roster.words))
    experiment = Experiment(network, training, roster, seed, people)
    if model.weights is None:
        return experiment
    start = Weights((average_subject(model),), model.weights.inverse, roster)
    return dataclasses.replace(
        experiment, start=start, start_could_repeat=model.allow_repeated_recalls
    )


def _with_pretraining(training: RewardTraining, model: Seq2Seq, has_data: bool) -> RewardTraining:
    """The training, with the pre-training that suits the model and data unless it names one."""
    if has_data:
        training = training.with_defaults(pretrain="people")
    elif model.weights is not None:
        # A network that was never able to repeat a word has not learned to avoid that.
        training = training.with_defaults(
            pretrain="none" if model.allow_repeated_recalls else "own"
        )

    if training.pretrain == "people" and not has_data:
        raise ReinstateError(
            "Pre-training on people needs their recalls. Give --data FILE (data= in Python)."
        )
    if training.pretrain != "people" and has_data:
        raise ReinstateError(
            f"The data are for pre-training on people, and pretrain is {training.pretrain!r}. "
            "Leave out the data, or the option that set pretrain (--pretrain or --literal)."
        )
    if training.pretrain == "own" and model.weights is None:
        raise ReinstateError(
            "Only a trained network has recalls of its own to pre-train on. Give one, as "
            "--start DIR (the fit's model in Python)."
        )
    return training


def _roster(model: Seq2Seq, words: WordsLike) -> Roster:
    """The agent, and the words that its lists are drawn from."""
    if model.weights is None or not model.needs_word_pool:
        return roster_of([AGENT], word_pool(words, model.vectors))
    if words is not None:
        raise ModelError(
            "A trained inverse embedding names only its own words, so lists are drawn from those. "
            "Leave out the word pool."
        )
    return Roster(subjects=(str(AGENT),), words=model.weights.roster.words)
