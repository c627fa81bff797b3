# Kernels that minimise E = sum over pairs of J s s, plus h.s, for spins s of +1 and -1.
#
# Couplings arrive as a symmetric CSR matrix of doubles (`starts`, `neighbours`, `weights`) and are rounded to
# integers, so that nothing drifts and every instruction set takes the same steps. A spin's *field* is
# h + sum of J s, and the *cost* of flipping it is -s * field, which is half the change in energy. A flip is
# accepted when its cost is at most a random *threshold*. Where spins are bits, a set bit is +1.

cimport cython
from libc.math cimport fabs, fmod, llrint, rint, sqrt
from libc.stdint cimport (
    INT64_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
)
from libc.string cimport memcmp, memcpy, memmove, memset

from bitvec_ext.isa cimport (
    LANES_BYTES, VEC_WORDS, bit_length, bytes_to_plane, lanes, lanes_add, lanes_at_most, lanes_load, lanes_multiply,
    lanes_signs, lanes_splat, lanes_store, lanes_subtract, lowest_bit, plane_to_bytes, popcount, vec_rotate,
    vec_splat_byte, vec_store, vec_xor3
)

import numpy as np

include "bitvec_ext/counting.pxi"
include "bitvec_ext/annealing/graph.pxi"
include "bitvec_ext/annealing/descent.pxi"
include "bitvec_ext/annealing/noise.pxi"
include "bitvec_ext/annealing/replicas.pxi"
include "bitvec_ext/annealing/planes.pxi"
include "bitvec_ext/annealing/cached.pxi"
include "bitvec_ext/annealing/lanes.pxi"
include "bitvec_ext/annealing/rows.pxi"
include "bitvec_ext/annealing/signs.pxi"
include "bitvec_ext/annealing/binarized.pxi"
