"""The `bitvec` command. Each subcommand is the function of its name in the module of its name.

Those modules import the models inside their functions, so that `bitvec --help` loads nothing heavy.
"""

import atexit
import gc
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

from bitvec import __version__

COMMANDS = (
    "index",
    "add",
    "remove",
    "identify",
    "search",
    "cluster",
    "distances",
    "info",
    "export",
    "solve",
    "reproduce",
    "demo",
)


class Failure(click.ClickException):
    """Shown as one line with no traceback."""

    exit_code = 2


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    # str() of a KeyError would put quotes around its message.
    message = error.args[0] if isinstance(error, KeyError) and error.args else error
    return " ".join(str(message).splitlines())


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in COMMANDS if find_spec(f"bitvec.cli.{name}")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f"bitvec.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of our output, such as `head`, has had enough.
        except (ImportError, KeyError, MemoryError, OSError, TypeError, ValueError) as error:
            raise Failure(explain(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bitvec")
def main() -> None:
    """Identify damaged patterns exactly, and minimise Ising and QUBO problems."""
    atexit.register(gc.freeze)  # Python would otherwise search every loaded module for garbage as it ends.
