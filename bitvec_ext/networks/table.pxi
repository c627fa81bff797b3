# The four forms of weights.
#
#   4-byte         weights[input, state, column]
#   4-byte phase   weights[input, axis, column]; a negative state subtracts its axis's row
#   bits           weights[input, state, word]
#   bits, phase    the same; the row of state s marks the weights of +1 and that of s ^ 1 the weights of -1

cdef enum:
    CACHED_BYTES = 1 << 19  # A larger table's rows are fetched ahead of their use.

cdef struct Move:
    int32_t neuron, before, after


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
    cdef int n_planes
    # The last column of each output in a word of bits, if outputs fill words evenly; otherwise 0.
    cdef uint64_t last_columns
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
        self.n_planes = max(4, bit_length(self.n_inputs) + phase)
        if self.bits and 64 % width == 0:
            self.last_columns = ~<uint64_t>0 // (~<uint64_t>0 >> (64 - width)) << (width - 1)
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

    cdef inline void push_move(self, Terms* terms, Move move) noexcept nogil:
        self.push(terms, move.neuron, move.after, False)
        self.push(terms, move.neuron, move.before, True)

    cdef inline void regather(self, Terms* terms, Move move) noexcept nogil:
        """Keep the list of a whole query's rows of bits up to date."""
        terms.added[move.neuron] = self.row(move.neuron, move.after)
        if self.phase:
            terms.subtracted[move.neuron] = self.row(move.neuron, move.after ^ 1)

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
        cdef Terms listed = Terms(terms.added, terms.subtracted, 0, 0, terms.cold)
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

    cdef Terms new_terms(self, Scratch scratch, Py_ssize_t most) except *:
        return new_terms(scratch, most, self.n_inputs * self.rows_an_input * self.row_bytes > CACHED_BYTES)

    cdef void add_terms(
        self, int32_t* fields, Terms* terms, Py_ssize_t start, Py_ssize_t stop, int32_t weight
    ) noexcept nogil:
        """Add columns [start, stop) to `fields`, which holds them in whole 64s. `start` is a multiple of 64."""
        if self.bits:
            add_bit_rows(fields, terms, self.zeros, start // 64, (stop - start + 63) // 64, weight)
        else:
            add_int_rows(fields, terms.added, terms.n_added, start, stop - start, weight)
            add_int_rows(fields, terms.subtracted, terms.n_subtracted, start, stop - start, -weight)

    cdef void sum_fields(self, int32_t* fields, Terms* terms, const int32_t* states) noexcept nogil:
        memset(fields, 0, 4 * self.n_fields)
        self.gather(terms, states)
        self.add_terms(fields, terms, 0, self.n_columns, 1)

    # The methods that follow keep `sums` in the form that decides fastest: a tally for bits, else int32 fields.

    cdef inline Py_ssize_t sums_bytes(self, Py_ssize_t n_columns) noexcept nogil:
        cdef Py_ssize_t n_words = (n_columns + 63) // 64
        return vectors_for(n_words) * self.n_planes * sizeof(vec) if self.bits else 256 * n_words

    cdef inline void accumulate(self, void* sums, Terms* terms, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        if self.bits:
            count_terms(<vec*>sums, self.n_planes, terms, self.zeros, start // 64, (stop - start + 63) // 64)
        else:
            self.add_terms(<int32_t*>sums, terms, start, stop, 1)

    cdef inline void sum_afresh(self, void* sums, Terms* terms, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        memset(sums, 0, self.sums_bytes(stop - start))
        self.accumulate(sums, terms, start, stop)

    cdef void add_move(self, void* sums, Terms* terms, Move move, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t first = start // 64, n_words = (stop - start + 63) // 64
        terms.n_added = terms.n_subtracted = 0
        self.push_move(terms, move)
        if not self.bits or move.before == UNKNOWN:
            self.accumulate(sums, terms, start, stop)
        elif self.phase:
            count_move(<vec*>sums, self.n_planes, terms, first, n_words, True)
        else:
            count_move(<vec*>sums, self.n_planes, terms, first, n_words, False)

    cdef inline void lead(self, Leaders* leaders, const void* sums, size_t column, bint phase) noexcept nogil:
        """Find the leaders in the vector of a tally that holds a column."""
        cdef const vec* planes = <const vec*>sums + column // VEC_COLUMNS * self.n_planes
        find_leaders(leaders, planes, self.n_planes, self.last_columns, self.width, phase)

    cdef inline Choice choose_in_fields(
        self, const int32_t* fields, Py_ssize_t i, int32_t held, int64_t known
    ) noexcept nogil:
        if self.loads != NULL:
            return choose_centred(fields, self.loads + i * self.width, self.width, held, self.n_states, known)
        if self.phase:
            return choose_strongest(fields, self.width, held, True)
        return choose_strongest(fields, self.width, held, False)
