"""The arguments and options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., Any])
Settings = dict[str, Any]
"""A command's values of the options here, by their names in Python."""

COUNT = click.IntRange(0)
POSITIVE = click.IntRange(1)


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


reading = _together(
    click.option(
        "--as",
        "kind",
        metavar="KIND",
        help="What the cells mean: alleles, table, hex, decimal, fps, bits or sequences. By default the file tells.",
    ),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    click.option("--separator", metavar="CHAR", help="Between columns: a character, 'tab' or 'space'."),
    click.option("--id-column", metavar="COLUMN", help="The ids: a name, a number from 1, or 'none'."),
    click.option("--column", "columns", metavar="COLUMN", multiple=True, help="Compare only this. May repeat."),
    click.option("--ignore-column", "ignore_columns", metavar="COLUMN", multiple=True, help="May repeat."),
    click.option(
        "--missing",
        metavar="TEXT",
        multiple=True,
        callback=lambda context, option, words: words or None,
        help="A cell, or a letter of a sequence, that means unknown. May repeat.  [default: ? in a table]",
    ),
    click.option("--ignore-case", is_flag=True, help="Count 'NSW' and 'nsw' in a table as equal."),
    click.option("--offset", type=COUNT, metavar="N", help="Letters before the barcode in each read."),
    click.option("--length", type=POSITIVE, metavar="N", help="Letters of a sequence, or bits of a hash."),
    click.option("--encoding", metavar="NAME", help="Of the text, such as cp1252.  [default: UTF-8]"),
    click.option("--skip-invalid", is_flag=True, help="Skip and count invalid rows, rather than stop."),
    click.option("--threads", type=POSITIVE, metavar="N", help="[default: every CPU]"),
)

BUILDING = ("min_overlap", "memory", "expected_distance")
min_overlap = click.option(
    "--min-overlap",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="The share of a query's known positions that a match must know too.  [default: 0.5]",
)
max_distance = click.option(
    "--max-distance", type=COUNT, metavar="D", help="Nothing further away than this is a match."
)
output = click.option("-o", "--output", metavar="FILE", help="Write here: CSV if it ends in .csv, else TSV.")
