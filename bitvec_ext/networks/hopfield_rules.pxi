# The fields of a Hopfield network under each rule. `patterns[mu]` is a pattern and its opposite, as states are held.
#
# Hebbian and projection weights have the rank of the patterns, so they are never formed: a field is a sum over
# patterns, each weighted by its overlap with the state. Clipped weights are a phase table of one axis.

cdef enum:
    DOT_LANES = 16


cdef class WholeWeights(Couplings):
    cdef const int32_t[::1] thresholds
    cdef int32_t* fields

    cdef int allocate_fields(self, thresholds) except -1:
        self.thresholds = thresholds
        self.allocate(self.thresholds.shape[0])
        self.fields = <int32_t*>self.scratch.take(64 * self.n_words, 4)
        return 0

    cdef void sum_fields(self, const uint64_t* state) noexcept nogil:
        """Fill `fields` and `spins`."""

    cdef double assess(self, const uint64_t* state) noexcept nogil:
        cdef const int32_t* thresholds = &self.thresholds[0]
        cdef const int32_t* fields = self.fields
        cdef const int32_t* spins = self.spins
        cdef uint8_t* fires = self.fires
        cdef Py_ssize_t i, n_neurons = self.n_neurons
        cdef int64_t alignment = 0
        self.sum_fields(state)
        for i in range(n_neurons):
            alignment += fields[i] * spins[i]
        for i in range(n_neurons):
            fires[i] = fields[i] >= thresholds[i]
        return alignment

    cdef void copy_fields(self, double* fields) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_neurons):
            fields[i] = self.fields[i]


cdef inline void flip(
    uint64_t* state, int32_t* overlaps, const int8_t* column, Py_ssize_t n_patterns, Py_ssize_t i
) noexcept nogil:
    """Flip neuron i, whose value in each pattern is `column`."""
    cdef int32_t change = -2 * spin(state, i)
    cdef Py_ssize_t mu
    state[i >> 6] ^= (<uint64_t>1) << (i & 63)
    for mu in range(n_patterns):
        overlaps[mu] += change * column[mu]


@cython.final
cdef class HebbWeights(WholeWeights):
    """`columns[i]` is neuron i's value in each pattern, padded with zeros to whole DOT_LANES."""

    cdef const uint64_t[:, :, ::1] patterns
    cdef const int8_t[:, ::1] columns
    cdef int32_t* overlaps
    cdef Row* rows
    cdef Row zeros
    cdef vec* planes

    def __init__(self, patterns, columns, thresholds):
        self.patterns, self.columns = patterns, columns
        self.allocate_fields(thresholds)
        self.overlaps = <int32_t*>self.scratch.take(self.columns.shape[1], 4)
        self.rows = <Row*>self.scratch.take(self.patterns.shape[0] + 16, sizeof(Row))
        self.zeros = <Row>self.scratch.take(self.patterns.shape[2], 8)
        self.planes = <vec*>self.scratch.take(self.patterns.shape[2] * (MOST_PLANES + 4), 8)
        memset(self.overlaps, 0, 4 * self.columns.shape[1])
        memset(<void*>self.zeros, 0, 8 * self.patterns.shape[2])

    cdef void sum_fields(self, const uint64_t* state) noexcept nogil:
        """Each pattern, or its opposite, is counted once for each set bit of its overlap, at that bit's weight."""
        cdef Py_ssize_t mu, i, n_rows, n_patterns = self.patterns.shape[0], row_words = self.patterns.shape[2]
        cdef const int32_t* overlaps = self.overlaps
        cdef const uint64_t* patterns = &self.patterns[0, 0, 0]
        cdef int32_t* fields = self.fields
        cdef const int32_t* spins = self.spins
        cdef Row* rows = self.rows
        cdef int32_t total = 0, levels = 0
        cdef int level, n_planes
        measure_overlaps(self.overlaps, self.patterns, state, self.n_neurons)
        for mu in range(n_patterns):
            total += strength(overlaps[mu], True)
            levels |= strength(overlaps[mu], True)
        n_planes = max(bit_length(total), bit_length(levels) + 3)
        memset(self.planes, 0, 8 * row_words * n_planes)
        while levels:
            level, levels, n_rows = lowest_bit(levels), levels & (levels - 1), 0
            for mu in range(n_patterns):
                rows[n_rows] = patterns + (2 * mu + (overlaps[mu] < 0)) * row_words
                n_rows += (strength(overlaps[mu], True) >> level) & 1
            pad_rows(rows, n_rows, self.zeros)
            count_rows(self.planes, n_planes, level, rows, n_rows, 0, self.n_words, False)
        spell_spins(self.spins, state, self.n_words, -1, 1)
        for i in range(64 * self.n_words):
            fields[i] = -total - <int32_t>n_patterns * spins[i]
        add_counters(fields, self.planes, n_planes, self.n_words, 0, 2)

    cdef void update_in_turn(self, uint64_t* state, const int64_t* order) noexcept nogil:
        cdef Py_ssize_t turn, i, mu, length = self.columns.shape[1]
        cdef const int32_t* overlaps = self.overlaps
        cdef const int8_t* column
        cdef int32_t field
        for turn in range(self.n_neurons):
            i = order[turn]
            column, field = &self.columns[i, 0], -<int32_t>self.patterns.shape[0] * self.spins[i]
            for mu in range(length):
                field += column[mu] * overlaps[mu]
            if (field >= self.thresholds[i]) != (self.spins[i] > 0):
                flip(state, self.overlaps, column, length, i)


