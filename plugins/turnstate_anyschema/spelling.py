"""Words as vectors of their letters, so that a misspelt word stays near the right one. Its word pieces do not."""

import functools
from collections.abc import Sequence

import numpy as np

SPELLING_WIDTH = 128

_LEAST_LETTERS = 4
"""Shorter words that differ in one letter are different words."""

_MOST_LETTERS = 24


def spellings(words: Sequence[str]) -> np.ndarray:
    """(words, SPELLING_WIDTH): each of length one, or zero for a word that is too short or too long."""
    return np.stack([_spelling(word if _LEAST_LETTERS <= len(word) <= _MOST_LETTERS else "") for word in words])


@functools.lru_cache(maxsize=4096)
def _spelling(word: str) -> np.ndarray:
    """Counts the pairs of letters that are at most two apart, in either order. The word's edges count as letters."""
    counts = np.zeros(SPELLING_WIDTH, dtype=np.float32)
    if not word:
        return counts
    letters = [ord(letter) for letter in f"<{word.lower()}>"]
    for gap in (1, 2):
        for pair in zip(letters, letters[gap:], strict=False):
            counts[(37 * min(pair) + 11 * max(pair) + pair[0] * pair[1]) % SPELLING_WIDTH] += 1
    return counts / np.linalg.norm(counts)
