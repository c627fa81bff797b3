"""What a model provides in order to be saved, loaded and pickled, and how its state is spelt in a file."""

import json
import math
import os
from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np

import bitvec
from bitvec.storage import container
from bitvec.storage.atomic import FilePath, replacing
from bitvec.storage.container import Arrays, ModelFileError

State = dict[str, Any]
"""A tree of lists and text-keyed dicts. Leaves are None, bool, int, float, str, numeric arrays and Models."""

AnyModel = TypeVar("AnyModel", bound="Model")


class Model(ABC):
    """A class that `bitvec` exports under its own name, which is how a file names it."""

    @abstractmethod
    def _state(self) -> State:
        """All that is needed to make this model again."""

    @classmethod
    @abstractmethod
    def _from_state(cls: type[AnyModel], state: State) -> AnyModel:
        """The model of a state whose arrays may be read-only maps of a file.

        The state is untrusted: raise ValueError for any dtype, shape or index that would mislead a kernel.
        """

    def save(self, path: FilePath) -> None:
        """Write the model for `bitvec.load`. If this fails or is killed, a file already there stays whole."""
        arrays: Arrays = {}
        description = json.dumps(_describe(self, "model", arrays), separators=(",", ":"))
        with replacing(path) as file:
            container.write(file, description, arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._from_state, (self._state(),)


def load(path: FilePath, *, verify: bool = True, threads: int | None = None) -> Any:
    """The model saved at `path`, mapped rather than copied, so that processes share its memory.

    `verify=False` skips the checksums of the arrays, which read the whole file, and keeps every other check.
    A file that is damaged, or too new, raises ModelFileError, which is a ValueError.
    """
    try:
        return _model_of(*container.read(path, verify, threads))
    except ModelFileError as error:
        raise ModelFileError(f"{os.fspath(path)} {error}") from error.__cause__


def _model_of(description: str, arrays: Arrays) -> Model:
    try:
        model = _restore(json.loads(description), arrays)
    except ModelFileError:
        raise
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ModelFileError(f"does not hold a valid model: {cause}") from error
    if not isinstance(model, Model):
        raise ModelFileError("does not hold a model")
    return model


def _exported(name: str) -> type[Model] | None:
    found = getattr(bitvec, name) if name in bitvec.__all__ else None
    return found if isinstance(found, type) and issubclass(found, Model) else None


def _describe(node: Any, name: str, arrays: Arrays) -> Any:
    """`node` as strict JSON in which every object is a tag. Its arrays go to `arrays`, named by path."""
    match node:
        case Model():
            for cls in type(node).__mro__:
                if _exported(cls.__name__) is cls:
                    return {"model": cls.__name__, "state": _describe(node._state(), name, arrays)}
        case np.ndarray():
            while name in arrays:
                name += "'"
            arrays[name] = node
            return {"array": name}
        case dict() if all(isinstance(key, str) for key in node):
            return {"dict": {key: _describe(item, f"{name}.{key}", arrays) for key, item in node.items()}}
        case list() | tuple():
            return [_describe(item, f"{name}.{number}", arrays) for number, item in enumerate(node)]
        case np.bool_() | np.integer():
            return node.item()
        case float() | np.floating():
            return float(node) if math.isfinite(node) else {"float": str(node)}
        case None | int() | str():
            return node
    raise TypeError(f"cannot save {name}: a model file cannot hold this {type(node).__name__}")


def _restore(node: Any, arrays: Arrays) -> Any:
    match node:
        case list():
            return [_restore(item, arrays) for item in node]
        case {"dict": items}:
            return {key: _restore(item, arrays) for key, item in items.items()}
        case {"array": name}:
            return arrays[name]
        case {"float": text}:
            return float(text)
        case {"model": name, "state": state}:
            if (cls := _exported(name)) is None:
                raise ModelFileError(f"holds a {name!r}, which is no model of this version of bitvec")
            return cls._from_state(_restore(state, arrays))
        case dict():
            raise ValueError(f"unknown entry {list(node)[:3]}")
    return node
