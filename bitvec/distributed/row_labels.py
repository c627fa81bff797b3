"""Whether the pandas indexes of a frame's partitions are ids, or only count the rows."""

from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from bitvec.identify.labelling import holds_ids


class Labels(NamedTuple):
    """Of one partition that has rows."""

    counted: range | None
    """The labels, if one index would take them for a count."""
    span: range | None
    """From the first label to the last, if they are unnamed integers that rise, as a filtered count's do."""
    pieces: tuple[int, int, bool] | None = None
    """If they are unnamed integers that only step up by one or return to 0: the first, the last, and if any returns."""

    @classmethod
    def of(cls, index: Any) -> "Labels":
        counted = None if holds_ids(index, None) else range(index.start, index.stop, index.step)
        if index.dtype.kind != "i" or index.name is not None or index.hasnans:
            return cls(counted, None)
        numbers = index.to_numpy(np.int64)
        first, last = int(numbers[0]), int(numbers[-1])
        jumps = numbers[1:][np.diff(numbers) != 1]
        span = range(first, last + 1) if (numbers[1:] > numbers[:-1]).all() else None
        return cls(counted, span, None if jumps.any() else (first, last, bool(len(jumps))))


def is_one_range(parts: list[range]) -> bool:
    starts = [0, *accumulate(map(len, parts))]
    first, step = parts[0][0], (parts[-1][-1] - parts[0][0]) // max(1, starts[-1] - 1) or 1
    whole = range(first, first + step * starts[-1], step)
    return [whole[start:stop] for start, stop in pairwise(starts)] == parts


def start_again(labels: list[Labels]) -> bool:
    """Whether they look like several counts, each filtered in its partition or all cut into other partitions."""
    spans = [label.span for label in labels if label.span is not None]
    if len(spans) == len(labels) > 1 and all(a.start < b.stop and b.start < a.stop - 1 for a, b in pairwise(spans)):
        return True
    following, returned = 0, False
    for label in labels:
        if label.pieces is None or label.pieces[0] not in (0, following):
            return False
        first, last, returns = label.pieces
        following, returned = last + 1, returned or returns or first != following
    return returned


def misread(shards: list[list[Labels]]) -> bool:
    """Whether some shard took its labels for a count, though those of all the shards together are ids."""
    labels = list(chain.from_iterable(shards))
    counts = [label.counted for label in labels if label.counted]
    if len(counts) == len(labels) and (all(count == range(len(count)) for count in counts) or is_one_range(counts)):
        return False
    if start_again(labels):
        raise ValueError(
            "the frame's index starts again, so it may be ids or what is left of each file's count: "
            "give ids=frame.index, or call reset_index(drop=True) to have the rows numbered"
        )
    return any(all(label.counted for label in shard) for shard in shards)
