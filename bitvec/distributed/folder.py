"""A saved sharded index: a folder of ordinary index files, and a list of them in order.

These functions run on a worker, since the client need not see the folder.
"""

import json
import os
import re
from contextlib import suppress

from bitvec.distributed.shard import Shard
from bitvec.storage import ModelFileError
from bitvec.storage.atomic import replacing

LIST_NAME, VERSION = "shards.json", 1
SHARD_NAME = re.compile(r"shard-[0-9]{5,}-[0-9a-f]{32}\.bv")


def shard_name(number: int, token: str) -> str:
    """The token is new for each index, so saving never touches the files of the one that it replaces."""
    return f"shard-{number:05}-{token}.bv"


def save_shard(path: str, fingerprint: tuple[int, ...], shard: Shard) -> None:
    index = shard.checked(fingerprint)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    index.save(path)


def read_list(folder: str) -> list[str]:
    path = os.path.join(folder, LIST_NAME)
    with open(path, "rb") as file:
        try:
            listing = json.load(file)
        except (RecursionError, ValueError) as error:
            raise ModelFileError(f"{path} is not a list of shards: {error}") from None
    match listing:
        case {"bitvec_shards": int(version)} if version > VERSION:
            raise ModelFileError(f"{path} has version {version}, which needs a newer bitvec")
        case {"bitvec_shards": 1, "files": [_, *_] as names} if all(SHARD_NAME.fullmatch(str(n)) for n in names):
            return list(names)
    raise ModelFileError(f"{path} is not a list of shards")


def earlier_names(folder: str) -> list[str]:
    """The files that are left of the index in the folder, if any. A list that is not ours is an error."""
    listed = read_list(folder) if os.path.exists(os.path.join(folder, LIST_NAME)) else []
    return [name for name in listed if os.path.isfile(os.path.join(folder, name))]


def publish(folder: str, names: list[str]) -> None:
    """Switch the folder to these files at once, and then delete those of the index that it held."""
    for name in names:
        if not os.path.isfile(os.path.join(folder, name)):
            raise ValueError(f"{folder} is not shared by all the workers: one of them cannot see {name}")
    replaced = set(earlier_names(folder)) - set(names)
    with replacing(os.path.join(folder, LIST_NAME)) as file:
        file.write(json.dumps({"bitvec_shards": VERSION, "files": names}, indent=1).encode() + b"\n")
    discard(folder, list(replaced))


def discard(folder: str, names: list[str]) -> None:
    for name in names:
        with suppress(OSError):
            os.unlink(os.path.join(folder, name))
