"""Guessing the options that would read a table. A guess is only ever offered to the user."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import pandas as pd

from reinstate.data.advice import Options
from reinstate.data.cells import header_name, is_number, number, stored_text, text
from reinstate.data.formats import outcomes, surveys
from reinstate.data.formats.names import likely_columns
from reinstate.data.formats.tables import FILE, read_side_table
from reinstate.data.formats.word_columns import numbered_families
from reinstate.data.json_text import parse_json
from reinstate.data.long_table import COLUMNS
from reinstate.data.options import OUTCOME_OPTIONS, WORD_OPTIONS, Reading
from reinstate.errors import DataError

ROWS_SAMPLED = 2000
MOST_TEXT_COLUMNS = 60
MOST_TYPES = 30
# At least this share of a response column's words are among the studied ones.
LEAST_OVERLAP = 0.3
STUDY_TYPE = re.compile(r"(study|encod|pres|learn).*|word|stim|stimulus|s", re.IGNORECASE)
RECALL_TYPE = re.compile(r"(free.?)?(recall|retriev|test|respon).*|rec_word|rec|r", re.IGNORECASE)
KEY_FILE = re.compile(r".*(key|list|stim|word).*\.(csv|tsv|xlsx|txt)", re.IGNORECASE)
# Tags, the names in JSON objects, escaped line breaks and the names of keys.
MARKUP = re.compile(r'<[^<>]*>|"\w+" ?:|\\n|\{[A-Z]+\}')
SCORES = {*outcomes.YES, *outcomes.NO, "", "na"}
WORD = re.compile(r"[^\W\d_]+")


def guess_options(table: pd.DataFrame, path: Path | None, reading: Reading) -> Iterator[Options]:
    """Sets of options that may read a table, the likeliest first."""
    questions = surveys.question_texts(table)
    sample = table.iloc[surveys.label_rows(table) : ROWS_SAMPLED]
    sample = sample.drop(columns=FILE, errors="ignore").astype(object).map(stored_text)
    ids = _subject_and_session(sample, questions)
    types = _row_types(sample)
    lists = _list_choices(sample)

    shapes: list[Options] = []
    # A user who has said what shape the table has may only have left out a column or two.
    if reading.gives_any(WORD_OPTIONS):
        shapes.append(_without_ignore(types))
    elif reading.gives_any(OUTCOME_OPTIONS):
        shapes.append(_named("position", sample) | _named("item", sample))
    words = _words_by_name(sample.drop(columns=list(ids.values())))
    in_two_columns = list(_word_tables(sample, words, types))
    shapes += [*_event_tables(sample, types), *_outcome_tables(sample), *in_two_columns]
    if not in_two_columns:
        shapes += [*_one_column_tables(sample, types), *_code_tables(sample)]
        shapes += _keyed_tables(words, path)
    subject = ids.get("subject", "subject")
    if subject in sample and (sample[subject] == "").mean() > 0.5:
        ids["fill_down"] = "true"
    for choice in lists:
        for shape in shapes:
            yield ids | choice | dict(shape)


def _named(role: str, sample: pd.DataFrame) -> dict[str, str]:
    """The option that names the likeliest column for a role, unless it has its usual name."""
    if role in COLUMNS and role in sample:
        return {}
    likely = likely_columns(role, sample.columns)
    return {role: likely[0]} if likely else {}


def _subject_and_session(sample: pd.DataFrame, questions: dict[str, str]) -> dict[str, str]:
    """The options for the subject and the session."""
    ids = _named("subject", sample) | _named("session", sample)
    for name, question in questions.items():
        asks_for_id = re.search(
            r"(participant|subject|prolific) (number|id|code)", question.lower()
        )
        if asks_for_id and "subject" not in sample and sample[name].is_unique:
            ids["subject"] = name
    return ids


def _list_choices(sample: pd.DataFrame) -> list[dict[str, str]]:
    """Each way of telling lists apart. Of nested loops, the outer has the fewest runs of values."""
    if "list" in sample:
        return [{}]
    names = likely_columns("list", sample.columns)
    names.sort(key=lambda name: (sample[name] != sample[name].shift()).sum())
    varied = [name for name in names if sample[name][sample[name] != ""].nunique() > 1]
    return [*({"list": name} for name in varied[:2]), {}, *({"list": name} for name in names[:1])]


def _row_types(sample: pd.DataFrame) -> dict[str, str]:
    """The options for a column that tells study rows from recall rows, if there is one."""
    for name, column in sample.items():
        values = column.unique().tolist()
        if len(values) > MOST_TYPES:
            continue
        counts = column.value_counts()
        study = [value for value in counts.index if STUDY_TYPE.fullmatch(value)]
        recall = [value for value in counts.index if RECALL_TYPE.fullmatch(value)]
        if study and recall:
            types = {"trial_type": str(name), "study": study[0], "recall": recall[0]}
            others = [value for value in values if value and value not in (study[0], recall[0])]
            if others:
                types["ignore"] = ",".join(others)
            return {option: value for option, value in types.items() if option != value}
    return {}


def _without_ignore(types: dict[str, str]) -> dict[str, str]:
    """The options for the rows' types, for a reader that leaves out other types by itself."""
    return {option: value for option, value in types.items() if option != "ignore"}


