"""bitvec demo"""

from time import perf_counter

import click


@click.command()
@click.option(
    "--patterns",
    "count",
    type=click.IntRange(1),
    default=200_000,
    show_default=True,
    help="Patterns to store.",
)
@click.option("--length", type=click.IntRange(1), default=128, show_default=True, help="Symbols in a pattern.")
@click.option(
    "--damage", type=click.FloatRange(0, 1), default=0.4, show_default=True, help="Share of symbols replaced."
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def demo(count: int, length: int, damage: float, seed: int) -> None:
    """Store random patterns, damage some, identify them, and print what was measured."""
    import numpy as np

    from bitvec import Identifier
    from bitvec.engine import isa
    from bitvec.engine.memory import format_bytes, require_memory

    n_queries, n_scanned = 2000, 20
    require_memory("this demo", (4 * count + 12 * n_queries) * length)
    rng = np.random.default_rng(seed)
    patterns = rng.integers(0, 256, (count, length), np.uint8)
    sources = rng.integers(count, size=n_queries)
    replaced = rng.random((n_queries, length)) < damage
    queries = patterns[sources] + replaced * rng.integers(1, 256, replaced.shape, np.uint8)

    began = perf_counter()
    index = Identifier(patterns)
    built = perf_counter()
    rows = index.identify(queries, threads=1).rows
    identified = perf_counter()
    scanned_rows = [np.count_nonzero(patterns != query, axis=1).argmin() for query in queries[:n_scanned]]
    ours, scan = (identified - built) / n_queries, (perf_counter() - identified) / n_scanned

    footprint = index.footprint()
    lines = {
        "stored": f"{count:,} patterns of {length:,} symbols (256 states), in {built - began:.2f} s",
        "damaged": f"{n_queries:,} of them, with {damage:.0%} of their symbols replaced",
        "accuracy": f"{(rows == sources).mean():.2%} traced to the original",
        "exactness": f"{(rows[:n_scanned] == scanned_rows).sum()} of {n_scanned} answers equal to a plain scan's",
        "speed": f"{ours * 1e6:,.1f} microseconds a query on one thread",
        "plain scan": f"{scan * 1e6:,.1f} microseconds a query in NumPy ({scan / ours:,.0f} times as long)",
        "memory": f"{format_bytes(footprint.total_bytes)}, of which tables {format_bytes(footprint.parts['tables'])}",
        "instruction set": isa.current(),
    }
    for name, text in lines.items():
        click.echo(f"{name:<17}{text}")
