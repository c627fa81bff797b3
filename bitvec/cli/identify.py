from typing import Any

import click

from bitvec.cli import options

HEADER = ["query", "match", "distance", "compared", "status"]
STATUSES = ["unique", "ambiguous", "none"]


@click.command()
@click.argument("store")
@click.argument("queries")
@options.max_distance
@click.option(
    "--min-margin",
    type=options.COUNT,
    default=1,
    metavar="M",
    show_default=True,
    help="A match is ambiguous if another id is less than this much further away.",
)
@options.output
@options.min_overlap
@options.reading
def identify(
    store: str, queries: str, max_distance: int | None, min_margin: int, output: str | None, **settings: Any
) -> None:
    """Say which stored pattern each query is.

    STORE is a saved index or a file of patterns. QUERIES is a file, or - for standard input.
    The status is unique, ambiguous or none. Without --max-distance, some pattern is always the nearest.
    """
    import numpy as np

    from bitvec.cli.inputs import open_search
    from bitvec.cli.output import id_field, query_field, table_writer
    from bitvec_ext.cells import Cells

    with table_writer(output, HEADER) as write, open_search(store, queries, output, settings) as (index, batches):
        for batch in batches:
            found = index.identify(
                batch.patterns, max_distance=max_distance, min_margin=min_margin, threads=settings["threads"]
            )
            unmatched = found.rows < 0
            status = Cells.from_list(STATUSES).take((found.status == "ambiguous") + 2 * unmatched)
            compared = np.where(unmatched, -1, found.compared)
            write(query_field(batch), id_field(found.ids), found.distances, compared, status)
