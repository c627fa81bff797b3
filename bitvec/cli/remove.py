import re

import click


@click.command()
@click.argument("store")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--compact", is_flag=True, help="Rebuild, so that removed patterns take no room in the file.")
def remove(store: str, ids: tuple[str, ...], compact: bool) -> None:
    """Remove every pattern of each ID from a saved index.

    If an ID is not there, nothing is removed.
    """
    from bitvec.cli.inputs import changing

    with changing(store) as index:
        if index.ids.dtype.kind not in "iu":
            index.remove(list(ids))
        elif wrong := [name for name in ids if not re.fullmatch(r"-?[0-9]{1,20}", name)]:
            raise ValueError(f"{store} has no id {wrong[0]!r}: its ids are numbers")
        else:
            index.remove(list(map(int, ids)))
        if compact:
            index.compact()
