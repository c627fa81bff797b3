# Rows of bits that fill half a vector or less are counted for several queries at once, side by side.

cdef enum:
    MOST_STACKED_INPUTS = 2048  # Past this, the copies leave the cache.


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
    return max(1, 8 * VEC_WORDS // table.row_bytes) if table.bits and table.n_inputs <= MOST_STACKED_INPUTS else 1


@cython.final
cdef class Stack:
    cdef Table table
    cdef Scratch scratch
    cdef Terms terms
    cdef uint64_t* copies
    cdef int32_t* states

    def __init__(self, Table table):
        cdef Py_ssize_t j, n_inputs = table.n_inputs, n_rows = n_inputs << table.phase
        self.table, self.scratch = table, Scratch()
        self.states = <int32_t*>self.scratch.take(n_inputs, 4)
        self.copies = <uint64_t*>self.scratch.take(n_rows, sizeof(vec))
        memset(self.copies, 0, n_rows * sizeof(vec))
        self.terms = new_terms(self.scratch, n_inputs, False)
        self.terms.n_added, self.terms.n_subtracted = n_inputs, n_rows - n_inputs
        for j in range(n_inputs):
            self.terms.added[j] = self.copies + (j << table.phase) * VEC_WORDS
            self.terms.subtracted[j] = self.terms.added[j] + VEC_WORDS

    cdef inline void place(self, Py_ssize_t slot, int row_words, bint complete) noexcept nogil:
        cdef uint64_t* copies = self.copies + slot * row_words
        cdef const uint64_t* rows = <const uint64_t*>self.table.weights
        cdef Py_ssize_t input_words = self.table.rows_an_input * row_words, n_inputs = self.table.n_inputs
        # Constants give each form a loop of its own.
        if self.table.phase and complete:
            copy_rows(copies, rows, input_words, self.states, n_inputs, row_words, True, True)
        elif self.table.phase:
            copy_rows(copies, rows, input_words, self.states, n_inputs, row_words, True, False)
        elif complete:
            copy_rows(copies, rows, input_words, self.states, n_inputs, row_words, False, True)
        else:
            copy_rows(copies, rows, input_words, self.states, n_inputs, row_words, False, False)

    cdef int tally(self, void* sums, Batch queries, Py_ssize_t first, Py_ssize_t count) except -1 nogil:
        """Query `first + slot` gets the columns from `slot` times a row's length on."""
        cdef Py_ssize_t slot
        for slot in range(count):
            queries.read(first + slot, 0, self.table.n_inputs, self.states)
            if VEC_WORDS > 4 and self.table.row_bytes == 32:
                self.place(slot, 4, queries.unknown == NULL)
            elif VEC_WORDS > 2 and self.table.row_bytes == 16:
                self.place(slot, 2, queries.unknown == NULL)
            else:
                self.place(slot, 1, queries.unknown == NULL)
        self.table.sum_afresh(sums, &self.terms, 0, VEC_COLUMNS)
        return 0