def _has_row_types(sample: pd.DataFrame, types: dict[str, str]) -> bool:
    """Whether study rows and recall rows can be told apart, with these options or with none."""
    usual = "trial_type" in sample and {"study", "recall"} <= set(sample["trial_type"].str.lower())
    return usual or bool(types)


def _event_tables(sample: pd.DataFrame, types: dict[str, str]) -> Iterator[Options]:
    """Options for a table with a row an event."""
    if not _has_row_types(sample, types):
        return
    if "item_name" in sample and "position" not in sample:
        yield _without_ignore(types)
    item = _named("item", sample)
    position = _named("position", sample)
    if (item or "item" in sample) and (position or "position" in sample):
        yield types | position | item


def _one_column_tables(sample: pd.DataFrame, types: dict[str, str]) -> Iterator[Options]:
    """Options for a table with a row an event, and no positions."""
    words = "item" if "item" in sample else _named("item", sample).get("item")
    has_responses = likely_columns("recall_words", sample.columns.difference([words or ""]))
    if words and not has_responses and _has_row_types(sample, types):
        yield types | {"study_words": words, "recall_words": words}


def _outcome_tables(sample: pd.DataFrame) -> Iterator[Options]:
    """Options for a table with a row a studied word."""
    outcome = _named("output", sample) | _named("recalled", sample)
    if "recalled" in outcome and not set(sample[outcome["recalled"]].str.lower()) <= SCORES:
        del outcome["recalled"]
    if outcome:
        others = sample.drop(columns=list(outcome.values()))
        position = _named("position", others)
        yield position | _named("item", others.drop(columns=list(position.values()))) | outcome


def _words_by_name(sample: pd.DataFrame) -> dict[str, Counter[str]]:
    """The words in each column, or set of numbered ones, that has any."""
    columns = {str(name): [name] for name in sample.columns}
    for stem, family in numbered_families(sample.columns).items():
        # Qualtrics' Q1, Q2, ... are different questions.
        if len(family) > 1 and stem not in ("", "q") and stem not in map(header_name, sample):
            columns = {name: each for name, each in columns.items() if name not in family.values()}
            columns[stem] = list(family.values())
    words = {}
    for name, of_name in columns.items():
        content = " ".join(sample[of_name].to_numpy().ravel())
        counts = Counter(WORD.findall(MARKUP.sub(" ", content).lower()))
        if counts:
            words[name] = counts
    return dict(sorted(words.items(), key=lambda each: -len(each[1]))[:MOST_TEXT_COLUMNS])


def _overlap(responses: Counter[str], studied: Counter[str]) -> float:
    """The share of the responses' distinct words that were studied."""
    return len(responses.keys() & studied.keys()) / len(responses)


