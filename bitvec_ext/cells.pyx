"""Columns of text cells, and what they mean: numbers, hex digits or letters."""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp, memcpy

import os

import numpy as np

cdef extern from *:
    # A byte times this fills a word. Words of text are little-endian, as on every supported machine.
    const uint64_t EACH_BYTE "0x0101010101010101ULL"

cdef enum:
    IS_NUMBER, IS_BLANK, IS_OTHER

NUMBER, BLANK, OTHER = IS_NUMBER, IS_BLANK, IS_OTHER

# Differs between processes, so that no set of words is always slow to code. Results do not depend on it.
cdef uint64_t SEED = int.from_bytes(os.urandom(8), "little")
cdef uint64_t[17] LEAST_OF_LENGTH = [0, 0] + [10 ** int(_zeros) for _zeros in range(1, 16)]


@cython.final
cdef class Cells:
    """A column of UTF-8 text, made from Arrow's layout: cell i is data[offsets[i]:offsets[i + 1]].

    Whatever reads a cell leaves out the spaces and control characters around it.
    """

    def __init__(self, const int32_t[::1] offsets not None, const uint8_t[::1] data not None):
        cdef Py_ssize_t i, size = offsets.shape[0] - 1
        cdef int descents = 0
        for i in range(size):
            descents |= offsets[i] > offsets[i + 1]
        if size < 0 or descents or offsets[0] < 0 or offsets[size] > data.shape[0]:
            raise ValueError("the offsets of a text column do not fit its data")
        self.owners, self.offsets, self.data = (offsets, data), &offsets[0], &data[0]
        self.size, self.stride, self.gap = size, 1, 0

    cdef Py_ssize_t n_bytes(self) noexcept nogil:
        """Room enough for all its cells."""
        cdef Py_ssize_t row, total = 0
        for row in range(self.size):
            total += self.offsets[row * self.stride + 1] - self.offsets[row * self.stride]
        return total

    @staticmethod
    def from_list(list texts not None):
        cdef Py_ssize_t i, length, total = 0
        cdef const char *start
        for text in texts:
            PyUnicode_AsUTF8AndSize(text, &length)
            total += length
        cdef Builder built = Builder(len(texts), total)
        for i in range(len(texts)):
            start = PyUnicode_AsUTF8AndSize(texts[i], &length)
            built.append(Cell(<const uint8_t *> start, length))
        return built.finish()

    @staticmethod
    def from_letters(const uint8_t[:, ::1] letters not None):
        cdef Builder built = Builder(letters.shape[0], letters.shape[0] * letters.shape[1])
        for i in range(letters.shape[0]):
            built.append(Cell(&letters[i, 0], letters.shape[1]))
        return built.finish()

    def __len__(self):
        return self.size

    def __getitem__(self, Py_ssize_t row):
        if not 0 <= row < self.size:
            raise IndexError(row)
        cdef Cell cell = cell_at(self, row)
        return PyUnicode_DecodeUTF8(<const char *> cell.start, cell.length, NULL)

    def tolist(self):
        cdef Cell cell
        texts = []
        for row in range(self.size):
            cell = cell_at(self, row)
            texts.append(PyUnicode_DecodeUTF8(<const char *> cell.start, cell.length, NULL))
        return texts

    def buffers(self):
        """Its offsets and data in Arrow's layout."""
        cdef Cells whole = self.take(np.arange(self.size, dtype=np.int64)) if self.gap else self
        return np.asarray(whole.owners[0]), np.asarray(whole.owners[1])

    def lengths(self):
        cdef int32_t[::1] lengths = np.empty(self.size, np.int32)
        for row in range(self.size):
            lengths[row] = cell_at(self, row).length
        return np.asarray(lengths)

    def without_keys(self):
        """Each cell of the form key=value as its value."""
        cdef Builder built = Builder(self.size, self.n_bytes())
        cdef Py_ssize_t row, end
        cdef Cell cell
        for row in range(self.size):
            cell, end = cell_at(self, row), 0
            while end < cell.length and (c"a" <= cell.start[end] | 32 <= c"z" or cell.start[end] == c"_"):
                end += 1
            end = end + 1 if 0 < end < cell.length and cell.start[end] == c"=" else 0
            built.append(Cell(cell.start + end, cell.length - end))
        return built.finish()

    def without_sign(self):
        """Each cell without a minus sign in front."""
        cdef Builder built = Builder(self.size, self.n_bytes())
        cdef Py_ssize_t row, sign
        cdef Cell cell
        for row in range(self.size):
            cell = cell_at(self, row)
            sign = cell.length > 0 and cell.start[0] == c"-"
            built.append(Cell(cell.start + sign, cell.length - sign))
        return built.finish()

    def first_words(self, bint marked):
        """The first word of each cell; if `marked`, after its first byte, as in a FASTA or FASTQ header."""
        cdef Builder built = Builder(self.size, self.n_bytes())
        cdef Py_ssize_t row, start, end
        cdef Cell cell
        for row in range(self.size):
            cell = cell_at(self, row)
            start = marked and cell.length > 0
            while start < cell.length and cell.start[start] <= 32:
                start += 1
            end = start
            while end < cell.length and cell.start[end] > 32:
                end += 1
            built.append(Cell(cell.start + start, end - start))
        return built.finish()

    def initials(self):
        """The first byte of each cell, or 0."""
        cdef uint8_t[::1] initials = np.empty(self.size, np.uint8)
        cdef Cell cell
        for row in range(self.size):
            cell = cell_at(self, row)
            initials[row] = cell.start[0] if cell.length else 0
        return np.asarray(initials)

    def take(self, const int64_t[::1] rows not None):
        """The cells of `rows`. A negative row gives an empty cell."""
        cdef Py_ssize_t i, total = 0
        for i in range(rows.shape[0]):
            if rows[i] >= self.size:
                raise IndexError(rows[i])
            if rows[i] >= 0:
                total += cell_at(self, rows[i]).length
        cdef Builder built = Builder(rows.shape[0], total)
        for i in range(rows.shape[0]):
            built.append(cell_at(self, rows[i]) if rows[i] >= 0 else Cell(NULL, 0))
        return built.finish()


