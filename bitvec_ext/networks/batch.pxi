# Reads the caller's integers where they lie, so that a batch is never copied or scanned beforehand.

cdef enum:
    UNKNOWN = -1

ctypedef fused cell:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


class StateOutOfRange(ValueError):
    """The Python layer finds and names the state."""


cdef inline uint64_t widen(
    const cell* values, const uint8_t* unknown, Py_ssize_t count, int32_t* states
) noexcept nogil:
    """Copy values as states and return the largest known one."""
    cdef cell largest = 0, value
    cdef int32_t hidden
    cdef Py_ssize_t j
    if unknown == NULL:
        for j in range(count):
            largest = max(largest, values[j])
            states[j] = <int32_t>values[j]
    else:
        for j in range(count):
            hidden = -<int32_t>(unknown[j] != 0)
            value = values[j] & <cell>~hidden
            largest = max(largest, value)
            states[j] = <int32_t>value | hidden
    return largest


@cython.final
cdef class Batch:
    """Rows of states: a C-ordered integer matrix, and optionally a matrix that marks the unknown cells."""

    cdef object arrays
    cdef const uint8_t* values
    cdef const uint8_t* unknown
    cdef Py_ssize_t n_rows, length, item_bytes
    cdef uint64_t limit

    def __init__(self, cnp.ndarray values, cnp.ndarray unknown, uint64_t n_states):
        self.arrays = values, unknown
        self.values = <uint8_t*>cnp.PyArray_DATA(values)
        self.unknown = NULL if unknown is None else <uint8_t*>cnp.PyArray_DATA(unknown)
        self.n_rows, self.length = values.shape[0], values.shape[1]
        self.item_bytes = cnp.PyArray_ITEMSIZE(values)
        self.limit = n_states
        if cnp.PyArray_ISSIGNED(values):  # Cells are read unsigned, which puts negative ones past this.
            self.limit = min(n_states, (<uint64_t>1) << (8 * self.item_bytes - 1))

    cdef int read(self, Py_ssize_t row, Py_ssize_t first, Py_ssize_t count, int32_t* states) except -1 nogil:
        cdef Py_ssize_t at = row * self.length + first
        cdef const uint8_t* unknown = self.unknown
        cdef uint64_t largest
        if unknown != NULL:
            unknown += at
        if self.item_bytes == 1:
            largest = widen(self.values + at, unknown, count, states)
        elif self.item_bytes == 2:
            largest = widen(<const uint16_t*>self.values + at, unknown, count, states)
        elif self.item_bytes == 4:
            largest = widen(<const uint32_t*>self.values + at, unknown, count, states)
        else:
            largest = widen(<const uint64_t*>self.values + at, unknown, count, states)
        if largest >= self.limit:
            raise StateOutOfRange
        return 0


cdef inline Py_ssize_t count_known(const int32_t* states, Py_ssize_t count) noexcept nogil:
    cdef int32_t known = 0
    cdef Py_ssize_t j
    for j in range(count):
        known += states[j] != UNKNOWN
    return known


def hash_rows(Batch batch, const uint32_t[:, ::1] salts, uint64_t[::1] hashes):
    """A hash of each row (the NH family), which also checks every state."""
    cdef Scratch scratch = Scratch()
    cdef Py_ssize_t row, j, half = (batch.length + 1) // 2
    cdef uint32_t* states = <uint32_t*>scratch.take(2 * half, 4)
    cdef const uint32_t* left = &salts[0, 0]
    cdef const uint32_t* right = &salts[1, 0]
    cdef uint64_t total
    states[2 * half - 1] = 0
    with nogil:
        for row in range(batch.n_rows):
            batch.read(row, 0, batch.length, <int32_t*>states)
            total = 0
            for j in range(half):
                total += <uint64_t><uint32_t>(states[j] + left[j]) * <uint32_t>(states[half + j] + right[j])
            hashes[row] = total
