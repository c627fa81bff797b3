"""The `bitvec` command. Each subcommand is the function of its name in the module of its name.

Those modules import the models inside their functions, so that `bitvec --help` loads nothing heavy.
"""

from importlib import import_module

import click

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


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"bitvec.cli.{cmd_name}"), cmd_name)
        return command


@click.group(cls=Commands)
def main() -> None:
    """Identify damaged patterns exactly, and minimise Ising and QUBO problems."""
