# Every network is a table with one row of weights for each state of each input. A query picks one row an
# input, and their sum is the field of every output state. A `Table` makes that sum for each form of weight.
#
# States are int32, with UNKNOWN for an input that adds nothing. Output i owns `width` adjacent columns.
# The Python layer checks shapes; states are checked here, as they are read.

cimport cython
cimport numpy as cnp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memset

from bitvec_ext.isa cimport (
    VEC_WORDS,
    bit_length,
    bytes_to_plane,
    lowest_bit,
    plane_to_bytes,
    popcount,
    prefetch,
    vec_popcount,
    vec_store,
)

cnp.import_array()

include "bitvec_ext/counting.pxi"
include "bitvec_ext/networks/scratch.pxi"
include "bitvec_ext/networks/batch.pxi"
include "bitvec_ext/networks/spellings.pxi"
include "bitvec_ext/networks/tallies.pxi"
include "bitvec_ext/networks/sums.pxi"
include "bitvec_ext/networks/choices.pxi"
include "bitvec_ext/networks/table.pxi"
include "bitvec_ext/networks/stack.pxi"
include "bitvec_ext/networks/learn.pxi"
include "bitvec_ext/networks/perceptron.pxi"
include "bitvec_ext/networks/recall.pxi"
include "bitvec_ext/networks/hopfield.pxi"
include "bitvec_ext/networks/hopfield_rules.pxi"
include "bitvec_ext/networks/willshaw.pxi"
include "bitvec_ext/networks/fragments.pxi"
