"""A data set in words: its size, and the lists that are valid but unusual."""

import numpy as np

from reinstate.data.columns import RecallColumns

# A list whose length is shared by less than this share of all lists may have been cut short.
RARE_LENGTH_SHARE = 0.05
# With fewer intrusions than this, a list is not said to have "mostly intrusions".
MIN_INTRUSIONS = 3
MAX_LISTS_NAMED = 4


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as `1 list` or `3,528 lists`."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def size_in_words(data: RecallColumns) -> str:
    """One line with the numbers of subjects, lists, items, responses and errors."""
    shortest = data.list_lengths.min()
    longest = data.list_lengths.max()
    length = f"{shortest}" if shortest == longest else f"{shortest} to {longest}"
    errors = data.error_counts()
    return (
        f"{counted(len(data.subjects), 'subject')}, "
        f"{counted(len(data), 'list')} of {length} items, "
        f"{counted(int(data.response_counts.sum()), 'response')} "
        f"({counted(errors['repeats'], 'repeat')}, {counted(errors['intrusions'], 'intrusion')})"
    )


def describe_unusual_lists(data: RecallColumns) -> list[str]:
    """A line for each way in which some lists are unusual, naming the first few of them."""
    lines = []
    for description, is_unusual in _unusual_lists(data).items():
        lists = np.flatnonzero(is_unusual)
        if len(lists) == 0:
            continue
        names = [data.describe_list(index) for index in lists[:MAX_LISTS_NAMED]]
        if len(lists) > MAX_LISTS_NAMED:
            names.append("...")
        lines.append(f"{counted(len(lists), 'list')} {description}: {'; '.join(names)}")
    return lines


def _unusual_lists(data: RecallColumns) -> dict[str, np.ndarray]:
    """For each way of being unusual, whether each list is."""
    lengths = data.list_lengths
    responses = data.response_counts
    intrusions = (data.recalls < 0).sum(axis=1)
    lists_of_same_length = np.bincount(lengths)[lengths]
    last_output_position = data.recall_grid(data.event_column("position")).max(axis=1)
    return {
        "with no recall": responses == 0,
        "with mostly intrusions": (intrusions >= MIN_INTRUSIONS) & (2 * intrusions > responses),
        "of a rare length": lists_of_same_length < RARE_LENGTH_SHARE * len(data),
        "with a word studied twice": data.first_presentations.sum(axis=1) < lengths,
        "with a gap in output positions": last_output_position > responses,
    }
