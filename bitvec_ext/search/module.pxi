"""Kernels of the Identifier.

A symbol becomes a code of a few bits, and a pattern becomes one plane for each bit of the code: 64 positions
differ where any of their planes do. A segment holds its patterns in blocks of eight, a word of each in turn,
so that one vector measures several patterns at once.

A query goes to each segment's table of synapses or its lists. Either one names the few patterns that can be
within the limit, or gives up and leaves the segment to a scan that queries share. Whatever is measured
goes to one collector, which merges it by (distance, row) and tightens the limit. Measuring a pattern twice is
harmless, which is what lets these ways combine freely.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcmp, memcpy, memset

from bitvec_ext.isa cimport (
    ADDER_COST, POPCOUNT_COST, VEC_WORDS, bit_length, bytes_to_plane, copy_padded, extract_bits, lowest_bit,
    plane_to_bytes, popcount, prefetch, prefetch_once, select_marked, vec, vec_any, vec_load, vec_min,
    vec_or_xor, vec_popcount, vec_signs, vec_splat, vec_store,
)

import numpy as np

cnp.import_array()

include "bitvec_ext/counting.pxi"
include "bitvec_ext/search/layout.pxi"
include "bitvec_ext/search/dictionary.pxi"
include "bitvec_ext/search/encoding.pxi"
include "bitvec_ext/search/collector.pxi"
include "bitvec_ext/search/measuring.pxi"
include "bitvec_ext/search/screening.pxi"
include "bitvec_ext/search/grouping.pxi"
include "bitvec_ext/search/table_building.pxi"
include "bitvec_ext/search/table_search.pxi"
include "bitvec_ext/search/lists.pxi"
include "bitvec_ext/search/tiles.pxi"
include "bitvec_ext/search/answers.pxi"
include "bitvec_ext/search/searcher.pxi"
include "bitvec_ext/search/texts.pxi"
