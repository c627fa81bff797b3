# The mapping of bits to states.

cdef extern from * nogil:
    uint64_t swap_bytes "__builtin_bswap64"(uint64_t word)

ctypedef fused fragment:
    uint8_t
    uint16_t
    uint32_t


def cut_fragments(const uint8_t[:, ::1] packed, int r, fragment[:, ::1] states):
    """Read each r bits of a row of bytes as a number, the first bit highest. Zeros follow the last byte."""
    cdef Scratch scratch = Scratch()
    cdef Py_ssize_t row, j, n_bytes = packed.shape[1], n_fragments = states.shape[1]
    cdef uint8_t* padded = <uint8_t*>scratch.take(n_bytes + 8, 1)
    cdef fragment* out
    cdef uint64_t window
    cdef size_t bit
    memset(padded, 0, n_bytes + 8)
    with nogil:
        for row in range(packed.shape[0]):
            memcpy(padded, &packed[row, 0], n_bytes)
            out = &states[row, 0]
            for j in range(n_fragments):
                bit = j * r
                memcpy(&window, padded + bit // 8, 8)
                out[j] = <fragment>(swap_bytes(window) << bit % 8 >> (64 - r))