@cython.final
cdef class Builder:
    """Room for at most so many cells and bytes."""

    cdef int32_t[::1] offsets
    cdef uint8_t[::1] data
    cdef Py_ssize_t size

    def __cinit__(self, Py_ssize_t n_cells, Py_ssize_t n_bytes):
        if n_bytes > INT32_MAX:
            raise ValueError(f"one batch holds {n_bytes:,} bytes of text; the limit is {INT32_MAX:,}")
        self.offsets = np.empty(n_cells + 1, np.int32)
        self.data = np.empty(n_bytes, np.uint8)
        self.offsets[0] = 0

    cdef inline void append(self, Cell cell) noexcept nogil:
        cdef int32_t used = self.offsets[self.size]
        if cell.length:
            memcpy(&self.data[used], cell.start, cell.length)
        self.size += 1
        self.offsets[self.size] = used + cell.length

    cdef Cells finish(self):
        return Cells(self.offsets[: self.size + 1], self.data)


@cython.final
cdef class Columns:
    """Columns of one length, which can be walked with the GIL released."""

    cdef tuple owned
    cdef size_t[::1] addresses
    cdef Py_ssize_t width, height

    def __cinit__(self, columns):
        cdef Cells column
        cdef Py_ssize_t j
        self.owned = tuple(columns)
        self.width, self.height = len(self.owned), len(self.owned[0])
        self.addresses = np.empty(self.width, np.uintp)
        for j, column in enumerate(self.owned):
            if len(column) != self.height:
                raise ValueError("columns differ in length")
            self.addresses[j] = <size_t> <void *> column

    cdef run_starts(self):
        """Where each run of columns that are neighbours in one text starts, and last the number of columns."""
        cdef Cells left, right
        starts = [0]
        for j in range(1, self.width):
            left, right = self.owned[j - 1], self.owned[j]
            if right.owners is not left.owners or right.offsets != left.offsets + 1:
                starts.append(j)
        return np.array([*starts, self.width], np.intp)

    cdef inline Cell cell(self, Py_ssize_t column, Py_ssize_t row) noexcept nogil:
        return cell_at(<Cells> <void *> self.addresses[column], row)


def blank_rows(columns):
    """Which rows have nothing in any of the columns."""
    cdef Columns table = Columns(columns)
    cdef uint8_t[::1] blank = np.empty(table.height, np.uint8)
    cdef Py_ssize_t row, column
    with nogil:
        for row in range(table.height):
            column = 0
            while column < table.width and not table.cell(column, row).length:
                column += 1
            blank[row] = column == table.width
    return np.asarray(blank).view(bool)


