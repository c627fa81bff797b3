"""bitvec reproduce"""

from pathlib import Path

import click


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="Folder for the plots, the CSV files and results.md.",
)
@click.option("--quick", is_flag=True, help="Fewer queries and smaller networks, so noisier measurements.")
@click.option(
    "--mnist",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Folder of train-images-idx3-ubyte.gz. Without it, that experiment is left out.",
)
@click.option("--plots/--no-plots", default=True, help="Plots need the `plot` extra.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def reproduce(names: tuple[str, ...], output: Path, quick: bool, mnist: Path | None, plots: bool, seed: int) -> None:
    """Reproduce the dissertation's figures and tables.

    NAME is figure1 to figure7, figure10, figure12, table1, table2, saving, decorrelation, mnist or recall.
    By default all are run. results.md sets the published, predicted and measured values side by side.
    """
    from bitvec.reproduce import runner
    from bitvec.reproduce.result import Settings

    settings = Settings(quick, mnist, seed)
    runner.reproduce(
        output, names, settings, plots=plots, announce=lambda name: click.echo(f"running {name}", err=True)
    )
    click.echo(output / runner.PAGE)
