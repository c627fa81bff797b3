"""Joins columns of results into lines of TSV or CSV."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from bitvec_ext.cells cimport Cell, Cells, cell_at

import numpy as np


cdef inline uint8_t *write_count(uint8_t *out, int64_t count) noexcept nogil:
    cdef Py_ssize_t i, n_digits = 1
    cdef int64_t rest = count
    if count < 0:
        return out
    while rest > 9:
        rest //= 10
        n_digits += 1
    for i in range(n_digits):
        out[n_digits - 1 - i] = c"0" + count % 10
        count //= 10
    return out + n_digits


cdef inline bint is_formula(Cell cell) noexcept nogil:
    """Whether a spreadsheet would evaluate the cell. A negative whole number is safe as it is."""
    cdef Py_ssize_t end = 1
    if cell.length and cell.start[0] == c"-":
        while end < cell.length and c"0" <= cell.start[end] <= c"9":
            end += 1
        return end < cell.length
    return cell.length and cell.start[0] in b"=+@"


cdef inline uint8_t *write_text(uint8_t *out, Cell cell, bint csv) noexcept nogil:
    cdef bint quoted = False
    cdef Py_ssize_t i
    cdef uint8_t letter
    for i in range(cell.length):
        letter = cell.start[i]
        # In many countries a spreadsheet splits CSV at semicolons.
        quoted |= (letter < 32) | (letter == c'"') | (csv & ((letter == c",") | (letter == c";")))
    if quoted:
        out[0] = c'"'
        out += 1
    if csv and is_formula(cell):
        out[0] = c"'"
        out += 1
    if not quoted:
        memcpy(out, cell.start, cell.length)
        return out + cell.length
    for i in range(cell.length):
        out[0] = out[1] = cell.start[i]
        out += 1 + (cell.start[i] == c'"')
    out[0] = c'"'
    return out + 1


def join_rows(list fields not None, bint csv, bint one_line=False):
    """Lines of TSV or CSV. A field is Cells, or an int64 (rows, n) array in which negative means blank.

    With `one_line`, the rows stand side by side, as the names in a header do.
    """
    cdef Py_ssize_t row, i, j, room = 0, n_rows = len(fields[0])
    cdef uint8_t separator = c"," if csv else c"\t"
    cdef const int64_t[:, ::1] counts
    cdef const int64_t *start
    # For each field: the address of its Cells or counts, and its counts a row (-1 for Cells).
    cdef size_t[::1] addresses = np.empty(len(fields), np.uintp)
    cdef Py_ssize_t[::1] widths = np.empty(len(fields), np.intp)
    for j, field in enumerate(fields):
        if len(field) != n_rows:
            raise ValueError("fields differ in length")
        if isinstance(field, Cells):
            addresses[j], widths[j] = <size_t> <void *> field, -1
            room += 2 * (<Cells> field).n_bytes() + 4 * n_rows
        else:
            counts = field
            addresses[j], widths[j] = <size_t> &counts[0, 0], counts.shape[1]
            room += (len(str(field.max(initial=0))) + 1) * field.size
    cdef uint8_t[::1] text = np.empty(room + 1, np.uint8)
    cdef uint8_t *out = &text[1]
    with nogil:
        for row in range(n_rows):
            for j in range(widths.shape[0]):
                if widths[j] < 0:
                    out = write_text(out, cell_at(<Cells> <void *> addresses[j], row), csv)
                    out[0] = separator
                    out += 1
                start = <const int64_t *> addresses[j]
                for i in range(widths[j]):
                    out = write_count(out, start[row * widths[j] + i])
                    out[0] = separator
                    out += 1
            if not one_line or row == n_rows - 1:
                (out - 1)[0] = c"\n"
    return PyBytes_FromStringAndSize(<char *> &text[1], out - &text[1])
