from typing import Any

import click

from bitvec.cli import options


@click.command()
@click.argument("store")
@click.argument("file")
@options.reading
def add(store: str, file: str, **settings: Any) -> None:
    """Add the patterns of FILE to a saved index.

    Several of these may run at once on one STORE: they take turns, and nothing is lost.
    """
    from bitvec.cli.inputs import add_file, changing

    with changing(store, settings["threads"]) as index:
        add_file(index, file, settings)
