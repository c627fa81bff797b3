# Rows of bits that fill half a vector or less are counted for several queries at once, side by side.

cdef enum:
    STACKED_INPUTS = 128  # At a time, so that the copies stay in the first-level cache.


cdef inline void copy_rows(
    uint64_t* copies, const uint64_t* rows, Py_ssize_t input_words, const int32_t* states, Py_ssize_t n_inputs,
    int row_words, bint phase, bint complete
) noexcept nogil:
    """Copy each input's row, and for phase its opposite, to places a vector apart. An unknown input gives zeros."""
    cdef uint64_t row[VEC_WORDS]
    cdef uint64_t known = ~<uint64_t>0
    cdef Py_ssize_t j
    cdef int sign, word
    for j in range(n_inputs):
        if not complete:
            known = ~<uint64_t><int64_t>(states[j] >> 31)
        for sign in range(1 + phase):
            memcpy(row, rows + ((<uint32_t>states[j] & known) ^ sign) * row_words, 8 * row_words)
            for word in range(row_words):
                row[word] &= known
            memcpy(copies, row, 8 * row_words)
            copies += VEC_WORDS
        rows += input_words


cdef Py_ssize_t queries_a_vector(Table table) noexcept:
    return max(1, 8 * VEC_WORDS // table.row_bytes) if table.bits else 1


@cython.final
cdef class Stack:
    cdef Table table
    cdef Scratch scratch
    cdef Terms terms
    cdef uint64_t* copies
    cdef int32_t* states

    def __init__(self, Table table):
        cdef Py_ssize_t n_bytes = (min(table.n_inputs, <Py_ssize_t>STACKED_INPUTS) << table.phase) * sizeof(vec)
        self.table, self.scratch = table, Scratch()
        self.states = <int32_t*>self.scratch.take(STACKED_INPUTS, 4)
        self.copies = <uint64_t*>self.scratch.take(n_bytes, 1)
        self.terms = new_terms(self.scratch, STACKED_INPUTS, False)
        memset(self.copies, 0, n_bytes)

    cdef inline void place(
        self, Py_ssize_t slot, Py_ssize_t first_input, Py_ssize_t n_inputs, int row_words, bint complete
    ) noexcept nogil:
        cdef Py_ssize_t input_words = self.table.rows_an_input * row_words
        cdef const uint64_t* rows = <const uint64_t*>self.table.weights + first_input * input_words
        cdef uint64_t* copies = self.copies + slot * row_words
        # Constants give each form a loop of its own.
        if self.table.phase and complete:
            copy_rows(copies, rows, input_words, self.states, n_inputs, row_words, True, True)
        elif self.table.phase:
            copy_rows(copies, rows, input_words, self.states, n_inputs, row_words, True, False)
        elif complete:
            copy_rows(copies, rows, input_words, self.states, n_inputs, row_words, False, True)
        else:
            copy_rows(copies, rows, input_words, self.states, n_inputs, row_words, False, False)

    cdef inline void list_copies(self, Py_ssize_t n_inputs) noexcept nogil:
        cdef Py_ssize_t j, stride = VEC_WORDS << self.table.phase
        cdef Terms terms = self.terms
        cdef Row copies = self.copies
        for j in range(n_inputs):
            terms.added[j], terms.subtracted[j] = copies + j * stride, copies + j * stride + VEC_WORDS
        self.terms.n_added, self.terms.n_subtracted = n_inputs, n_inputs * self.table.phase

    cdef int tally(self, void* sums, Batch queries, Py_ssize_t first, Py_ssize_t count) except -1 nogil:
        """Query `first + slot` gets the columns from `slot` times a row's length on."""
        cdef Py_ssize_t slot, n_inputs, j = 0
        cdef bint complete = queries.unknown == NULL
        memset(sums, 0, self.table.sums_bytes(VEC_COLUMNS))
        while j < self.table.n_inputs:
            n_inputs = min(self.table.n_inputs - j, <Py_ssize_t>STACKED_INPUTS)
            for slot in range(count):
                queries.read(first + slot, j, n_inputs, self.states)
                if VEC_WORDS > 4 and self.table.row_bytes == 32:
                    self.place(slot, j, n_inputs, 4, complete)
                elif VEC_WORDS > 2 and self.table.row_bytes == 16:
                    self.place(slot, j, n_inputs, 2, complete)
                else:
                    self.place(slot, j, n_inputs, 1, complete)
            self.list_copies(n_inputs)
            self.table.accumulate(sums, &self.terms, 0, VEC_COLUMNS)
            j += n_inputs
        return 0