cdef inline uint8_t read_number(Cell cell, uint64_t *number) noexcept nogil:
    cdef uint64_t value = 0
    cdef uint8_t digit
    cdef Py_ssize_t i
    number[0] = 0
    if cell.length == 0:
        return IS_BLANK
    if cell.length > 20 or (cell.start[0] == c"0" and cell.length > 1):
        return IS_OTHER
    for i in range(cell.length):
        digit = cell.start[i] - c"0"
        if digit > 9 or (i == 19 and value > (~(<uint64_t> 0) - digit) // 10):
            return IS_OTHER
        value = 10 * value + digit
    number[0] = value
    return IS_NUMBER


cdef inline uint64_t digits_before(const uint8_t *end, Py_ssize_t count, uint64_t *strange) noexcept nogil:
    """The value of the last `count` (1 to 8) of the 8 bytes before `end`. A non-digit is strange."""
    cdef uint64_t word
    memcpy(&word, end - 8, 8)
    word = (word ^ c"0" * EACH_BYTE) >> 8 * (8 - count) << 8 * (8 - count)
    strange[0] |= (word | word + 0x76 * EACH_BYTE) & 0x80 * EACH_BYTE
    # Neighbouring digits merge into pairs, then fours, then all eight.
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFULL
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFULL
    return (word * 10000 + (word >> 32)) & 0xFFFFFFFFULL


cdef inline void read_run(Cells first, Py_ssize_t row, Py_ssize_t n, uint64_t *values, uint8_t *forms) noexcept nogil:
    """As read_number for `n` cells side by side, but with no branch on each digit of up to 16."""
    cdef const int32_t *offsets = first.offsets + row * first.stride
    cdef const uint8_t *data = first.data
    cdef Py_ssize_t i, end, length, gap = first.gap
    cdef uint64_t value, strange
    for i in range(n):
        end, strange = offsets[i + 1] - gap, 0
        length = end - offsets[i]
        if end >= 16 and 0 < length <= 16:
            if length <= 8:
                value = digits_before(data + end, length, &strange)
            else:
                value = digits_before(data + end, 8, &strange)
                value += digits_before(data + end - 8, length - 8, &strange) * 100_000_000
            if not strange and value >= LEAST_OF_LENGTH[length]:
                values[i], forms[i] = value, IS_NUMBER
                continue
        forms[i] = read_number(trimmed(data + offsets[i], length), &values[i])


def read_numbers(columns):
    """The value and form of each cell, both (rows, columns). A NUMBER is digits with no 0 in front."""
    cdef Columns table = Columns(columns)
    cdef uint64_t[:, ::1] values = np.empty((table.height, table.width), np.uint64)
    cdef uint8_t[:, ::1] forms = np.empty((table.height, table.width), np.uint8)
    cdef Py_ssize_t[::1] starts = table.run_starts()
    cdef Py_ssize_t row, run, at
    with nogil:
        for row in range(table.height):
            for run in range(starts.shape[0] - 1):
                at = starts[run]
                read_run(
                    <Cells> <void *> table.addresses[at], row, starts[run + 1] - at, &values[row, at], &forms[row, at]
                )
    return np.asarray(values), np.asarray(forms)


cdef struct Slot:
    uint64_t key
    int32_t code
    int32_t size  # The length of its cell plus one, so that a free slot is all zeros.


cdef inline uint64_t key_of(Cell cell, const uint8_t *data) noexcept nogil:
    """The bytes themselves of a cell of up to 8, else a hash. `data` is the start of the text that it lies in."""
    cdef uint64_t word = 0, key = SEED
    cdef Py_ssize_t i
    if cell.length == 0 or cell.start + cell.length - data < 8:
        memcpy(&word, cell.start, cell.length)
        return word
    memcpy(&word, cell.start + cell.length - 8, 8)
    if cell.length <= 8:
        return word >> 8 * (8 - cell.length)
    for i in range(0, cell.length - 8, 8):
        key = mixed(key ^ word)
        memcpy(&word, cell.start + i, 8)
    return mixed(key) ^ word


cdef inline uint64_t mixed(uint64_t key) noexcept nogil:
    key *= 0x9E3779B97F4A7C15ULL
    return key ^ key >> 32


cdef inline size_t home_of(uint64_t key) noexcept nogil:
    return mixed(mixed(key ^ SEED))


cdef Slot *doubled(Slot *slots, size_t n_slots) noexcept nogil:
    """A table of twice the size in place of this one, or NULL if there is no memory for it."""
    cdef Slot *larger = <Slot *> calloc(2 * n_slots, sizeof(Slot))
    cdef size_t old, new
    for old in range(n_slots if larger else 0):
        if slots[old].size:
            new = home_of(slots[old].key) & (2 * n_slots - 1)
            while larger[new].size:
                new = (new + 1) & (2 * n_slots - 1)
            larger[new] = slots[old]
    free(slots)
    return larger


cdef Py_ssize_t code_cells(Columns table, const uint8_t *chosen, Cell *words, int32_t *codes) noexcept nogil:
    """Fill `words` and `codes`, and return the number of words, or -1 if memory ran out."""
    cdef size_t at, n_slots = 1024, n_words = 0
    cdef Slot *slots = <Slot *> calloc(n_slots, sizeof(Slot))
    cdef Py_ssize_t row, column, width = table.width
    cdef const size_t *addresses = &table.addresses[0]
    cdef Cell cell
    cdef uint64_t key
    for row in range(table.height):
        for column in range(width):
            if chosen and not chosen[row * width + column]:
                continue
            if slots and 4 * n_words > n_slots:
                slots = doubled(slots, n_slots)
                n_slots *= 2
            if not slots:
                return -1
            cell = cell_at(<Cells> <void *> addresses[column], row)
            key = key_of(cell, (<Cells> <void *> addresses[column]).data)
            at = home_of(key) & (n_slots - 1)
            while slots[at].size and (
                (slots[at].key != key) | (slots[at].size != cell.length + 1)
                or (cell.length > 8 and memcmp(words[slots[at].code].start, cell.start, cell.length))
            ):
                at = (at + 1) & (n_slots - 1)
            if not slots[at].size:
                slots[at], words[n_words] = Slot(key, n_words, cell.length + 1), cell
                n_words += 1
            codes[0] = slots[at].code
            codes += 1
    free(slots)
    return n_words


def distinct_cells(columns, const uint8_t[:, ::1] chosen=None):
    """The different cells as they first appear, and the index among them of each cell, row after row.

    With a (rows, columns) mask, only the cells that it chooses count.
    """
    cdef Columns table = Columns(columns)
    if chosen is not None and (chosen.shape[0], chosen.shape[1]) != (table.height, table.width):
        raise ValueError("the mask does not fit the columns")
    cdef Py_ssize_t i, n_words, n_bytes = 0
    cdef Py_ssize_t n_cells = table.height * table.width if chosen is None else np.count_nonzero(chosen)
    cdef const uint8_t *mask = NULL
    if chosen is not None:
        mask = &chosen[0, 0]
    cdef int32_t[::1] codes = np.empty(n_cells, np.int32)
    cdef uint64_t[:, ::1] room = np.empty((n_cells, sizeof(Cell) // 8), np.uint64)
    cdef Cell *words = <Cell *> &room[0, 0]
    with nogil:
        n_words = code_cells(table, mask, words, &codes[0])
        for i in range(n_words):
            n_bytes += words[i].length
    if n_words < 0:
        raise MemoryError("no room for the different cells of a block")
    cdef Builder built = Builder(n_words, n_bytes)
    with nogil:
        for i in range(n_words):
            built.append(words[i])
    return built.finish(), np.asarray(codes)


cdef inline uint8_t hex_value(uint8_t digit) noexcept nogil:
    """Above 15 for what is no hex digit. It is arithmetic, not a table, so that loops over it become vectors."""
    cdef uint8_t decimal = digit - c"0", letter = (digit | 32) - c"a"
    return decimal if decimal < 10 else letter + 10 if letter < 6 else 16


cdef inline bint pack_hex(const uint8_t *digits, Py_ssize_t n_digits, uint8_t *packed) noexcept nogil:
    cdef uint8_t high, low, seen = 0
    cdef Py_ssize_t i
    for i in range(n_digits >> 1):
        high = hex_value(digits[2 * i])
        low = hex_value(digits[2 * i + 1])
        packed[i] = high << 4 | low
        seen |= high | low
    if n_digits & 1:
        high = hex_value(digits[n_digits - 1])
        packed[n_digits >> 1] = high << 4
        seen |= high
    return seen < 16


def read_hex(Cells cells not None, Py_ssize_t n_digits):
    """The bytes of each cell, and whether it is `n_digits` hex digits, after an optional 0x."""
    cdef uint8_t[:, ::1] packed = np.zeros((cells.size, (n_digits + 1) // 2), np.uint8)
    cdef uint8_t[::1] valid = np.zeros(cells.size, np.uint8)
    cdef Py_ssize_t row
    cdef Cell cell
    with nogil:
        for row in range(cells.size):
            cell = cell_at(cells, row)
            if cell.length > 2 and cell.start[0] == c"0" and cell.start[1] | 32 == c"x":
                cell = Cell(cell.start + 2, cell.length - 2)
            valid[row] = cell.length == n_digits and pack_hex(cell.start, n_digits, &packed[row, 0])
    return np.asarray(packed), np.asarray(valid).view(bool)


def read_letters(Cells cells not None, size_t offset, size_t length, bint capitals):
    """`length` bytes of each cell from `offset`, and whether they are all there and visible ASCII."""
    cdef uint8_t[:, ::1] letters = np.zeros((cells.size, length), np.uint8)
    cdef uint8_t[::1] valid = np.zeros(cells.size, np.uint8)
    cdef uint8_t letter, strange, shift = 32 * capitals
    cdef Py_ssize_t row
    cdef size_t i
    cdef Cell cell
    with nogil:
        for row in range(cells.size):
            cell = cell_at(cells, row)
            if <size_t> cell.length < offset or cell.length - offset < length:
                continue
            strange = 0
            for i in range(length):
                letter = cell.start[offset + i]
                strange |= <uint8_t> (letter - 33) > 93
                letters[row, i] = letter - (shift if <uint8_t> (letter - c"a") < 26 else 0)
            valid[row] = not strange
    return np.asarray(letters), np.asarray(valid).view(bool)
