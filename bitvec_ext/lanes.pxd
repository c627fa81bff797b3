from libc.stdint cimport int8_t, int64_t, uint64_t

from bitvec_ext.isa cimport vec


cdef extern from "lanes.h" nogil:
    # Like a vec, it takes C's logical operators as they are.
    ctypedef uint64_t lanes
    enum: LANES_BYTES

    lanes lanes_load(const void* source)
    void lanes_store(void* target, lanes v)
    lanes lanes_splat(int64_t value, int size)
    lanes lanes_add(lanes a, lanes b, int size)
    lanes lanes_subtract(lanes a, lanes b, int size)
    lanes lanes_multiply(lanes a, lanes b, int size)
    lanes lanes_at_most(lanes a, lanes b, int size)
    uint64_t lanes_signs(lanes v)
    vec vec_rotate(vec v, unsigned bits)
    vec vec_splat_byte(int8_t byte)
