"""Masks choose which events count. A masked event has probability 1, and still moves the state."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from reinstate.errors import ModelError, suggest

Mask = Callable[[np.ndarray, np.ndarray], Any]
MaskLike = Mask | str | Sequence[Mask | str] | None


def exclude_first_recall(presented: np.ndarray, recalls: np.ndarray) -> np.ndarray:
    """Leave out each list's first event, which is its stop if nothing was recalled."""
    return np.arange(len(recalls)) != 0


def exclude_termination(presented: np.ndarray, recalls: np.ndarray) -> np.ndarray:
    """Leave out each list's stop."""
    return recalls != 0


MASKS: dict[str, Mask] = {"first-recall": exclude_first_recall, "termination": exclude_termination}


def resolve_masks(mask: MaskLike) -> tuple[Mask, ...]:
    """Functions, from none, one or several functions or names of built-in masks."""
    given: Sequence[Any] = mask if isinstance(mask, list | tuple) else [mask] * (mask is not None)
    for each in given:
        if not callable(each) and not (isinstance(each, str) and each in MASKS):
            raise ModelError(
                "A mask is a function of (presented, recalls), or the name of the events to "
                f"exclude, not {each!r}. {suggest(each, MASKS)}"
            )
    return tuple(MASKS[each] if isinstance(each, str) else each for each in given)


def mask_name(mask: Mask) -> str:
    """A built-in mask's name, or `custom:` and the function's."""
    names = {function: name for name, function in MASKS.items()}
    return names.get(mask) or f"custom:{getattr(mask, '__name__', type(mask).__name__)}"


def apply_mask(mask: Mask, presented: np.ndarray, recalls: np.ndarray) -> np.ndarray:
    """Which events of each list the mask keeps."""
    keep = np.empty(recalls.shape, dtype=bool)
    for row, (studied, recalled) in enumerate(zip(presented, recalls, strict=True)):
        kept = np.asarray(mask(studied.copy(), recalled.copy()))
        if kept.dtype != bool or kept.shape != recalled.shape:
            raise ModelError(
                f"The mask {mask_name(mask)} must give True or False for each of the "
                f"{len(recalled)} entries of recalls. It gave {kept.dtype} of shape {kept.shape}."
            )
        keep[row] = kept
    return keep
