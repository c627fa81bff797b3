"""Exact identification.

A schema turns users' patterns into integer cells. A snapshot is an immutable tuple of segments, each with its
patterns as bit-planes and the table or lists that the planner chose. The Identifier swaps one snapshot for the next.
"""

from bitvec.identify.identifier import Identifier
from bitvec.identify.results import Identification, Matches, Neighbours, Pairs

__all__ = ["Identification", "Identifier", "Matches", "Neighbours", "Pairs"]
