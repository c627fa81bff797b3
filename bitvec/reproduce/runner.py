"""Finds the experiments by name, and writes their results."""

import csv
import math
import os
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from bitvec.engine.checks import import_extra
from bitvec.reproduce.result import Result, Row, Settings

# Each is the function of its name in the module given.
EXPERIMENTS = {
    "figure1": "figure1",
    "figure2": "phase",
    "table1": "phase",
    "figure3": "phase",
    "figure4": "phaseless",
    "figure5": "phaseless",
    "figure6": "phaseless",
    "figure7": "phaseless",
    "table2": "perceptrons",
    "saving": "perceptrons",
    "figure10": "perceptrons",
    "figure12": "binary",
    "decorrelation": "binary",
    "mnist": "images",
    "recall": "images",
}
PAGE = "results.md"


def run_experiment(name: str, settings: Settings) -> Result:
    result: Result = getattr(import_module(f"bitvec.reproduce.{EXPERIMENTS[name]}"), name)(settings)
    return result


def reproduce(
    directory: str | os.PathLike[str],
    names: Sequence[str] = (),
    settings: Settings | None = None,
    *,
    plots: bool = True,
    announce: Callable[[str], object] | None = None,
) -> dict[str, Result]:
    """Run the named experiments, or all that have their data, and write NAME.png, NAME.csv and results.md."""
    settings = settings or Settings()
    for name in names:
        if name not in EXPERIMENTS:
            raise ValueError(f"there is no experiment {name!r}; choose from {', '.join(EXPERIMENTS)}")
    chosen = list(dict.fromkeys(names)) or [name for name in EXPERIMENTS if name != "mnist" or settings.mnist]
    if "mnist" in chosen:
        import_module("bitvec.reproduce.images").mnist_file(settings)  # Fails now rather than minutes on.
    figures = import_extra("matplotlib.figure", "plot") if plots else None
    folder = Path(directory)
    folder.mkdir(parents=True, exist_ok=True)
    results, sections = {}, [_heading(settings)]
    for name in chosen:
        if announce is not None:
            announce(name)
        results[name] = result = run_experiment(name, settings)
        _write_csv(folder / f"{name}.csv", result.rows)
        drawn = figures is not None and result.draw is not None
        if figures is not None and result.draw is not None:
            figure = figures.Figure(figsize=(7.5, 4.8), layout="constrained")
            result.draw(figure)
            figure.savefig(folder / f"{name}.png", dpi=110)
        sections.append(_section(name, result, drawn))
        (folder / PAGE).write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    return results


def _write_csv(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        for row in rows:
            writer.writerow(
                {name: f"{value:.6g}" if isinstance(value, float) else value for name, value in row.items()}
            )


def _heading(settings: Settings) -> str:
    return (
        "# Published, predicted and measured\n\n"
        "Published values are those of V. M. Kryzhanovsky's 2010 dissertation abstract, or of its formulas. "
        "Predicted ones come from `bitvec.theory`. Measured ones are from this run: "
        f"seed {settings.seed}, at least {settings.n_queries:,} queries behind each error on random patterns."
    )


def _section(name: str, result: Result, drawn: bool) -> str:
    table = [("claim", "published", "predicted", "measured"), ("---",) * 4, *result.claims]
    parts = [
        f"## {result.title}",
        result.finding,
        "\n".join(f"| {' | '.join(map(_format, line))} |" for line in table),
        *[f"![{result.title}]({name}.png)"] * drawn,
        f"Data: [{name}.csv]({name}.csv)",
    ]
    return "\n\n".join(parts)


def _format(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
