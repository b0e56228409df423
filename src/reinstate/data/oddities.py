"""Lists that are valid, and that their owner should still know of."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from reinstate.data.dataset import RecallData

# A length that fewer lists than this share have may be a list that was cut short.
RARE = 0.05
LEAST_INTRUSIONS = 3


def odd_lists(data: "RecallData") -> dict[str, np.ndarray]:
    """For each kind of oddity, which lists have it."""
    lengths, responses = data.list_lengths, np.count_nonzero(data.recalls, axis=1)
    intrusions = (data.recalls < 0).sum(axis=1)
    return {
        "with no recall": responses == 0,
        "with mostly intrusions": (intrusions >= LEAST_INTRUSIONS) & (2 * intrusions > responses),
        "of a rare length": np.bincount(lengths)[lengths] < RARE * len(data),
        "with a word studied twice": data.first_presentations.sum(axis=1) < lengths,
        "with a gap in output positions": data.recall_grid(data.event_column("position")).max(
            axis=1
        )
        > responses,
    }
