"""Tables with a row for each studied word, which says when or whether it was recalled."""

import numpy as np
import pandas as pd

from reinstate.data.advice import NotUnderstoodError
from reinstate.data.cells import header_name, label_key, map_distinct, numbers, text
from reinstate.data.columns import LIST_KEYS, ORDER_UNKNOWN, UNIDENTIFIED
from reinstate.data.description import counted
from reinstate.data.formats.ids import (
    count_in_list,
    group_numbers,
    with_subjects,
    without_lists,
)
from reinstate.data.formats.names import likely_columns
from reinstate.data.formats.word_columns import NO_ANSWER, numbered_families
from reinstate.data.long_table import MAX_RESPONSES, require_few_rows, without_ignored
from reinstate.data.options import Reading, code_key, how_to_give
from reinstate.errors import DataError, abridge, suggest

YES = {"1", "true", "yes", "y", "t", "x", "recalled", "remembered", "correct", "hit"}
NO = {"0", "false", "no", "n", "f", "not recalled", "forgotten", "incorrect", "miss"}


def from_outcomes(table: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The long table of a table with the column `output=`, the column `recalled=`, or both."""
    table = with_subjects(without_ignored(table, source, reading), source, reading)
    table = _with_a_row_a_word(table, reading)
    table = _with_positions_and_items(table, source, reading)
    named = {}
    if reading.output is not None:
        named["output"] = _column(table, reading.output, source)
    if reading.recalled is not None:
        named["recalled"] = _column(table, reading.recalled, source)

    if "output" in named:
        table = _without_contradictions(table, named, source, reading)
        output = _output_positions(table, named, source, reading)
    else:
        recalled = _recalled(table[named["recalled"]], source)
        others = table.drop(columns=[named["recalled"], "position", "item"])
        _refuse_unnamed(others, "output", _counting_columns(others, recalled), source)
        table = table.assign(**{ORDER_UNKNOWN: True})
        output = _places_in_study_order(table, recalled)
        reading.notes.append(
            "The order of recall and any errors are unknown, so what needs them is refused."
        )

    rows = table.drop(columns=list(named.values())).rename(
        columns={"trial_type": "original_trial_type"}
    )
    # A row with no serial position is an intrusion or a repeat.
    is_error = (map_distinct(rows["position"], _is_blank, bool) & (output > 0)).to_numpy()
    study_rows = rows[~is_error].assign(trial_type="study")
    recall_rows = rows[output > 0].assign(trial_type="recall", position=output[output > 0])
    recall_rows["item"] = map_distinct(recall_rows["item"], lambda cell: text(cell) or UNIDENTIFIED)
    # A word that was studied twice has two rows for its one recall.
    recall_rows = recall_rows[~_ids_and(recall_rows, "position", "item").duplicated().to_numpy()]
    parts = [study_rows, recall_rows, _unrecorded_errors(recall_rows, source, reading)]
    return pd.concat(
        [part.astype({"position": object, "item": object}) for part in parts if len(part)]
    )


def _column(table: pd.DataFrame, name: str, source: str) -> str:
    """The table's spelling of a column's name."""
    for column in table.columns:
        if header_name(column) == header_name(name):
            return column
    raise DataError(f"{source} has no column {name!r}. {suggest(name, table.columns)}")


def _is_blank(cell: object) -> bool:
    """Whether a cell is empty, or has a mark for a missing value."""
    return text(cell) in NO_ANSWER or text(cell) in ("", "-", ".")


def _ids_and(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    """Each row's list as a number, and these columns in their standard spellings."""
    columns = {name: map_distinct(table[name], code_key).to_numpy() for name in names}
    return pd.DataFrame({"list": group_numbers(table), **columns})


def _with_positions_and_items(table: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The table with a serial position and an item on each row. One of them is enough."""
    if "position" not in table and "item" not in table:
        raise NotUnderstoodError(
            f"{source} needs each row's word or serial position, and has the columns "
            f"{abridge(table.columns, 30)}. Name them with {how_to_give('item=COLUMN')} and "
            "position=COLUMN."
        )
    if "list" not in table:
        reading.notes.append("No column names the list, so each subject has one.")
        table = table.assign(list=1)
    if "position" not in table:
        outcomes = [header_name(name or "") for name in (reading.output, reading.recalled)]
        others = table[[name for name in table.columns if header_name(name) not in outcomes]]
        counting = _counting_columns(others, np.ones(len(table), dtype=bool))
        _refuse_unnamed(others, "position", counting, source)
        reading.notes.append("No column has the serial position, so rows are in study order.")
        table = table.assign(position=table.groupby(group_numbers(table)).cumcount() + 1)
    position = numbers(table["position"])
    if (position.groupby(group_numbers(table)).min() == 0).all():
        reading.notes.append("Serial positions count from 0, so 1 was added to them.")
        table = table.assign(position=position + 1)
    if "item" not in table:
        table = table.assign(item=map_distinct(table["position"], label_key))
    return table


def _with_a_row_a_word(table: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The table with a row a word, if it has a row a list and columns such as SP1, SP2, ..."""
    families = numbered_families(table.columns)
    columns = {header_name(name) for name in table.columns}
    stems = [header_name(name) for name in (reading.output, reading.recalled) if name is not None]
    if any(stem in columns or stem not in families for stem in stems):
        return table
    if "list" not in table:
        reading.notes.append("No column names the list, so each subject's are numbered in order.")
        table = table.assign(list=table.groupby(group_numbers(table)).cumcount() + 1)
    length = len(families[stems[0]])
    require_few_rows(len(table) * length, "The table")
    of_words = {stem: list(each.values()) for stem, each in families.items() if len(each) == length}
    others = table.drop(columns=[name for family in of_words.values() for name in family])
    words = others.iloc[np.arange(len(table)).repeat(length)]
    words = words.assign(position=np.tile(np.arange(1, length + 1), len(table)))
    for stem, family in of_words.items():
        words["item" if stem == "word" else stem] = table[family].to_numpy().ravel()
    return words


def _counting_columns(table: pd.DataFrame, rows: np.ndarray) -> list[str]:
    """The columns that number just these rows in each list, in another order than the file's."""
    lists = group_numbers(table)[rows]
    found = []
    for name in table.columns.difference(list(LIST_KEYS), sort=False):
        values = numbers(table[name]).to_numpy()
        inside = pd.Series(values[rows])
        is_whole = (inside == inside.round()).all() and not (values[~rows] > 0).any()
        if is_whole and not pd.DataFrame({"list": lists, "value": inside}).duplicated().any():
            is_small = inside.groupby(lists).min().le(1).mean() > 0.5
            if is_small and (inside.groupby(lists).diff() < 0).any():
                found.append(name)
    return found


def _refuse_unnamed(table: pd.DataFrame, role: str, counting: list[str], source: str) -> None:
    """Refuse to go without `position` or `output` if a column's name or numbers suggest it."""
    likely = likely_columns(role, table.columns) or counting
    if likely:
        meaning = "serial" if role == "position" else "output"
        raise NotUnderstoodError(
            f"{source}: the column {likely[0]!r} may hold the {meaning} position.",
            [{role: likely[0]}],
            remedy=f"If so, give {how_to_give(f'{role}={likely[0]}')}. If not, remove it.",
        )


def _recalled(cells: pd.Series, source: str) -> np.ndarray:
    """Whether each row's word was recalled. A blank means no only if no cell says 0 or no."""
    keys = map_distinct(cells, lambda cell: "" if _is_blank(cell) else code_key(cell))
    allowed = YES | NO
    if not keys.isin(NO).any():
        allowed = YES | {""}
    unclear = ~keys.isin(allowed).to_numpy()
    if unclear.any():
        row = int(unclear.argmax())
        raise DataError(
            f"{source}, row {cells.index[row]}: {cells.name} is {text(cells.iloc[row])!r}. Write 1 "
            "or 0, true or false, or yes or no. If the column has output positions, name it with "
            f"{how_to_give(f'output={cells.name}')}."
        )
    return keys.isin(YES).to_numpy()


def _places_in_study_order(table: pd.DataFrame, recalled: np.ndarray) -> np.ndarray:
    """Output positions that put each list's recalled words in study order, and 0 for the rest."""
    words = _ids_and(table, "item")
    is_first_recall = recalled & ~words.assign(recalled=recalled).duplicated().to_numpy()
    position = pd.Series(numbers(table["position"]).to_numpy()).fillna(np.inf)
    places = position.where(is_first_recall).groupby(words["list"]).rank(method="first")
    return places.fillna(0).to_numpy(dtype=int)


def _output_numbers(cells: pd.Series, source: str) -> np.ndarray:
    """A column of output positions as numbers, with NaN where it is blank or negative."""
    values = numbers(cells).to_numpy()
    is_blank = map_distinct(cells, _is_blank, bool).to_numpy()
    bad = ~is_blank & ~((values == values.round()) & (values <= MAX_RESPONSES))
    if bad.any():
        row = int(bad.argmax())
        raise DataError(
            f"{source}, row {cells.index[row]}: {cells.name} is {text(cells.iloc[row])!r}. Give a "
            f"whole number up to {MAX_RESPONSES:,}, or leave it blank if the word was not recalled."
        )
    return np.where(is_blank | (values < 0), np.nan, values)


def _counts_from_zero(table: pd.DataFrame, named: dict[str, str], source: str) -> bool:
    """Whether an output position of 0 is the first. Otherwise it marks a word not recalled."""
    output = _output_numbers(table[named["output"]], source)
    zeros = output == 0
    if not zeros.any():
        return False
    if "recalled" in named:
        return bool((zeros & _recalled(table[named["recalled"]], source)).any())
    # Where blanks mark the words that were not recalled, a list has at most one 0.
    if count_in_list(zeros, group_numbers(table)).max() > 1:
        return False
    if np.isnan(output).any():
        return True
    raise DataError(
        f"{source}: a 0 in {named['output']} may be the first output, or a word that was not "
        "recalled. Count outputs from 1, and leave the other words blank."
    )


def _without_contradictions(
    table: pd.DataFrame, named: dict[str, str], source: str, reading: Reading
) -> pd.DataFrame:
    """The table without lists in which the two columns disagree, if the user allows that."""
    if "recalled" not in named:
        return table
    first = 0 if _counts_from_zero(table, named, source) else 1
    has_output = _output_numbers(table[named["output"]], source) >= first
    is_studied = ~map_distinct(table["position"], _is_blank, bool).to_numpy()
    disagree = np.zeros(len(table), dtype=bool)
    recalled = _recalled(table[named["recalled"]][is_studied], source)
    disagree[is_studied] = has_output[is_studied] != recalled
    problem = f"{named['output']} and {named['recalled']} disagree. Correct one of them."
    return without_lists(table, disagree, problem, source, reading)


def _output_positions(
    table: pd.DataFrame, named: dict[str, str], source: str, reading: Reading
) -> np.ndarray:
    """Each row's output position from 1, or 0 if its word was not recalled."""
    output = _output_numbers(table[named["output"]], source)
    ones_in_list = count_in_list(output == 1, group_numbers(table))
    if np.nanmax(output, initial=0) == 1 and ones_in_list.max() > 1:
        raise NotUnderstoodError(
            f"{source}: {named['output']} says whether each word was recalled, and not when. Name "
            f"it with {how_to_give('recalled=COLUMN')}.",
            [{"output": None, "recalled": named["output"]}],
        )
    if _counts_from_zero(table, named, source):
        reading.notes.append(f"{named['output']} was taken to count from 0.")
        output = output + 1
    return np.nan_to_num(output).astype(int)


def _unrecorded_errors(recall_rows: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """A recall row for each output position that no word has, since an error was made there."""
    if recall_rows.empty:
        return recall_rows
    lists = group_numbers(recall_rows)
    position = recall_rows["position"].to_numpy()
    order = np.lexsort((position, lists))
    starts_list = np.diff(lists[order], prepend=-1) != 0
    previous = np.where(starts_list, 0, np.roll(position[order], 1))
    gaps = (position[order] - previous - 1).clip(min=0)
    require_few_rows(int(gaps.sum()), source)
    if gaps.any():
        reading.notes.append(
            f"{counted(int(gaps.sum()), 'gap')} in the output positions were taken as errors, and "
            "count as intrusions with no word. No transition runs across them."
        )
    errors = recall_rows.iloc[order.repeat(gaps)].filter(LIST_KEYS)
    steps_into_gap = np.arange(gaps.sum()) - (gaps.cumsum() - gaps).repeat(gaps) + 1
    missing = previous.repeat(gaps) + steps_into_gap
    return errors.assign(trial_type="recall", position=missing, item=UNIDENTIFIED)
