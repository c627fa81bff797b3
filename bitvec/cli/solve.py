"""bitvec solve"""

from contextlib import nullcontext
from pathlib import Path

import click

from bitvec.cli.progress import progress_bar

KINDS = {"ising": "ising", "qubo": "qubo", "max-cut": "max_cut"}
FORMATS = ("gset", "biqmac", "orlib", "qbsolv", "coo")
OUTPUT = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--time", "time_limit", type=float, metavar="SECONDS", help="Search for this long.")
@click.option("--sweeps", type=int, help="Cool once, over this many sweeps. With --seed the result repeats.")
@click.option("--target", type=float, help="Stop at an objective this good. Exit status 1 if it is not reached.")
@click.option("--seed", type=int, help="Seed of the random numbers.")
@click.option(
    "--as",
    "readings",
    type=click.Choice([*KINDS, *FORMATS]),
    multiple=True,
    help="What the entries mean, or the file's format; give it twice for both. By default told from the file.",
)
@click.option("--maximize/--minimize", default=None, help="Overrule the sense of the format.")
@click.option("--number", type=int, help="Which problem of an OR-Library file, from 1.")
@click.option("-o", "--output", type=OUTPUT, help="Write the state here: a variable and its value on each line.")
@click.option("--plot", type=OUTPUT, help="Draw the best objective against time into this image.")
@click.option("--threads", type=int, help="By default, all CPUs.")
@click.option("-q", "--quiet", is_flag=True, help="Print only the objective.")
def solve(
    file: Path,
    time_limit: float | None,
    sweeps: int | None,
    target: float | None,
    seed: int | None,
    readings: tuple[str, ...],
    maximize: bool | None,
    number: int | None,
    output: Path | None,
    plot: Path | None,
    threads: int | None,
    quiet: bool,
) -> None:
    """Anneal an Ising, QUBO or Max-Cut problem and print the best objective.

    FILE is in Gset/rudy, Biq Mac, OR-Library, qbsolv or COO format, and may be compressed.
    Ctrl-C stops the search and gives the best so far.
    """
    from bitvec.engine.checks import import_extra
    from bitvec.optimize import anneal
    from bitvec.optimize.formats import read_numbered
    from bitvec.storage.atomic import replacing

    kinds, formats = {KINDS[name] for name in readings if name in KINDS}, set(readings) - set(KINDS)
    if len(kinds) > 1 or len(formats) > 1:
        raise click.UsageError(f"--as takes one kind and one format at most, not {' and '.join(readings)}")
    problem, first = read_numbered(file, next(iter(formats), None), next(iter(kinds), None), maximize, number)
    for path in filter(None, (output, plot)):
        if path.exists() and path.samefile(file):
            raise ValueError(f"{path} is the problem itself; write to another file")
    if plot:
        if output and plot.resolve() == output.resolve():
            raise ValueError(f"{plot} cannot hold both the state and the plot")
        figure = import_extra("matplotlib.figure", "plot").Figure(layout="tight")
        image_type, image_types = plot.suffix[1:].lower(), figure.canvas.get_supported_filetypes()
        if image_type not in image_types:
            raise ValueError(f"the name of the plot must end in one of .{', .'.join(image_types)}")
    if not quiet:
        click.echo(repr(problem).removeprefix("<Problem: ").removesuffix(">"), err=True)
    # The files are opened first, so that a path that cannot be written costs no search.
    with replacing(plot) if plot else nullcontext() as image:
        with replacing(output) if output else nullcontext() as stream, progress_bar("annealing", quiet) as progress:
            found = anneal(
                problem,
                time_limit=time_limit,
                sweeps=sweeps,
                target=target,
                seed=seed,
                threads=threads,
                progress=progress,
            )
            if stream is not None:
                state = found.state
                pairs = state.items() if isinstance(state, dict) else enumerate(state.tolist(), first)
                stream.write("".join(f"{variable} {value}\n" for variable, value in pairs).encode())
        click.echo(repr(found.objective).removesuffix(".0"))
        if image is not None:
            found.plot(figure.subplots())
            figure.savefig(image, format=image_type)
    if not quiet:
        ending = found.stopped_by.replace("_", " ")
        click.echo(
            f"{found.seconds:.3g} s, {found.sweeps:,} sweeps, seed {found.seed}, stopped by {ending}",
            err=True,
        )
    if target is not None and found.stopped_by != "target":
        raise SystemExit(1)
