"""One file format for every model."""

from bitvec.storage.container import ModelFileError, is_model_file
from bitvec.storage.locking import locked
from bitvec.storage.model import Model, State, load

__all__ = ["Model", "ModelFileError", "State", "is_model_file", "load", "locked"]
