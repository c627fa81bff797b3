"""Chapter 2 of the dissertation: descent on a quadratic functional whose matrix is cut to two bits an entry.

Its convention holds here: E = -1/2 s'Ts - B.s, with T symmetric and zero on the diagonal.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.engine import isa
from bitvec.engine.memory import aligned_zeros
from bitvec.engine.threads import Progress, run_ranges
from bitvec.optimize.weights import real_array
from bitvec.sampling.couplings import Floats, Spins

# Centring gives every zero the same sign, which ruins a sparse matrix.
MAX_ZEROS_TO_CENTRE = 0.1
ROWS_AT_A_TIME = 256
# Rounding in single precision could otherwise let a descent circle for ever.
MAX_SWEEPS = 10_000


class BinarizedFunctional:
    """The functional with T replaced by `shift` + sgn(T - mean), or, if not `centred`, by sgn(T).

    By default it is centred unless zeros are common. `scale` times its field estimates the true field.
    """

    def __init__(self, T: Any, B: Any = None, *, centred: bool | None = None) -> None:
        matrix = _matrix(T)
        _check_entries(matrix)
        n = self.n_spins = len(matrix)
        n_entries = max(1, n * (n - 1))
        self.centred = np.count_nonzero(matrix) >= (1 - MAX_ZEROS_TO_CENTRE) * n_entries if centred is None else centred
        mean = float(matrix.sum(dtype=np.float64)) / n_entries if self.centred else 0
        self._positive, self._present = aligned_zeros((2, n, -(-n // 64)))
        magnitude = 0.0
        for top in range(0, n, ROWS_AT_A_TIME):
            rows = matrix[top : top + ROWS_AT_A_TIME] - mean
            np.fill_diagonal(rows[:, top:], 0)
            magnitude += float(abs(rows).sum(dtype=np.float64))
            for bits, chosen in (self._positive, rows > 0), (self._present, rows != 0):
                bits.view(np.uint8)[top : top + len(rows), : -(-n // 8)] = np.packbits(chosen, 1, "little")
        self._degrees = np.bitwise_count(self._present).sum(1, dtype=np.int64)
        self.scale = magnitude / max(1, int(self._degrees.sum())) or abs(mean) or 1.0
        self.shift = mean / self.scale
        self.biases = _biases(B, n) / self.scale

    @property
    def nbytes(self) -> int:
        """Bytes of the two-bit matrix."""
        return int(self._positive.nbytes + self._present.nbytes)

    def fields(self, states: Any) -> Floats:
        """The binarized field on each spin of each state."""
        spins = _states(states, self.n_spins)
        packed = np.zeros((len(spins), self._positive.shape[1]), np.uint64)
        packed.view(np.uint8)[:, : -(-self.n_spins // 8)] = np.packbits(spins > 0, 1, "little")
        fields = self.shift * (spins.sum(1, keepdims=True) - spins) + self._degrees + self.biases
        for row, words in zip(fields, packed, strict=True):
            row -= 2 * np.bitwise_count((words ^ self._positive) & self._present).sum(1)
        return np.reshape(fields, np.shape(states))

    def descend(
        self, states: Any, *, threads: int | None = None, progress: Progress | None = None
    ) -> NDArray[np.int64]:
        """The minimum of this functional that each state falls to, one spin at a time."""
        spins, kernel = _states(states, self.n_spins), isa.annealing.descend_signs
        layout = self._positive, self._present, self._degrees, self.shift, self.biases
        run_ranges(lambda a, b: kernel(*layout, spins[a:b]), len(spins), threads=threads, progress=progress)
        return spins.astype(np.int64).reshape(np.shape(states))


def descend(
    T: Any, states: Any, B: Any = None, *, threads: int | None = None, progress: Progress | None = None
) -> NDArray[np.int64]:
    """The minimum of the true functional that each state falls to, in single precision."""
    matrix = np.ascontiguousarray(_matrix(T), np.float32)
    _check_entries(matrix)
    spins = _states(states, len(matrix))
    fields = spins.astype(np.float32) @ matrix + _biases(B, len(matrix)).astype(np.float32)
    if not np.isfinite(fields).all():
        raise ValueError("the fields overflow single precision; scale T and B down")
    kernel = isa.annealing.descend_floats
    run_ranges(
        lambda a, b: kernel(matrix, fields[a:b], spins[a:b], MAX_SWEEPS),
        len(spins),
        threads=threads,
        progress=progress,
    )
    return spins.astype(np.int64).reshape(np.shape(states))


def _matrix(T: Any) -> NDArray[Any]:
    matrix = T if isinstance(T, np.ndarray) and T.dtype == np.float32 else real_array("T", T)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"T must be a square matrix, not of shape {matrix.shape}")
    return matrix


def _check_entries(matrix: NDArray[Any]) -> None:
    if not np.isfinite(matrix).all():
        raise ValueError("the entries of T must be finite")
    if matrix.diagonal().any():
        raise ValueError("the diagonal of T must be zero")
    # In tiles, since a whole transpose misses the cache at every entry.
    spans = [slice(top, top + 128) for top in range(0, len(matrix), 128)]
    if any((matrix[a, b] != matrix[b, a].T).any() for k, a in enumerate(spans) for b in spans[k:]):
        i, j = np.argwhere(matrix != matrix.T)[0]
        raise ValueError(f"T must be symmetric, but has {matrix[i, j]} at ({i}, {j}) and {matrix[j, i]} at ({j}, {i})")


def _biases(B: Any, n: int) -> Floats:
    biases = np.zeros(n) if B is None else real_array("B", B)
    if biases.shape != (n,) or not np.isfinite(biases).all():
        raise ValueError(f"B must be {n:,} finite numbers")
    return biases


def _states(states: Any, n: int) -> Spins:
    values = np.asarray(states)
    if values.ndim not in (1, 2) or values.shape[-1] != n or not ((values == 1) | (values == -1)).all():
        raise ValueError(f"states must be rows of {n:,} spins, each 1 or -1")
    return np.array(values, np.int8, order="C", ndmin=2)
