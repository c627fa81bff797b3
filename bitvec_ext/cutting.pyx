"""Cuts text that has no quoting into columns of cells."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DATA
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from bitvec_ext.cells cimport Cells

import numpy as np


cdef extern from *:
    int __builtin_ctzll(uint64_t) nogil


def split(bytes text not None, uint8_t separator, Py_ssize_t width):
    """The columns of lines that have no quoting, in place. None unless every line has `width` fields."""
    cdef const uint8_t *data = text
    cdef Py_ssize_t i, n_lines, n_bytes = len(text)
    cdef bint regular
    n_lines = checked_lines(text, width)
    if n_lines > n_bytes // width:
        return None
    cdef int32_t[::1] offsets = np.empty(1 + n_lines * width + 64, np.int32)
    with nogil:
        offsets[0] = 0
        regular = find_cells(data, n_bytes, separator, &offsets[1], n_lines * width)
        for i in range(1, n_lines + 1):
            regular = regular and data[offsets[i * width] - 1] == c"\n"
    if not regular:
        return None
    return columns_at(text, offsets, n_lines, width)


def split_records(bytes text not None, Py_ssize_t height):
    """The columns of records that take `height` lines each, in place. None if lines are left over."""
    cdef Py_ssize_t n_lines = checked_lines(text, height)
    if n_lines % height:
        return None
    cdef int32_t[::1] offsets = np.zeros(1 + n_lines + 64, np.int32)
    find_cells(text, len(text), c"\n", &offsets[1], n_lines)
    return columns_at(text, offsets, n_lines // height, height)


def squared(bytes text not None, uint8_t separator, Py_ssize_t width, Py_ssize_t max_padding):
    """The lines that are not blank, cut or padded to `width` fields, and the number of fields of every line.

    A blank line has none, and blank fields past `width` do not count. The text is None if it would take more than
    `max_padding` separators.
    """
    cdef int32_t[::1] widths = np.empty(checked_lines(text, width), np.int32)
    cdef int32_t[:, ::1] spans = np.empty((widths.shape[0], 2), np.int32)
    cdef const uint8_t *data = text
    cdef Py_ssize_t line, n_fields, last_filled, padding = 0, at = 0
    with nogil:
        for line in range(widths.shape[0]):
            spans[line, 0], n_fields, last_filled = at, 1, 0
            while data[at] != c"\n":
                if data[at] == separator:
                    if n_fields == width:
                        spans[line, 1] = at
                    n_fields += 1
                elif data[at] > 32:
                    last_filled = n_fields
                at += 1
            if n_fields <= width:
                spans[line, 1] = at
            at += 1
            widths[line] = 0 if not last_filled else n_fields if last_filled > width else min(n_fields, width)
            padding += max(0, width - n_fields) if last_filled else 0
    if padding > max_padding:
        return None, np.asarray(widths)
    cdef uint8_t[::1] square = np.empty(at + padding, np.uint8)
    cdef uint8_t *out = &square[0]
    with nogil:
        for line in range(widths.shape[0]):
            if widths[line]:
                at, padding = spans[line, 1] - spans[line, 0], max(0, width - widths[line])
                memcpy(out, data + spans[line, 0], at)
                memset(out + at, separator, padding)
                out[at + padding] = c"\n"
                out += at + padding + 1
    return PyBytes_FromStringAndSize(<char *> &square[0], out - &square[0]), np.asarray(widths)


def count(str text not None, str letter not None):
    """As str.count for one ASCII letter, but many bytes at a time."""
    if not text.isascii():
        return text.count(letter)
    return count_bytes(<const uint8_t *> PyUnicode_DATA(text), len(text), ord(letter))


cdef Py_ssize_t checked_lines(bytes text, Py_ssize_t width) except -1:
    if width < 1 or not 0 < len(text) < INT32_MAX or not text.endswith(b"\n"):
        raise ValueError("only whole lines of at most 2 GB can be split")
    return count_bytes(text, len(text), c"\n")


cdef list columns_at(bytes text, const int32_t[::1] offsets, Py_ssize_t n_rows, Py_ssize_t width):
    cdef Cells column
    columns, owners = [], (offsets, text)
    for i in range(width):
        column = Cells.__new__(Cells)
        column.owners, column.offsets, column.data = owners, &offsets[i], text
        column.size, column.stride, column.gap = n_rows, width, 1
        columns.append(column)
    return columns


cdef Py_ssize_t count_bytes(const uint8_t *data, Py_ssize_t n_bytes, uint8_t wanted) noexcept nogil:
    cdef Py_ssize_t start, i, total = 0
    cdef uint8_t few  # Narrow, so that the compiler counts many bytes at once.
    for start in range(0, n_bytes, 240):
        few = 0
        for i in range(min(240, n_bytes - start)):
            few += data[start + i] == wanted
        total += few
    return total


cdef bint find_cells(
    const uint8_t *data, Py_ssize_t n_bytes, uint8_t separator, int32_t *out, Py_ssize_t n_cells
) noexcept nogil:
    """Write where the cell after each separator or newline starts, up to 64 too many. Are there `n_cells`?"""
    cdef Py_ssize_t start, i, found = 0
    cdef uint64_t marks[8]
    cdef uint64_t ends
    for start in range(0, n_bytes, 64):
        memset(marks, 0, 64)
        for i in range(min(64, n_bytes - start)):
            (<uint8_t *> marks)[i] = (data[start + i] == c"\n") | (data[start + i] == separator)
        ends = 0
        for i in range(8):
            ends |= marks[i] * 0x0102040810204080ULL >> 56 << 8 * i  # The low bit of each byte.
        while ends:
            out[found] = start + __builtin_ctzll(ends) + 1
            found += 1
            ends &= ends - 1
        if found > n_cells:
            break
    return found == n_cells
