"""One file format for every model."""

from bitvec.storage.model import Model, State

__all__ = ["Model", "State"]