@cython.final
cdef class ClippedWeights(WholeWeights):
    cdef Table table
    cdef Terms terms

    def __init__(self, Table table, thresholds):
        self.table = table
        self.allocate_fields(thresholds)
        self.terms = table.new_terms(self.scratch, table.n_inputs)

    cdef void sum_fields(self, const uint64_t* state) noexcept nogil:
        spell_spins(self.spins, state, self.n_words, 1, 0)  # As phase states.
        self.table.sum_fields(self.fields, &self.terms, self.spins)
        spell_spins(self.spins, state, self.n_words, -1, 1)

    cdef void update_in_turn(self, uint64_t* state, const int64_t* order) noexcept nogil:
        cdef Py_ssize_t turn, i, before
        cdef Row added, subtracted
        for turn in range(self.n_neurons):
            i = order[turn]
            if (self.fields[i] >= self.thresholds[i]) != (self.spins[i] > 0):
                state[i >> 6] ^= (<uint64_t>1) << (i & 63)
                before = self.spins[i] < 0
                added, subtracted = self.table.row(i, before ^ 1), self.table.row(i, before)
                add_few_bit_rows(self.fields, Terms(&added, &subtracted, 1, 1, False), 0, self.n_words, 2)


def clip_weights(const uint64_t[:, :, ::1] patterns, uint64_t[:, :, ::1] table, Py_ssize_t start, Py_ssize_t stop):
    """Mark the positive and the negative weights of some neurons, by counting the patterns that agree with each."""
    cdef Scratch scratch = Scratch()
    cdef Py_ssize_t i, mu, v, sign, n_patterns = patterns.shape[0], n_words = patterns.shape[2]
    cdef int n_planes = max(4, bit_length(n_patterns))
    cdef Terms terms = new_terms(scratch, n_patterns, False)
    cdef vec* planes = <vec*>scratch.take(n_words * n_planes, 8)
    cdef uint64_t* marks = <uint64_t*>scratch.take(3 * n_words, 8)  # Positive, negative, and a row of zeros.
    memset(marks, 0, 24 * n_words)
    terms.n_added = n_patterns
    with nogil:
        for i in range(start, stop):
            for mu in range(n_patterns):
                terms.added[mu] = &patterns[mu, spin(&patterns[mu, 0, 0], i) < 0, 0]
            memset(planes, 0, 8 * n_words * n_planes)
            count_terms(planes, n_planes, &terms, marks + 2 * n_words, 0, n_words)
            for v in range(n_words // VEC_WORDS):
                vec_store(marks + v * VEC_WORDS, at_least(planes + v * n_planes, n_planes, n_patterns // 2 + 1))
                vec_store(
                    marks + n_words + v * VEC_WORDS, ~at_least(planes + v * n_planes, n_planes, (n_patterns + 1) // 2)
                )
            marks[i >> 6] &= ~((<uint64_t>1) << (i & 63))
            for sign in range(2):
                memcpy(&table[i, sign, 0], marks + sign * n_words, 8 * table.shape[2])


cdef inline void dot_in_lanes(float* out, const float* left, const float* right, Py_ssize_t length) noexcept nogil:
    cdef float sums[DOT_LANES]
    cdef Py_ssize_t group, lane
    for lane in range(DOT_LANES):
        sums[lane] = 0
    for group in range(length // DOT_LANES):
        for lane in range(DOT_LANES):
            sums[lane] += left[group * DOT_LANES + lane] * right[group * DOT_LANES + lane]
    memcpy(out, sums, sizeof(sums))


cdef inline void add_pairs(float* sums, const float* terms, int count) noexcept nogil:
    cdef int i
    for i in range(count):
        sums[i] = terms[2 * i] + terms[2 * i + 1]


@cython.final
cdef class ProjectionWeights(Couplings):
    """The weights `duals @ columns.T`, less their diagonal. Both are padded as Hebb's `columns` are."""

    cdef const uint64_t[:, :, ::1] patterns
    cdef const int8_t[:, ::1] columns
    cdef const float[:, ::1] duals
    cdef const float[::1] diagonal, thresholds
    cdef int32_t* overlaps
    cdef float* factors  # The overlaps as floats.
    cdef float* fields

    def __init__(self, patterns, columns, duals, diagonal, thresholds):
        self.patterns, self.columns, self.duals = patterns, columns, duals
        self.diagonal, self.thresholds = diagonal, thresholds
        self.allocate(self.columns.shape[0])
        self.overlaps = <int32_t*>self.scratch.take(self.columns.shape[1], 4)
        self.factors = <float*>self.scratch.take(self.columns.shape[1], 4)
        self.fields = <float*>self.scratch.take(64 * self.n_words, 4)
        memset(self.fields, 0, 256 * self.n_words)
        memset(self.overlaps, 0, 4 * self.columns.shape[1])

    cdef inline void update_factors(self) noexcept nogil:
        cdef Py_ssize_t mu
        for mu in range(self.columns.shape[1]):
            self.factors[mu] = <float>self.overlaps[mu]

    cdef inline void find_fields(self, Py_ssize_t first, int count) noexcept nogil:
        """For up to DOT_LANES neurons. Sums are in a fixed order, so that every instruction set rounds alike."""
        cdef Py_ssize_t i, length = self.columns.shape[1]
        cdef const float* duals = &self.duals[first, 0]
        cdef float sums[DOT_LANES * DOT_LANES]
        cdef float halves[8 * DOT_LANES]
        for i in range(count):
            dot_in_lanes(sums + i * DOT_LANES, duals + i * length, self.factors, length)
        add_pairs(halves, sums, 8 * count)
        add_pairs(sums, halves, 4 * count)
        add_pairs(halves, sums, 2 * count)
        add_pairs(sums, halves, count)
        for i in range(count):
            sums[i] -= self.diagonal[first + i] * self.spins[first + i]
        memcpy(self.fields + first, sums, 4 * count)

    cdef double assess(self, const uint64_t* state) noexcept nogil:
        cdef Py_ssize_t i, lane, n_neurons = self.n_neurons
        cdef const float* thresholds = &self.thresholds[0]
        cdef const float* fields = self.fields
        cdef const int32_t* spins = self.spins
        cdef uint8_t* fires = self.fires
        cdef double alignments[DOT_LANES]
        measure_overlaps(self.overlaps, self.patterns, state, n_neurons)
        self.update_factors()
        spell_spins(self.spins, state, self.n_words, -1, 1)
        for i in range(n_neurons // DOT_LANES):
            self.find_fields(i * DOT_LANES, DOT_LANES)
        for i in range(n_neurons - n_neurons % DOT_LANES, n_neurons):
            self.find_fields(i, 1)
        for i in range(n_neurons):
            fires[i] = fields[i] >= thresholds[i]
        memset(alignments, 0, sizeof(alignments))
        for i in range(64 // DOT_LANES * self.n_words):
            for lane in range(DOT_LANES):
                alignments[lane] += fields[i * DOT_LANES + lane] * spins[i * DOT_LANES + lane]
        for lane in range(1, DOT_LANES):
            alignments[0] += alignments[lane]
        return alignments[0]

    cdef void copy_fields(self, double* fields) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_neurons):
            fields[i] = self.fields[i]

    cdef void update_in_turn(self, uint64_t* state, const int64_t* order) noexcept nogil:
        cdef Py_ssize_t turn, i
        for turn in range(self.n_neurons):
            i = order[turn]
            self.find_fields(i, 1)
            if (self.fields[i] >= self.thresholds[i]) != (self.spins[i] > 0):
                flip(state, self.overlaps, &self.columns[i, 0], self.columns.shape[1], i)
                self.update_factors()
