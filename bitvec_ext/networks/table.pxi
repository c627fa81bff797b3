# The four forms of weights, and the rule by which a neuron picks its state.
#
#   4-byte         weights[input, state, column]
#   4-byte phase   weights[input, axis, column]; a negative state subtracts its axis's row
#   bits           weights[input, state, word]
#   bits, phase    the same; the row of state s marks the weights of +1 and that of s ^ 1 the weights of -1

@cython.final
cdef class Table:
    """Weights that are ready to sum. Make a new one whenever they change."""

    cdef object arrays
    cdef Scratch copies
    cdef const uint8_t* weights
    cdef const int64_t* loads
    cdef Row zeros
    # A vector may be read from any word of a row, so the rows at the very end are read from a padded copy.
    cdef const uint8_t* tail
    cdef Py_ssize_t tail_start
    cdef Py_ssize_t n_inputs, n_states, n_outputs, width, n_columns, n_fields, rows_an_input, row_bytes
    cdef bint bits, phase

    def __init__(self, cnp.ndarray weights, Py_ssize_t n_outputs, Py_ssize_t width, bint phase, cnp.ndarray loads):
        """With `loads`, the number of patterns in each column, decisions carry the linear term."""
        self.arrays = weights, loads
        self.weights = <uint8_t*>cnp.PyArray_DATA(weights)
        self.loads = NULL if loads is None else <int64_t*>cnp.PyArray_DATA(loads)
        self.bits, self.phase = cnp.PyArray_ITEMSIZE(weights) == 8, phase
        self.n_inputs, self.rows_an_input = weights.shape[0], weights.shape[1]
        self.n_states = self.rows_an_input * (2 if phase and not self.bits else 1)
        self.n_outputs, self.width, self.n_columns = n_outputs, width, n_outputs * width
        self.n_fields = (self.n_columns + 63) // 64 * 64
        self.row_bytes = weights.shape[2] * cnp.PyArray_ITEMSIZE(weights)
        cdef Py_ssize_t n_bytes = self.n_inputs * self.rows_an_input * self.row_bytes
        self.tail_start = n_bytes
        if self.bits:
            self.copies = Scratch()
            self.zeros = <Row>self.padded_copy(0, 0)
            self.tail_start = max(0, n_bytes - self.row_bytes - LINE_BYTES)
            self.tail = self.padded_copy(self.tail_start, n_bytes)

    cdef uint8_t* padded_copy(self, Py_ssize_t start, Py_ssize_t stop) except NULL:
        cdef uint8_t* copy = <uint8_t*>self.copies.take(self.row_bytes + 2 * LINE_BYTES, 1)
        memset(copy, 0, self.row_bytes + 2 * LINE_BYTES)
        memcpy(copy, self.weights + start, stop - start)
        return copy

    cdef inline Row row(self, Py_ssize_t j, Py_ssize_t index) noexcept nogil:
        cdef Py_ssize_t at = (j * self.rows_an_input + index) * self.row_bytes
        return <Row>(self.weights + at if at < self.tail_start else self.tail + (at - self.tail_start))

    cdef inline void push(self, Terms* terms, Py_ssize_t j, int32_t state, bint negated) noexcept nogil:
        """List what input j in this state adds to the fields, or its opposite."""
        cdef bint known = state != UNKNOWN
        state = max(state, 0)
        if self.phase and self.bits:
            terms.added[terms.n_added] = self.row(j, state ^ negated)
            terms.subtracted[terms.n_subtracted] = self.row(j, state ^ negated ^ 1)
            terms.n_added += known
            terms.n_subtracted += known
            return
        if self.phase:
            negated ^= state & 1
        terms.added[terms.n_added] = terms.subtracted[terms.n_subtracted] = self.row(j, state >> self.phase)
        terms.n_added += known & (negated ^ 1)
        terms.n_subtracted += known & negated

    cdef void pick_bit_rows(self, Row* rows, const int32_t* states, int32_t flip) noexcept nogil:
        """One row an input, without a branch or a running index, so that the loop vectorises."""
        cdef size_t at = <size_t>self.weights, input_bytes = self.rows_an_input * self.row_bytes
        cdef size_t row, hidden, zeros = <size_t>self.zeros, row_bytes = self.row_bytes
        cdef Py_ssize_t j, n_inputs = self.n_inputs
        for j in range(n_inputs):
            row = at + <uint32_t>(states[j] ^ flip) * row_bytes
            hidden = <size_t><int64_t>(states[j] >> 31)
            (<size_t*>rows)[j] = row & ~hidden | zeros & hidden
            at += input_bytes
        for j in range(self.tail_start // <Py_ssize_t>input_bytes, n_inputs):
            if states[j] != UNKNOWN:
                rows[j] = self.row(j, states[j] ^ flip)

    cdef void gather(self, Terms* terms, const int32_t* states) noexcept nogil:
        """List the rows of a whole query."""
        cdef Terms listed = Terms(terms.added, terms.subtracted, 0, 0)
        cdef Py_ssize_t j
        if self.bits:
            self.pick_bit_rows(listed.added, states, 0)
            listed.n_added = self.n_inputs
            if self.phase:
                self.pick_bit_rows(listed.subtracted, states, 1)
                listed.n_subtracted = self.n_inputs
        else:
            for j in range(self.n_inputs):
                self.push(&listed, j, states[j], False)
        terms[0] = listed

    cdef void add_terms(
        self, int32_t* fields, Terms* terms, Py_ssize_t start, Py_ssize_t stop, int32_t weight
    ) noexcept nogil:
        """Add columns [start, stop) to `fields`, which holds them in whole 64s. `start` is a multiple of 64."""
        cdef Py_ssize_t first = start // 64, n_words = (stop - start + 63) // 64
        if self.bits:
            add_bit_rows(fields, terms, self.zeros, first, n_words, weight)
        else:
            add_int_rows(fields, terms.added, terms.n_added, start, stop - start, weight)
            add_int_rows(fields, terms.subtracted, terms.n_subtracted, start, stop - start, -weight)

    cdef void add_move(
        self, int32_t* fields, Terms* terms, Py_ssize_t j, int32_t before, int32_t after, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        """Change the fields, as `add_terms` takes them, for input j going from one state to another."""
        cdef Py_ssize_t first = start // 64, n_words = (stop - start + 63) // 64
        terms.n_added = terms.n_subtracted = 0
        self.push(terms, j, after, False)
        self.push(terms, j, before, True)
        # Constant counts unroll the usual cases.
        if not self.bits or before == UNKNOWN:
            self.add_terms(fields, terms, start, stop, 1)
        elif self.phase:
            add_few_bit_rows(fields, Terms(terms.added, terms.subtracted, 2, 2), first, n_words, 1)
        else:
            add_few_bit_rows(fields, Terms(terms.added, terms.subtracted, 1, 1), first, n_words, 1)

    cdef void sum_fields(self, int32_t* fields, Terms* terms, const int32_t* states) noexcept nogil:
        memset(fields, 0, 4 * self.n_fields)
        self.gather(terms, states)
        self.add_terms(fields, terms, 0, self.n_columns, 1)

    cdef inline int64_t score(self, const int32_t* fields, Py_ssize_t i, int32_t state, int64_t known) noexcept nogil:
        """What output i maximises, from its own fields and the number of known inputs."""
        if self.phase:
            return fields[state >> 1] * (1 - 2 * (state & 1))
        if self.loads != NULL:
            return self.n_states * fields[state] - known * self.loads[i * self.width + state]
        return fields[state]

    cdef inline int64_t top_score(self, const int32_t* fields, Py_ssize_t i, int64_t known) noexcept nogil:
        cdef int64_t k, top
        if self.loads == NULL:
            return strongest(fields, self.width, True) if self.phase else strongest(fields, self.width, False)
        cdef const int64_t* loads = self.loads + i * self.width
        top = self.n_states * fields[0] - known * loads[0]
        for k in range(self.width):
            top = max(top, self.n_states * fields[k] - known * loads[k])
        return top

    cdef inline int32_t state_scoring(self, const int32_t* fields, Py_ssize_t i, int64_t known, int64_t top) noexcept nogil:
        """The lowest state whose score is `top`."""
        cdef uint64_t column, first = self.width
        cdef int64_t k, differs
        if self.phase:
            first = first_of_strength(fields, self.width, <int32_t>top, True)
            return <int32_t>(2 * first + (fields[first] < 0))
        if self.loads == NULL:
            return first_of_strength(fields, self.width, <int32_t>top, False)
        cdef const int64_t* loads = self.loads + i * self.width
        for k in range(self.width):
            differs = self.n_states * fields[k] - known * loads[k] != top
            column = k | -differs
            first = min(first, column)
        return <int32_t>first


cdef inline int32_t strength(int32_t field, bint either_sign) noexcept nogil:
    return max(field, -field) if either_sign else field


cdef inline int32_t strongest(const int32_t* fields, int32_t width, bint either_sign) noexcept nogil:
    cdef int32_t k, top = -0x7FFFFFFF
    for k in range(width):
        top = max(top, strength(fields[k], either_sign))
    return top


cdef inline int32_t first_of_strength(
    const int32_t* fields, int32_t width, int32_t top, bint either_sign
) noexcept nogil:
    """A minimum rather than a search, since that vectorises and has no branch to mispredict."""
    cdef uint32_t column, first = width
    cdef int32_t k, differs
    for k in range(width):
        differs = strength(fields[k], either_sign) != top
        column = k | -differs
        first = min(first, column)
    return first
