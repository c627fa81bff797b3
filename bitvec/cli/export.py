from typing import Any

import click

from bitvec.cli import options


@click.command()
@click.argument("store")
@click.option("-o", "--output", metavar="DIR", help="Write the files here. Without it, only report their cost.")
@click.option("--flash", metavar="BYTES", help="The budget, such as 512KiB.  [default: 4x the least, or 64KiB more]")
@click.option("--ram", metavar="BYTES", help="The budget for the stack, which is all the RAM.  [default: 2000]")
@click.option("--prefix", default="model", metavar="NAME", show_default=True, help="Begins every public name.")
@click.option("--expected-distance", type=options.COUNT, metavar="D", help="The distance to be fastest at.")
@options.min_overlap
@options.reading
def export(
    store: str,
    output: str | None,
    flash: str | None,
    ram: str | None,
    prefix: str,
    expected_distance: int | None,
    **settings: Any,
) -> None:
    """Write a model as C for a microcontroller.

    STORE is a saved index, a saved binarized perceptron, or a file of patterns. The files are model.h,
    model.c and selftest.c, whose main returns 0 if the C gives Python's answers.
    """
    from bitvec.cli.inputs import open_store, refuse_reading_options
    from bitvec.cli.progress import progress_bar
    from bitvec.export.exporter import DEFAULT_RAM, export_c
    from bitvec.storage import is_model_file, load

    any_model = is_model_file(store) and settings["min_overlap"] is None
    if any_model:
        refuse_reading_options(store, settings)
    model = load(store, threads=settings["threads"]) if any_model else open_store(store, settings)
    with progress_bar("exporting") as progress:
        report = export_c(
            model,
            output,
            flash=flash,
            ram=DEFAULT_RAM if ram is None else ram,
            prefix=prefix,
            expected_distance=expected_distance,
            threads=settings["threads"],
            progress=progress,
        )
    click.echo(report)