def _word_tables(
    sample: pd.DataFrame, words: dict[str, Counter[str]], types: dict[str, str]
) -> Iterator[Options]:
    """Options for two columns that share words. The studied ones are named so, or are more."""
    named_study = likely_columns("study_words", words)
    named_recall = likely_columns("recall_words", words)
    ranked = []
    for study, recall in permutations(words, 2):
        if _overlap(words[recall], words[study]) >= LEAST_OVERLAP:
            for_it = (study in named_study) + 2 * (recall in named_recall)
            against_it = 2 * (study in named_recall)
            has_more = words[study].total() > words[recall].total()
            shared = len(words[study].keys() & words[recall].keys())
            ranked.append((for_it - against_it, has_more, shared, study, recall))
    of_rows = _without_ignore(types)
    ranked.sort(reverse=True)
    # A row may have several lists, each with its own columns.
    study_of: dict[str, str] = {}
    for *_, study, recall in ranked:
        if recall in named_recall and study not in named_recall:
            study_of.setdefault(recall, study)
    if len(study_of) > 1 and "list" not in sample:
        recalls = sorted(study_of, key=lambda name: (len(name), name))
        studies = dict.fromkeys(study_of[name] for name in recalls)
        yield {"study_words": ",".join(studies), "recall_words": ",".join(recalls)}
    for *_, study, recall in ranked[:2]:
        if study in named_recall and recall not in named_recall:
            continue
        yield of_rows | {"study_words": study, "recall_words": _with_field(sample, recall)}


def _with_field(sample: pd.DataFrame, name: str) -> str:
    """The column's name, and if its cells are JSON objects with one field, that: `response.Q0`."""
    fields: set[str] = set()
    for cell in sample.get(name, []):
        if cell.startswith('{"') and cell.count("{") == 1:
            try:
                fields.update(parse_json(cell, name))
            except (json.JSONDecodeError, DataError):
                return name
    return f"{name}.{fields.pop()}" if len(fields) == 1 else name


def _keyed_tables(words: dict[str, Counter[str]], path: Path | None) -> Iterator[Options]:
    """Options for responses whose study lists are in another file, such as one beside them."""
    named = likely_columns("recall_words", words)
    beside = sorted(path.parent.iterdir()) if path else []
    key_files = [each for each in beside if KEY_FILE.fullmatch(each.name) and each != path]
    for key_file in key_files[:5]:
        try:
            key = read_side_table(key_file, COLUMNS, "", Reading()).head(ROWS_SAMPLED)
        except DataError:
            continue
        studied = Counter(WORD.findall(" ".join(map(text, key.to_numpy().ravel())).lower()))
        matching = [name for name in named if _overlap(words[name], studied) >= LEAST_OVERLAP]
        if matching:
            in_order = sorted(matching, key=lambda name: (len(name), name))
            yield {"recall_words": ",".join(in_order), "key": str(key_file)}
    for name in named[:1]:
        yield {"recall_words": name, "key": "FILE_OF_STUDY_LISTS"}


def _code_tables(sample: pd.DataFrame) -> Iterator[Options]:
    """Options for numbered columns of ids or serial positions."""
    families = {
        stem: list(family.values())
        for stem, family in numbered_families(sample.columns).items()
        if stem and len(family) > 1
    }
    for stem, family in families.items():
        cells = {cell.lower() for cell in sample[family].to_numpy().ravel()}
        if cells <= SCORES and len(cells) > 1:
            yield {"recalled": stem}
        elif stem in likely_columns("position", [stem]):
            yield {"output": stem}
    for recall in likely_columns("recall_words", families)[:1]:
        for study in likely_columns("study_words", families.keys() - {recall})[:1]:
            yield {"study_words": study, "recall_words": recall}
        codes = [
            number(cell) for cell in sample[families[recall]].to_numpy().ravel() if is_number(cell)
        ]
        if codes:
            yield {"recall_words": recall, "length": int(max(codes))}
