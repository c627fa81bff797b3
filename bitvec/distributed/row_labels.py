"""Whether the pandas indexes of a frame's partitions are ids, or only count the rows."""

from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

from bitvec.identify.labelling import holds_ids


class Labels(NamedTuple):
    """Of one partition that has rows."""

    counted: range | None
    """The labels, if one index would take them for a count."""
    span: range | None
    """From the first label to the last, if they are unnamed integers that rise, as a filtered count's do."""

    @classmethod
    def of(cls, index: Any) -> "Labels":
        counted = None if holds_ids(index, None) else range(index.start, index.stop, index.step)
        rising = index.dtype.kind == "i" and index.name is None and index.is_monotonic_increasing and index.is_unique
        return cls(counted, range(index[0], index[-1] + 1) if rising else None)


def is_one_range(parts: list[range]) -> bool:
    starts = [0, *accumulate(map(len, parts))]
    first, step = parts[0][0], (parts[-1][-1] - parts[0][0]) // max(1, starts[-1] - 1) or 1
    whole = range(first, first + step * starts[-1], step)
    return [whole[start:stop] for start, stop in pairwise(starts)] == parts


def misread(shards: list[list[Labels]]) -> bool:
    """Whether some shard took its labels for a count, though those of all the shards together are ids."""
    labels = list(chain.from_iterable(shards))
    counts = [label.counted for label in labels if label.counted]
    if len(counts) == len(labels) and (all(count == range(len(count)) for count in counts) or is_one_range(counts)):
        return False
    spans = [label.span for label in labels if label.span is not None]
    if len(spans) == len(labels) > 1 and all(a.start < b.stop and b.start < a.stop - 1 for a, b in pairwise(spans)):
        raise ValueError(
            "the frame's index starts again in each partition, so it may be ids or a filtered count: "
            "give ids=frame.index, or call reset_index(drop=True) to have the rows numbered"
        )
    return any(all(label.counted for label in shard) for shard in shards)
