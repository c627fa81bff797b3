"""Opens the STORE and the other files of a command, and tells the user how they were read.

That is told once the reading has gone well, so that a fault in a file is the only line on stderr.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from bitvec.cli.options import BUILDING, Settings
from bitvec.cli.progress import goes_to_screen, progress_bar
from bitvec.identify import Identifier
from bitvec.storage import is_model_file, load, locked

if TYPE_CHECKING:  # A command on a saved index alone never loads the readers.
    from bitvec.readers import Patterns, Reader


def open_store(path: str, settings: Settings) -> Identifier:
    """A saved index, or a new one of any readable file."""
    if not is_model_file(path):
        return build_index(path, settings)
    refuse_reading_options(path, settings)
    return _saved(path, settings)


def refuse_reading_options(path: str, settings: Settings) -> None:
    """For a command that reads no file but the saved model at `path`, so that they would change nothing."""
    for option in click.get_current_context().command.params:
        name = option.name or ""
        if name in settings and name not in ("threads", *BUILDING) and _was_given(name):
            raise ValueError(f"{path} is saved already, so {option.opts[0]} cannot change how it is read")


def _was_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE


def build_index(path: str, settings: Settings) -> Identifier:
    index, account = _built(path, settings)
    tell(*account)
    return index


@contextmanager
def open_search(
    store: str, queries: str, output: str | None, settings: Settings
) -> Iterator[tuple[Identifier, Iterator[Patterns]]]:
    """The index of STORE, and the batches of QUERIES."""
    from bitvec.readers.source import EmptyFileError

    refuse_to_overwrite(output, store, queries)
    if store == queries == "-":
        raise ValueError("the store and the queries cannot both come from standard input")
    if is_model_file(store):
        index, account = _saved(store, settings), list[str]()
    else:
        # These two are about the queries alone. An answer that left out stored rows would be wrong.
        index, account = _built(store, {**settings, "offset": None, "skip_invalid": False})
    try:
        reader = _reader(queries, settings, like=index)
    except EmptyFileError as error:  # A step of a pipeline may well have had nothing to pass on.
        tell(*account, f"read {error}")
        yield index, iter(())
        return
    with reader, progress_bar("searching", goes_to_screen(output)) as progress:
        account.append(f"read {reader.description}")

        def batches() -> Iterator[Patterns]:
            for batch in reader:
                tell(*account)
                account.clear()
                yield batch
                progress(*reader.position())

        yield index, batches()
    tell(*account, *_skipped(reader))


@contextmanager
def changing(path: str, threads: int | None = None) -> Iterator[Identifier]:
    """A saved index, which is saved again if the block succeeds. Other processes wait their turn."""
    with locked(path):
        index = _saved(path, {"threads": threads})
        yield index
        index.save(path)
    tell_size(path, index)


def add_file(index: Identifier, path: str, settings: Settings) -> None:
    patterns, account = _read(path, settings, like=index, adding=True)
    with progress_bar("indexing") as progress:
        patterns.add_to(index, threads=settings["threads"], progress=progress)
    tell(*account)


def _saved(path: str, settings: Settings) -> Identifier:
    if settings.get("min_overlap") is not None:
        raise ValueError(f"{path} was saved with its own --min-overlap: give it to `bitvec index`")
    model = load(path, threads=settings["threads"])
    if not isinstance(model, Identifier):
        raise ValueError(f"{path} holds a {type(model).__name__}, not an index")
    return model


def _built(path: str, settings: Settings) -> tuple[Identifier, list[str]]:
    patterns, account = _read(path, settings)
    options = {name: settings[name] for name in BUILDING if settings.get(name) is not None}
    with progress_bar("indexing") as progress:
        return patterns.index(threads=settings["threads"], progress=progress, **options), account


def _read(path: str, settings: Settings, **purpose: Any) -> tuple[Patterns, list[str]]:
    with _reader(path, settings, **purpose) as reader, progress_bar("reading") as progress:
        return reader.read(progress), [f"read {reader.description}", *_skipped(reader)]


def _reader(path: str, settings: Settings, **purpose: Any) -> Reader:
    from bitvec.readers import Reader

    return Reader(path, **purpose, **{name: value for name, value in settings.items() if name not in BUILDING})


def _skipped(reader: Reader) -> list[str]:
    rows = f"{reader.n_skipped:,} invalid row{'s' * (reader.n_skipped != 1)}"
    return [f"skipped {rows}, the first at {reader.first_skipped}"] if reader.n_skipped else []


def tell(*lines: str) -> None:
    for line in lines:
        click.echo(line, err=True)


def tell_size(path: str, index: Identifier) -> None:
    tell(f"{path}: {len(index):,} pattern{'s' * (len(index) != 1)}")


def refuse_to_overwrite(output: str | None, *inputs: str | None) -> None:
    if output is not None and os.path.isfile(output):
        for path in ("/dev/stdin" if path == "-" else path for path in inputs):
            if path is not None and os.path.isfile(path) and os.path.samefile(path, output):
                raise ValueError(f"{output} is an input of this command, so it cannot be its output")
