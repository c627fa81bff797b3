"""Whether the pandas indexes of a frame's partitions are ids, or only count the rows."""

from itertools import chain, pairwise
from typing import Any, NamedTuple

from bitvec.identify.cells import is_pandas


class Labels(NamedTuple):
    """Of one partition that has rows."""

    counting: bool
    span: range | None
    """From the first label to the last, if they are unnamed integers that rise, as a filtered count's do."""

    @classmethod
    def of(cls, index: Any) -> "Labels":
        counting = is_pandas(index, "RangeIndex") and index.step == 1
        rising = index.dtype.kind == "i" and index.name is None and index.is_monotonic_increasing and index.is_unique
        return cls(counting, range(index[0], index[-1] + 1) if counting or rising else None)


def misread(shards: list[list[Labels]]) -> bool:
    """Whether some shard took its labels for a count, though those of all the shards together are ids."""
    labels = list(chain.from_iterable(shards))
    spans = [label.span for label in labels if label.span is not None]
    if all(label.counting for label in labels) and (
        all(span.start == 0 for span in spans) or all(a.stop == b.start for a, b in pairwise(spans))
    ):
        return False
    if len(spans) == len(labels) > 1 and all(a.start < b.stop and b.start < a.stop - 1 for a, b in pairwise(spans)):
        raise ValueError(
            "the frame's index starts again in each partition, so it may be ids or a filtered count: "
            "give ids=frame.index, or call reset_index(drop=True) to have the rows numbered"
        )
    return any(all(label.counting for label in shard) for shard in shards)
