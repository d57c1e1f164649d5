"""Counts that hold only what is in use."""

from collections import Counter
from typing import TypeVar

T = TypeVar("T")


def count_down(counts: Counter[T], item: T) -> None:
    counts[item] -= 1
    if not counts[item]:
        del counts[item]
