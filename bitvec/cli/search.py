from typing import Any

import click

from bitvec.cli import options

HEADER = ["query", "match", "distance", "compared"]


@click.command()
@click.argument("store")
@click.argument("queries")
@click.option("-k", type=options.POSITIVE, metavar="K", help="The K nearest patterns of each query.")
@click.option("--radius", type=options.COUNT, metavar="R", help="Every pattern at distance R or less.")
@options.max_distance
@options.output
@options.min_overlap
@options.reading
def search(
    store: str,
    queries: str,
    k: int | None,
    radius: int | None,
    max_distance: int | None,
    output: str | None,
    **settings: Any,
) -> None:
    """List the stored patterns near each query, nearest first.

    STORE is a saved index or a file of patterns. QUERIES is a file, or - for standard input.
    Give -k or --radius. A query that has no match has no line.
    """
    if (k is None) == (radius is None):
        raise ValueError("give either -k or --radius (-k may have a --max-distance)")
    if radius is not None and max_distance is not None:
        raise ValueError("--max-distance goes with -k; --radius is a limit already")

    from bitvec.cli.inputs import open_search
    from bitvec.cli.output import PIECE_CELLS, id_field, query_field, table_writer

    with table_writer(output, HEADER) as write, open_search(store, queries, output, settings) as (index, batches):
        threads, most = settings["threads"], max(1, min(k or len(index), len(index)))
        # How many matches a radius gives is learnt on the way, starting from the worst case.
        step = max(1, PIECE_CELLS // most)
        for batch in batches:
            start = 0
            while len(patterns := batch.patterns[start : start + step]):
                if radius is None:
                    found: Any = index.search(patterns, most, max_distance=max_distance, threads=threads)
                else:
                    found = index.within(patterns, radius, threads=threads)
                    step = max(1, min(8 * step, PIECE_CELLS * len(patterns) // max(len(found), len(patterns))))
                kept = found.rows >= 0
                names = query_field(batch, start + found.query_rows[kept])
                write(names, id_field(found.ids[kept]), found.distances[kept], found.compared[kept])
                start += len(patterns)
