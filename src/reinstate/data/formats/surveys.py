"""What survey programs add to a table: rows of question texts, and rows that are no data."""

import numpy as np
import pandas as pd

from reinstate.data.cells import map_distinct, text, word_key
from reinstate.data.description import counted
from reinstate.data.long_table import without_rows
from reinstate.data.options import Reading, how_to_give
from reinstate.errors import DataError, abridge

# These say who a respondent is, and have no place in converted data or reports.
IDENTIFYING = (
    "IPAddress",
    "RecipientLastName",
    "RecipientFirstName",
    "RecipientEmail",
    "ExternalReference",
    "LocationLatitude",
    "LocationLongitude",
)
USUAL_LABELS = {"Start Date", "End Date", "Recorded Date", "Response ID"}
# Each column's values, as text and as Qualtrics' numbers, that mark a row as no whole response.
NOT_WHOLE = {
    "Finished": {"false", "0"},
    "Status": {"survey preview", "survey test", "spam", "1", "2", "8"},
}


def question_texts(table: pd.DataFrame) -> dict[str, str]:
    """Each column's question, if the rows below the header are those of a Qualtrics export."""
    if not label_rows(table):
        return {}
    return {name: text(cell) for name, cell in table.iloc[0].items() if isinstance(name, str)}


def responses_only(table: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """A survey's table without its rows of labels. Any other table is returned as it is."""
    labels = label_rows(table)
    if not labels:
        return table
    table = table.iloc[labels:]
    identifying = [name for name in IDENTIFYING if name in table]
    if identifying:
        reading.note_once(f"Left out columns that identify people: {', '.join(identifying)}.")
        table = table.drop(columns=identifying)
    return _without_unfinished(table, source, reading)


def label_rows(table: pd.DataFrame) -> int:
    """How many rows below the header are labels: question texts, and in CSV their import ids."""
    top = table.iloc[:2].map(text)
    if len(top) == 2 and any(cell.startswith('{"ImportId"') for cell in top.iloc[1]):
        return 2
    if len(top) and not USUAL_LABELS.isdisjoint(top.iloc[0]):
        return 1
    return 0


def _without_unfinished(table: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The table without previews and unfinished responses, if the user allows that.

    Their blank answers would otherwise count as lists of which nothing was recalled.
    """
    faulty = np.zeros(len(table), dtype=bool)
    for name, values in NOT_WHOLE.items():
        if name in table:
            faulty |= map_distinct(table[name], word_key).isin(values).to_numpy()
    if not faulty.any():
        return table
    rows = abridge(table.index[faulty])
    if not reading.skip_faulty:
        raise DataError(
            f"{source}, row {rows}: this response is unfinished or a preview, so a blank answer "
            f"may not have been asked for. To leave such rows out, give "
            f"{how_to_give('skip_faulty=true')}. To keep them, delete the columns Finished "
            "and Status."
        )
    responses = counted(int(faulty.sum()), "response")
    reading.notes.append(f"Left out {responses} that are unfinished or previews: row {rows}.")
    return without_rows(table, faulty, source, reading)
