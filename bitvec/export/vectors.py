"""The constants of selftest.c: seeded queries, and the answers that the model gives to them in Python."""

from typing import Any

import numpy as np

from bitvec.encoding.labels import labels_of
from bitvec.engine.memory import narrowed
from bitvec.export.coding import column_symbols, missing_numbers
from bitvec.export.ids import expected_ids
from bitvec.export.report import Program
from bitvec.export.source import Constants, joined_texts, utf8
from bitvec.identify import Identifier
from bitvec.identify.cells import Array
from bitvec.identify.results import STATUSES
from bitvec.identify.schema import BitSchema, SequenceSchema
from bitvec.identify.symbol_schema import SymbolSchema
from bitvec.identify.symbols import TEXT
from bitvec.networks import VectorPerceptron

# By default the queries hold about this many symbols, so that the self-test fits on the chip with the model.
DEFAULT_SYMBOLS, FEWEST_VECTORS, MOST_VECTORS = 8192, 8, 128
DAMAGE = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1)
MARGINS = (1, 1, 1, 0, 2, 3, 8, 2**32 - 1)


def default_count(program: Program) -> int:
    length = int(program.interface.defines["MODEL_QUERY_LENGTH"])
    return min(max(DEFAULT_SYMBOLS // length, FEWEST_VECTORS), MOST_VECTORS)


def scattered(random: np.random.Generator, shape: tuple[int, ...], shares: tuple[float, ...]) -> Array:
    """A mask whose rows each have one of these densities."""
    return random.random(shape) < random.choice(shares, (shape[0], 1))


def unknown_cells(random: np.random.Generator, shape: tuple[int, ...]) -> tuple[Array, Constants]:
    """The first quarter of the queries are partial."""
    unknown, n_partial = scattered(random, shape, (0.05, 0.05, 0.3, 0.3, 0.7, 1)), -(-shape[0] // 4)
    unknown[n_partial:] = False
    tables = {"unknown": unknown[:n_partial].view(np.uint8)}
    return unknown, Constants({"PARTIAL": True}, {"N_PARTIAL": n_partial}, {}, tables)


def identifier_vectors(index: Identifier, program: Program, count: int) -> Constants:
    random, snapshot = np.random.default_rng(0), index._snapshot
    rows, places = np.unique(random.choice(snapshot.live_rows(), count), return_inverse=True)
    cells, schema = snapshot.cells_of(rows).take(places), snapshot.schema
    known = np.ones(cells.values.shape, bool) if cells.flags is None else cells.flags == 0
    if isinstance(schema, BitSchema):
        queries, constants = bit_queries(random, schema, cells.values)
    elif isinstance(schema, SequenceSchema):
        queries, constants = sequence_queries(random, schema, cells.values, known, program)
    else:
        assert isinstance(schema, SymbolSchema)
        queries, constants = symbol_queries(random, schema, cells.values, known, program)
    # Limits at, and on each side of, the distance of the answer.
    limits = np.maximum(0, index.identify(queries).distances + random.choice((-1, 0, 1, 2**32), count))
    limits, margins = np.minimum(limits, 2**32 - 1), random.choice(MARGINS, count)
    fields, ids = np.empty((4, count), np.int64), np.empty(count, index.ids[:0].dtype)
    for margin in set(margins.tolist()):
        chosen = margins == margin
        found = index.identify(queries[chosen], max_distance=limits[chosen], min_margin=margin)
        statuses = (found.status[:, None] == STATUSES).argmax(axis=1)
        fields[:, chosen], ids[chosen] = (found.rows, found.distances, found.compared, statuses), found.ids.data
    tables = {
        "max_distances": limits.astype(np.uint32),
        "min_margins": margins.astype(np.uint32),
        "rows": fields[0].astype(np.int32),
        "distances": fields[1].astype(np.int32),
        "compared": fields[2].astype(np.uint32),
        "statuses": fields[3].astype(np.uint8),
    }
    return constants | Constants({}, {"N_VECTORS": count}, {}, tables | expected_ids(ids))


def bit_queries(random: np.random.Generator, schema: BitSchema, stored: Array) -> tuple[Array, Constants]:
    flips = scattered(random, (len(stored), schema.n_positions), DAMAGE[:-1])
    queries = stored ^ np.packbits(flips, axis=1, bitorder="little")
    if schema.bitorder == "big":
        queries[:, -1] <<= -schema.n_positions % 8
    return queries, Constants(tables={"queries": queries})


def damaged(random: np.random.Generator, symbols: Array, oddities: Array) -> Array:
    """With some symbols from other rows, and a few of the oddities, which are [choice, position]."""
    symbols = np.where(scattered(random, symbols.shape, DAMAGE), random.permuted(symbols, axis=0), symbols)
    odd = oddities[random.integers(len(oddities), size=symbols.shape), np.arange(symbols.shape[1])]
    return np.where(scattered(random, symbols.shape, (0, 0, 0.03, 0.2)), odd, symbols)


def sequence_queries(
    random: np.random.Generator, schema: SequenceSchema, stored: Array, known: Array, program: Program
) -> tuple[Array, Constants]:
    markers = missing_numbers(schema)
    oddities = np.array([*markers, ord("!"), ord("N"), ord("~")])[:, None].repeat(schema.n_positions, axis=1)
    letters = damaged(random, np.where(known, stored, markers[0]) if markers else stored, oddities)
    narrow = program.interface.types["model_symbol"] == "char"
    constants = Constants(tables={"queries": letters.astype(np.uint8 if narrow else np.uint32)})
    if markers:
        unknown, partial = unknown_cells(random, letters.shape)
        letters, constants = np.where(unknown, markers[0], letters), constants | partial
    return np.array(["".join(map(chr, row)) for row in letters.tolist()], object), constants


def symbol_queries(
    random: np.random.Generator, schema: SymbolSchema, stored: Array, known: Array, program: Program
) -> tuple[Array, Constants]:
    textual = program.constants.switches.get("TEXTS", False)
    dtype = np.dtype(np.int64 if textual else program.interface.types["model_symbol"].removesuffix("_t"))
    bounds, vocabulary = np.iinfo(dtype), list(schema.coder.vocabulary)
    numbers = [n for n in (*missing_numbers(schema), 0, 1, 127) if bounds.min <= n <= bounds.max]
    texts: list[Any] = [*sorted(schema.coder.missing_texts), "", "0", "~\N{DEGREE SIGN}", None]
    symbols, oddities = np.empty(stored.shape, object), np.empty((16, schema.n_positions), object)
    for position, present in enumerate(known.T):
        choices = texts if schema.traits[position] & TEXT else numbers
        oddities[:, position] = [choices[i % len(choices)] for i in range(len(oddities))]
        symbols[present, position] = column_symbols(schema, position, stored[present, position], vocabulary)
    symbols = damaged(random, symbols, oddities)
    unknown, constants = unknown_cells(random, symbols.shape)
    absent = np.equal(symbols, np.array(None))
    if textual:
        spelt = [utf8(str(symbol)) for symbol in symbols.ravel()]
        place_of = {text: place for place, text in enumerate(dict.fromkeys(spelt))}
        joined, starts = joined_texts(list(place_of))
        entries = starts[[place_of[text] for text in spelt]].astype(np.int32)
        constants.tables |= {"texts": joined, "queries": np.where(absent.ravel(), -1, entries)}
    else:
        # C has no None among numbers: the mask stands for it, or else some number does.
        n_partial = len(constants.tables["unknown"])
        unknown[:n_partial] |= absent[:n_partial]
        symbols[absent] = numbers[0]
        constants.tables["queries"] = (symbols % 2**64).astype(np.uint64).astype(dtype)
    return np.where(unknown, np.array(None), symbols), constants


def perceptron_vectors(model: VectorPerceptron, count: int) -> Constants:
    """The patterns are not kept, so each query takes states that excite one column of every output."""
    random, design = np.random.default_rng(0), model.design_
    queries = np.empty((count, design.n_inputs), np.min_scalar_type(design.n_states - 1))
    for query in queries:
        columns = np.arange(design.n_outputs) * design.output_axes
        columns += random.integers(design.output_axes, size=design.n_outputs)
        excited = (model.table_[:, :, columns // 64] >> (columns % 64).astype(np.uint64) & 1).sum(axis=2)
        query[:] = (excited + random.random(excited.shape) * random.choice((1, 1, 2, 8))).argmax(axis=1)
    unknown, constants = unknown_cells(random, queries.shape)
    given = np.ma.MaskedArray(queries, unknown)
    rows = model.predict_rows(given)
    tables = {
        "queries": queries,
        "keys": model.predict_keys(given).astype(np.uint32),
        "rows": rows.astype(np.int32),
        "statuses": narrowed(rows >= 0),
    }
    return constants | Constants({}, {"N_VECTORS": count}, {}, tables | expected_ids(labels_of(rows, model.labels_)))
