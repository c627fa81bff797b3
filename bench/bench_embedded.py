"""Exported C on an emulated Cortex-M3: instructions against plain scans, and stated sizes against the linker's."""

from pathlib import Path

import numpy as np
import pytest

from bench.timing import format_ratio
from bench.workloads import mnist
from bitvec import Identifier, VectorPerceptron, export_c
from bitvec.export.coding import padded_words
from bitvec.export.source import Constants, c_type
from tests.export import stores, toolchain

N_QUERIES = 100


def count_instructions(folder, work):
    """Instructions a query of the exported model, and of the fastest plain code, which gave the same answers."""
    work.defines = {"N_QUERIES": len(work.tables["queries"]), "BITS": 0, "PERCEPTRON": 0} | work.defines
    (folder / "work.h").write_text("\n".join(work.lines()) + "\n")
    done = toolchain.on_board(folder, Path(__file__).with_name("embedded_counter.c"))
    lines = [line.split() for line in done.stderr.splitlines() if not line.startswith("qemu")]
    counts = {name: int(count) for name, count, _ in lines}
    assert counts.pop("million") == pytest.approx(1e6, abs=200)
    assert len({checksum for _, _, checksum in lines[1:]}) == 1
    return counts.pop("exported"), min(counts.items(), key=lambda item: item[1])


@pytest.fixture
def compare(tmp_path, report):
    def run(name, model, work, **options):
        stated = export_c(model, tmp_path, **options)
        assert toolchain.on_host(tmp_path).returncode == toolchain.on_board(tmp_path).returncode == 0
        ours, (peer, theirs) = count_instructions(tmp_path, work)
        flash, _ = toolchain.linked_sizes(tmp_path)
        facts = f"{ours:,} instructions, stated {stated.operations:,} at {stated.planned_distances}; {stated.layout}; "
        facts += f"flash {flash:,}, stated {stated.flash_bytes:,}; "
        facts += f"stack {toolchain.deepest_stack(tmp_path):,}, stated {stated.stack_bytes:,}"
        report(name, facts, peer.replace("_", " "), f"{theirs:,}", format_ratio(theirs / ours))

    return run


def plain_work(patterns, queries, limit, bits=False):
    plain = [padded_words(rows) if bits else rows for rows in (patterns, queries)]
    defines = {"BITS": int(bits), "WIDTH": plain[0].shape[1], "LIMIT": "UINT32_MAX" if limit is None else limit}
    tables = {"queries": queries, "plain_patterns": plain[0], "plain_queries": plain[1]}
    return Constants({}, defines, {"Cell": c_type(plain[0].dtype)}, tables)


def changed(rng, patterns, n_changes, n_symbols, n_queries=N_QUERIES):
    """Stored patterns with exactly n_changes wrong symbols."""
    queries = patterns[rng.integers(len(patterns), size=n_queries)]
    wrong = rng.random(queries.shape).argsort(axis=1) < n_changes
    return ((queries + wrong * rng.integers(1, n_symbols, queries.shape)) % n_symbols).astype(patterns.dtype)


@pytest.mark.parametrize(
    "count, length, n_symbols, n_changes, limit, flash",
    [
        (2000, 64, 64, 26, None, 512_000),
        (2000, 64, 64, 26, 26, 512_000),
        (2000, 64, 64, 26, 26, 128_000),
        (2000, 64, 64, 26, 26, 100_000),
        (2000, 64, 64, 64, 26, 512_000),
        (100, 24, 10, 4, 6, None),
        (5000, 100, 4, 15, 20, None),
        (50_000, 16, 4, 1, 1, None),
        (200, 3000, 200, 300, 600, None),
    ],
)
def test_embedded_symbols(compare, count, length, n_symbols, n_changes, limit, flash):
    rng = np.random.default_rng(7)
    patterns = rng.integers(0, n_symbols, (count, length), np.uint8)
    work = plain_work(patterns, changed(rng, patterns, n_changes, n_symbols), limit)
    name = f"{count:,} x {length:,}, Q={n_symbols}, {n_changes} wrong, limit {limit}, budget {flash}"
    compare(name, Identifier(patterns), work, flash=flash)


@pytest.mark.parametrize(
    "count, n_bits, n_changes, limit, flash, planned",
    [
        (48_714, 52, 3, None, 1_000_000, None),
        (48_714, 52, 3, 3, 1_000_000, 3),
        (48_714, 52, 26, 3, 1_000_000, 3),
        (48_714, 52, 3, 3, 512_000, 3),
        (587, 36, 3, 3, None, None),
        (5000, 256, 20, 31, None, None),
    ],
)
def test_embedded_bits(compare, count, n_bits, n_changes, limit, flash, planned):
    rng = np.random.default_rng(7)
    bits = rng.integers(0, 2, (count, n_bits), np.uint8)
    packed, queries = np.packbits(bits, axis=1), np.packbits(changed(rng, bits, n_changes, 2), axis=1)
    name = f"{count:,} x {n_bits} bits, {n_changes} flipped, limit {limit}, budget {flash}, planned {planned}"
    index, work = Identifier.from_bits(packed, n_bits=n_bits), plain_work(packed, queries, limit, bits=True)
    compare(name, index, work, flash=flash, expected_distance=planned)


def test_embedded_mnist(compare, data):
    patterns = mnist(data, "t10k")[:1000]
    work = plain_work(patterns, changed(np.random.default_rng(7), patterns, 78, 256), None)
    compare("MNIST 1,000 x 784, 78 wrong, limit None, budget 1000000", Identifier(patterns), work, flash="1MB")


def test_embedded_perceptron(compare):
    rng = np.random.default_rng(7)
    patterns = rng.integers(0, 64, (2000, 64), np.uint8)
    model = VectorPerceptron(64, distortion=0.4).fit(patterns)
    defines = {"PERCEPTRON": 1, "WIDTH": model.design_.n_columns}
    tables = {"queries": changed(rng, patterns, 26, 64), "weights": model.weights().view(np.uint8)}
    compare("perceptron, 2,000 x 64, Q=64, 26 wrong", model, Constants({}, defines, {}, tables))


def test_embedded_code_size(tmp_path, report):
    """Small models, whose code is a large part of their flash."""
    errors, shares = [], []
    for name, make in (stores.INDEXES | stores.PERCEPTRONS).items():
        model = make(np.random.default_rng(7))
        for layout in ("scan", "table", "lists") if name in stores.INDEXES else ("perceptron",):
            with stores.forced(layout):
                stated = export_c(model, tmp_path).flash_bytes
            flash, _ = toolchain.linked_sizes(tmp_path)
            errors.append(stated - flash)
            shares.append(abs(stated / flash - 1))
    facts = f"stated flash is off by {min(errors)} to {max(errors)} bytes, and by {max(shares):.1%} at most"
    report(f"{len(errors)} small exports", facts)
