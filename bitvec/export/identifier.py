"""An Identifier as constants for identify.c."""

from dataclasses import replace

import numpy as np

from bitvec.engine.threads import Progress
from bitvec.export import costs, planner
from bitvec.export.coding import Store, code_store
from bitvec.export.ids import id_constants
from bitvec.export.layouts import Layout, Lists, Scan, Table
from bitvec.export.report import ExportReport, Program, require_room, rounded
from bitvec.export.source import Constants
from bitvec.identify import Identifier
from bitvec.identify.alphabet import Alphabet
from bitvec.identify.arguments import distance_limit
from bitvec.identify.cells import Array
from bitvec.identify.grouping import group_similar
from bitvec.identify.patterns import Encoded
from bitvec.identify.snapshot import Snapshot

MOST_PATTERNS, MOST_CELLS = 2**23, 2**28
# With no budget, tables may take the flash this far past the least.
DEFAULT_FLASH_RATIO, DEFAULT_EXTRA_BYTES = 4, 1 << 16
# Of the RAM that frames leave; the rest is for the table's arrays.
QUERY_RAM_SHARE = 0.7
OVERLAP_BITS = 40


def identifier_program(
    index: Identifier,
    flash: int | None,
    ram: int,
    expected_distance: int | None,
    threads: int | None,
    progress: Progress | None,
) -> Program:
    snapshot = index._snapshot
    if expected_distance is None:
        expected_distance = index._expected_distance
    else:
        expected_distance = distance_limit("expected_distance", expected_distance, index.n_positions)
    check_size(snapshot)
    rows = snapshot.live_rows()
    ids, store = snapshot.ids_of(rows), code_store(snapshot.schema, snapshot.cells_of(rows))
    model = keep_words(store, ram)
    shared = store.constants | search_constants(model, index.min_overlap)
    in_order = shared | id_constants(rows, ids)
    least = flash_needed(Scan(), store, in_order)
    require_room("flash", flash, least)
    flash = flash or max(DEFAULT_FLASH_RATIO * least, least + DEFAULT_EXTRA_BYTES)

    order = similar_order(store, threads)
    grouped = replace(store, planes=store.planes[order])
    in_groups = shared | id_constants(rows[order], ids[order])
    trial = planner.Planner(store, grouped.planes, model, expected_distance)
    sized = [
        (plan, flash_needed(plan.layout, store, in_groups if isinstance(plan.layout, Table) else in_order))
        for plan in trial.plans(flash - least)
        if model.stack_bytes + plan.layout.stack_bytes(store) <= ram
    ]
    layout, instructions = planner.fastest([(plan, size) for plan, size in sized if size <= flash])
    store, constants = (grouped, in_groups) if isinstance(layout, Table) else (store, in_order)
    constants |= Constants(tables={"patterns": store.planes}) | layout.constants(store)
    report = ExportReport(
        layout.name,
        layout.describe(store),
        constants.n_bytes,
        costs.code_bytes(constants.switches, store.n_planes),
        model.stack_bytes + layout.stack_bytes(store),
        rounded(instructions.mean()),
        rounded(worst_instructions(layout, model)),
        (int(trial.distances.min()), int(trial.distances.max())),
        safe_radius(snapshot, threads, progress),
    )
    sizes: dict[str, int | str] = {
        "MODEL_PATTERNS": store.count,
        "MODEL_POSITIONS": store.n_positions,
        "MODEL_QUERY_LENGTH": store.n_positions if store.symbolic else -(-store.n_positions // 8),
    }
    if report.safe_radius is not None:
        sizes["MODEL_SAFE_RADIUS"] = report.safe_radius
    return Program("identify.c", Constants({}, sizes, {"model_symbol": store.symbol_type}), constants, report)


def check_size(snapshot: Snapshot) -> None:
    count, length = snapshot.n_live, snapshot.schema.n_positions
    if not count:
        raise ValueError("this index has no patterns to export")
    if count > MOST_PATTERNS or count * length > MOST_CELLS * (8 if snapshot.schema.kind == "bits" else 1):
        raise ValueError(
            f"{count:,} patterns of {length:,} positions are too many for C source: "
            "the limits are 2^23 patterns, and 2^28 symbols or 2^31 bits in all"
        )


def keep_words(store: Store, ram: int) -> costs.Costs:
    """As much of the query stays encoded as the RAM allows."""
    least = min(costs.Costs(store, n_words).stack_bytes for n_words in (1, store.n_words))
    require_room("RAM", ram, least)
    fitting = 1 + int(QUERY_RAM_SHARE * (ram - least)) // costs.query_word_bytes(store)
    whole = costs.Costs(store, store.n_words)
    return min(whole, costs.Costs(store, min(fitting, store.n_words)), key=lambda model: model.stack_bytes)


def search_constants(model: costs.Costs, min_overlap: float) -> Constants:
    store = model.store
    defines: dict[str, int | str] = {
        "N_WORDS": store.n_words,
        "N_PLANES": store.n_planes,
        # Spelt out, since compilers that optimise for size would keep a loop.
        "EACH_PLANE(STEP)": " ".join(f"STEP({plane})" for plane in range(store.n_planes)),
        "STORED_PLANES": store.planes.shape[2],
        "KEPT_WORDS": model.kept_words,
        "MOST_WAITING": costs.MOST_WAITING,
        # The engine's rule for the least overlap, in fixed point.
        "OVERLAP_BITS": OVERLAP_BITS,
        "OVERLAP": f"UINT64_C({int(min_overlap * 2**OVERLAP_BITS)})",
        "OVERLAP_ROUNDING": f"UINT64_C({int(0.9999999 * 2**OVERLAP_BITS)})",
    }
    switches = {"INCOMPLETE": store.incomplete, "SEVERAL_WORDS": store.n_words > 1, "LONG_QUERY": model.long_query}
    return Constants(switches, defines)


def flash_needed(layout: Layout, store: Store, constants: Constants) -> int:
    code = costs.code_bytes(constants.switches | layout.switches, store.n_planes) + costs.CODE_SLACK_BYTES
    return code + constants.n_bytes + store.planes.nbytes + layout.n_bytes(store)


def similar_order(store: Store, threads: int | None) -> Array:
    wide = np.zeros((store.count, -(-store.n_words // 2), store.planes.shape[2]), np.uint64)
    wide[:, : store.n_words // 2] = store.planes[:, 1::2].astype(np.uint64) << 32
    wide |= store.planes[:, ::2]
    planes = np.ascontiguousarray(wide[:, :, : store.n_planes])
    known = wide[:, :, -1] if store.incomplete else None
    return group_similar(Encoded(Alphabet(store.n_positions, store.n_planes), planes, known), threads)


def worst_instructions(layout: Layout, model: costs.Costs) -> float:
    """Every pattern ties, so that all are measured to the end and offered."""
    store, whole = model.store, np.array(model.store.n_words)
    if isinstance(layout, Table):
        n_columns, n_chunks = layout.n_columns(store), len(layout.chunks)
        summing = n_columns * (2 * costs.COLUMN + 2 * costs.SYNAPSE * n_chunks + 7 * n_columns + 32 * costs.GROUP)
        pattern = model.tie + model.pattern(whole, layout.group_size)
        return float(model.start + n_chunks * model.key + summing + store.count * pattern)
    scan = model.start + store.count * (model.tie + model.pattern(whole))
    if isinstance(layout, Lists):
        probing = layout.n_rings * model.key + costs.PROBE * len(layout.rings().tables["flips"])
        scan += len(layout.chunks) * probing + store.count * (costs.MEMBER + model.tie + model.pattern(whole))
    return float(scan)


def safe_radius(snapshot: Snapshot, threads: int | None, progress: Progress | None) -> int | None:
    """Under half the least distance between two ids. Each batch looks only for pairs nearer than any so far."""
    rows, n_positions = snapshot.live_rows(), snapshot.schema.n_positions
    least, start, length = 2 * n_positions + 1, 0, 16
    while least and start < len(rows):
        cells = snapshot.cells_of(rows[start : start + length])
        found = np.empty((3, len(cells.values), 2), np.int64)
        # Only a pair that lowers the radius matters.
        margin = min(n_positions + 1, max(1, least - 1 + least % 2))
        snapshot.nearest(cells, 0, 0.0, found, margin, threads, None)
        least = int(found[1, :, 1].min(initial=least, where=found[0, :, 1] >= 0))
        start, length = start + length, min(2 * length, max(16, 2**22 // n_positions))
        if progress is not None:
            progress(min(start, len(rows)), len(rows))
    return (least - 1) // 2 if least else None
