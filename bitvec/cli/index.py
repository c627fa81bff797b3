import os
from contextlib import nullcontext
from typing import Any

import click

from bitvec.cli import options


@click.command()
@click.argument("file")
@click.option("-o", "--output", metavar="STORE", required=True, help="Where to save the index.")
@options.min_overlap
@click.option("--memory", metavar="SIZE", help="The most that the index may take, such as 2GB.")
@click.option("--expected-distance", type=options.COUNT, metavar="D", help="A hint for speed alone.")
@click.option("--as-text", is_flag=True, help="Keep numbers as text, so that `add` can bring any symbol.")
@options.reading
def index(file: str, output: str, **settings: Any) -> None:
    """Index the patterns of FILE and save the index."""
    from bitvec.cli.inputs import build_index, refuse_to_overwrite, tell_size
    from bitvec.storage import is_model_file, locked

    refuse_to_overwrite(output, file)
    if output == "-" or os.path.isdir(output):
        raise ValueError(f"an index is saved to a file, so -o needs a file's name, not {output!r}")
    if not os.path.isdir(os.path.dirname(output) or "."):
        raise ValueError(f"{output}: its folder does not exist")
    if os.path.isfile(output) and os.path.getsize(output) and not is_model_file(output):
        raise ValueError(f"{output} exists and is no saved index, so it is not replaced")
    built = build_index(file, settings)
    # An `add` that is under way would otherwise save the old index over this one.
    with locked(output) if is_model_file(output) else nullcontext():
        built.save(output)
    tell_size(output, built)
