cimport cython
from libc.stdint cimport int32_t, uint8_t


cdef struct Cell:
    const uint8_t *start
    Py_ssize_t length


@cython.final
cdef class Cells:
    cdef const int32_t[::1] offsets
    cdef const uint8_t[::1] data
    cdef Py_ssize_t size


cdef inline Cell cell_at(Cells cells, Py_ssize_t row) noexcept nogil:
    cdef const uint8_t *start = &cells.data[0] + cells.offsets[row]
    cdef Py_ssize_t length = cells.offsets[row + 1] - cells.offsets[row]
    while length and start[0] <= 32:
        start += 1
        length -= 1
    while length and start[length - 1] <= 32:
        length -= 1
    return Cell(start, length)
