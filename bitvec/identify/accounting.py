"""An index's memory and work, beside the perceptron's formulas."""

from collections import Counter

from bitvec.engine.footprint import Footprint
from bitvec.identify.snapshot import Snapshot


def account(snapshot: Snapshot) -> Footprint:
    """Operations are those of a query that counts every row, looks up each key once, or scans."""
    parts = Counter({"patterns": 0, "symbols": snapshot.schema.n_bytes, "ids": 0, "tables": 0})
    n_positions = snapshot.schema.n_positions
    formula_bytes = weight_bytes = operations = word_operations = 0
    for segment in snapshot.segments:
        parts.update(segment.parts())
        count = segment.patterns.count
        if table := segment.table:
            # One output of q states: N Q q bits, and N q additions.
            formula_bytes += n_positions * table.bits.shape[1] * table.n_groups // 8
            weight_bytes += table.bits.nbytes
            operations += n_positions * table.n_groups
            word_operations += n_positions * table.bits.shape[2]
        elif lists := segment.lists:
            # The same with a state for each pattern, of which the lists hold only the set bits.
            n_lists, n_keys = lists.plan.n_lists, lists.starts.shape[1] - 1
            formula_bytes += n_lists * n_keys * count // 8
            weight_bytes += lists.n_bytes
            operations += n_lists * count
            word_operations += n_lists * (2 + count // n_keys // 4)
        else:
            operations += n_positions * count
            word_operations += segment.patterns.blocks.size
    return Footprint(formula_bytes, weight_bytes, dict(parts), operations, word_operations)
