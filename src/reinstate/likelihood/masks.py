"""Masks choose which events count. A masked event has probability 1, and still moves the state."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from reinstate.errors import ModelError, suggest

Mask = Callable[[np.ndarray, np.ndarray], Any]
MaskLike = Mask | str | Sequence[Mask | str] | None


def exclude_first_recall(presented: np.ndarray, recalls: np.ndarray) -> np.ndarray:
    """True for every event but a list's first, which is its stop if nothing was recalled."""
    return np.arange(len(recalls)) != 0


def exclude_termination(presented: np.ndarray, recalls: np.ndarray) -> np.ndarray:
    """True for every event but a list's stop."""
    return recalls != 0


MASKS: dict[str, Mask] = {"first-recall": exclude_first_recall, "termination": exclude_termination}


def resolve_masks(mask: MaskLike) -> tuple[Mask, ...]:
    """The masks as functions. They may be given as none, one or several functions or names."""
    if mask is None:
        return ()
    given: Sequence[Any] = mask if isinstance(mask, list | tuple) else [mask]
    masks = []
    for each in given:
        if callable(each):
            masks.append(each)
        elif isinstance(each, str) and each in MASKS:
            masks.append(MASKS[each])
        else:
            raise ModelError(
                "A mask is a function of (presented, recalls), or the name of the events to "
                f"exclude, not {each!r}. {suggest(each, MASKS)}"
            )
    return tuple(masks)


def mask_name(mask: Mask) -> str:
    """A built-in mask's name, or `custom:` and the function's."""
    for name, function in MASKS.items():
        if mask is function:
            return name
    return f"custom:{getattr(mask, '__name__', type(mask).__name__)}"


def apply_mask(mask: Mask, presented: np.ndarray, recalls: np.ndarray) -> np.ndarray:
    """Shaped like `recalls`: whether the mask keeps each event."""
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
