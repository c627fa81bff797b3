cimport cython
from libc.stdint cimport int32_t, uint8_t


cdef struct Cell:
    const uint8_t *start
    Py_ssize_t length


@cython.final
cdef class Cells:
    # Cell i starts at offsets[i * stride] and ends `gap` bytes before the next offset.
    cdef const int32_t *offsets
    cdef const uint8_t *data
    cdef Py_ssize_t size, stride, gap
    cdef tuple owners

    cdef Py_ssize_t n_bytes(self) noexcept nogil


cdef inline Cell cell_at(Cells cells, Py_ssize_t row) noexcept nogil:
    cdef const int32_t *offsets = cells.offsets + row * cells.stride
    return trimmed(cells.data + offsets[0], offsets[1] - offsets[0] - cells.gap)


cdef inline Cell trimmed(const uint8_t *start, Py_ssize_t length) noexcept nogil:
    while length and start[0] <= 32:
        start += 1
        length -= 1
    while length and start[length - 1] <= 32:
        length -= 1
    return Cell(start, length)
