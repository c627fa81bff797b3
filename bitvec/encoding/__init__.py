"""How the networks spell states, keys and labels, and how patterns are damaged."""

from bitvec.encoding.damage import damage

__all__ = ["damage"]
