from typing import Any

import click

from bitvec.cli import options
from bitvec.cli.progress import goes_to_screen, progress_bar


@click.command()
@click.argument("store")
@click.argument("queries", required=False)
@options.output
@options.reading
def distances(store: str, queries: str | None, output: str | None, **settings: Any) -> None:
    """Write the labelled matrix of distances.

    It has a column for each stored pattern, and a row for each query, or without QUERIES for each stored
    pattern. STORE is a saved index or a file of patterns.
    """
    import numpy as np

    from bitvec.cli.inputs import open_search, open_store, refuse_to_overwrite
    from bitvec.cli.output import PIECE_CELLS, id_field, id_texts, query_field, table_writer

    def slices(n_rows: int) -> list[slice]:
        step = max(1, PIECE_CELLS // max(len(index), 1))
        return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]

    threads = settings["threads"]
    if queries is None:
        refuse_to_overwrite(output, store)
        index = open_store(store, settings)
        ids = index.ids
        with (
            table_writer(output, ["id", *id_texts(ids)]) as write,
            progress_bar("measuring", goes_to_screen(output)) as progress,
        ):
            for rows in slices(len(index)):
                write(id_field(ids[rows]), index.distances(rows, threads=threads))
                progress(rows.stop, len(index))
        return
    with (
        open_search(store, queries, output, settings) as (index, batches),
        table_writer(output, ["query", *id_texts(index.ids)]) as write,
    ):
        for batch in batches:
            for rows in slices(len(batch)):
                names = query_field(batch, np.arange(rows.start, rows.stop))
                write(names, index.distances(batch.patterns[rows], threads=threads))
