from typing import Any

import click

from bitvec.cli import options


@click.command()
@click.argument("store")
@options.reading
def info(store: str, **settings: Any) -> None:
    """Report a model's memory by part, and its work for a query.

    STORE is any saved model, or a file of patterns, which is indexed first.
    """
    from bitvec.cli.inputs import build_index, refuse_reading_options
    from bitvec.identify import Identifier
    from bitvec.readers.task import METADATA_KEY
    from bitvec.storage import is_model_file, load

    if is_model_file(store):
        refuse_reading_options(store, settings)
        model = load(store, threads=settings["threads"])
    else:
        model = build_index(store, settings)
    facts = {"model": type(model).__name__}
    if isinstance(model, Identifier):
        facts["read as"] = model.metadata.get(METADATA_KEY, {}).get("kind", model.kind)
        facts["stored patterns"] = f"{len(model):,}"
        facts["bits" if model.kind == "bits" else "positions"] = f"{model.n_positions:,}"
    for name, value in facts.items():
        click.echo(f"{name:<20}{value:>18}")
    if hasattr(model, "footprint"):
        click.echo("\nmemory by part, and work for a query")
        click.echo(model.footprint())
