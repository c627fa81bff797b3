import numpy as np
from numpy.typing import NDArray

from bitvec_ext.cells import Cells

def join_rows(fields: list[Cells | NDArray[np.int64]], csv: bool, one_line: bool = False) -> bytes: ...
