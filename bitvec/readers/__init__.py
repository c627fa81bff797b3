"""Reads users' files as they are: allele tables, general tables, hashes, fingerprints, sequences and arrays.

A file passes through three stages. Its *format* (delimited, fastx, parquet, arrays) makes it a grid of cells.
A sample of the grid settles its *kind* and *layout* (kinds, table_layout, list_layout). A *decoder* (tables,
hashes, sequences) then gives each block of cells its meaning. `reader` joins the stages.
"""

from bitvec.readers.options import KINDS, Options
from bitvec.readers.patterns import Patterns
from bitvec.readers.reader import Reader, read
from bitvec.readers.source import ReadError

__all__ = ["KINDS", "Options", "Patterns", "ReadError", "Reader", "read"]
