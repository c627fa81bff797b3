from typing import Any

import click

from bitvec.cli import options
from bitvec.cli.progress import progress_bar


@click.command()
@click.argument("store")
@click.option("--radius", type=options.COUNT, metavar="R", required=True, help="Link patterns this close.")
@options.output
@options.min_overlap
@options.reading
def cluster(store: str, radius: int, output: str | None, **settings: Any) -> None:
    """Group the stored patterns by single linkage.

    STORE is a saved index or a file of patterns. Each pattern gets a line with its id and its cluster.
    """
    from bitvec.cli.inputs import open_store, refuse_to_overwrite
    from bitvec.cli.output import PIECE_CELLS, id_field, table_writer

    refuse_to_overwrite(output, store)
    with table_writer(output, ["id", "cluster"]) as write:
        index = open_store(store, settings)
        with progress_bar("clustering") as progress:
            labels = index.clusters(radius, threads=settings["threads"], progress=progress)
        ids = index.ids
        for start in range(0, len(index), PIECE_CELLS):
            write(id_field(ids[start : start + PIECE_CELLS]), labels[start : start + PIECE_CELLS])
