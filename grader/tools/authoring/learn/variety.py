"""Chooses documents that differ from each other."""

import re
import zlib
from collections.abc import Sequence

_FEWEST_WORDS = 6
_SKETCH_BITS = 4096
_SKETCHED_CHARS = 4000  # more would set most bits of any sketch


def identity(text: str) -> str:
    """Gives one form to texts that differ only in white space or letter case."""
    return " ".join(text.casefold().split())


def most_different(texts: Sequence[str], count: int) -> list[int]:
    """Gives the positions of `count` texts, each the least like those chosen before it.

    It starts with the text of median length. A larger count extends the same choice.
    """
    if count >= len(texts):
        return list(range(len(texts)))
    sketches = [_sketch(text) for text in texts]
    chosen = [texts.index(sorted(texts, key=len)[len(texts) // 2])]
    # To the nearest text chosen. A stub such as "Thanks!" is unlike any, and yet comes last.
    likeness = {
        index: float(sketch.bit_count() < _FEWEST_WORDS) for index, sketch in enumerate(sketches)
    }
    while len(chosen) < count:
        del likeness[chosen[-1]]
        last = sketches[chosen[-1]]
        likeness = {
            index: max(was, _overlap(sketches[index], last)) for index, was in likeness.items()
        }
        chosen.append(min(likeness, key=likeness.__getitem__))
    return sorted(chosen)


def _sketch(text: str) -> int:
    """Sets one bit for each word. Figures are left out, so that filled-in forms look alike."""
    words = set(re.findall(r"[^\W\d]+", text[:_SKETCHED_CHARS].casefold()))
    return sum(1 << bit for bit in {zlib.crc32(word.encode()) % _SKETCH_BITS for word in words})


def _overlap(first: int, other: int) -> float:
    return (first & other).bit_count() / max(1, (first | other).bit_count())
