# One sweep of a Hopfield network. States are rows of bits, set for +1, in whole cache lines.
#
# Hebbian and projection weights have the rank of the patterns, so they are never formed: a field is a sum over
# patterns, each weighted by its overlap with the state. Clipped weights are a phase table of one axis.

cdef enum:
    DOT_LANES = 16


cdef inline int32_t spin(const uint64_t* state, Py_ssize_t i) noexcept nogil:
    return 2 * <int32_t>((state[i >> 6] >> (i & 63)) & 1) - 1


cdef inline void spell_spins(
    int32_t* spins, const uint64_t* state, Py_ssize_t n_words, int32_t low, int32_t high
) noexcept nogil:
    cdef uint8_t ones[64]
    cdef Py_ssize_t word
    cdef int lane
    for word in range(n_words):
        spell_bytes(ones, state + word, 1)
        for lane in range(64):
            spins[64 * word + lane] = low + (high - low) * ones[lane]


cdef inline void measure_overlaps(
    int32_t* overlaps, const uint64_t[:, :, ::1] patterns, const uint64_t* state, Py_ssize_t n_neurons
) noexcept nogil:
    cdef Py_ssize_t mu, v, n_words = patterns.shape[2], n_vectors = n_words // VEC_WORDS
    cdef const uint64_t* pattern = &patterns[0, 0, 0]
    cdef uint64_t lanes[VEC_WORDS]
    cdef uint64_t differing
    cdef vec counts
    for mu in range(patterns.shape[0]):
        counts, differing = vec_splat(0), 0
        for v in range(n_vectors):
            counts = counts + vec_popcount(vec_load(pattern + v * VEC_WORDS) ^ vec_load(state + v * VEC_WORDS))
        vec_store(lanes, counts)
        for v in range(VEC_WORDS):
            differing += lanes[v]
        overlaps[mu] = <int32_t>(n_neurons - 2 * differing)
        pattern += 2 * n_words


def overlaps(
    const uint64_t[:, :, ::1] patterns, const uint64_t[:, ::1] states, Py_ssize_t n_neurons, int32_t[:, ::1] out
):
    """The inner product of each state with each pattern. `patterns[mu]` is a pattern and its opposite."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(states.shape[0]):
            measure_overlaps(&out[row, 0], patterns, &states[row, 0], n_neurons)


cdef class WholeWeights:
    """The fields of one state under whole-numbered weights. Subclasses hold the rule."""

    cdef Scratch scratch
    cdef Py_ssize_t n_neurons, n_words
    cdef int32_t* fields
    cdef int32_t* spins

    cdef int allocate(self, Py_ssize_t n_neurons) except -1:
        self.scratch, self.n_neurons, self.n_words = Scratch(), n_neurons, (n_neurons + 63) // 64
        self.fields = <int32_t*>self.scratch.take(64 * self.n_words, 4)
        self.spins = <int32_t*>self.scratch.take(64 * self.n_words, 4)
        return 0

    cdef void sum_fields(self, const uint64_t* state) noexcept nogil:
        """Fill `fields` and `spins`."""

    cdef void update_in_turn(self, uint64_t* state, const int32_t* thresholds, const int64_t* order) noexcept nogil:
        """Follows `sum_fields`."""

    def all_fields(self, const uint64_t[:, ::1] states, int32_t[:, ::1] out):
        cdef Py_ssize_t row
        with nogil:
            for row in range(states.shape[0]):
                self.sum_fields(&states[row, 0])
                memcpy(&out[row, 0], self.fields, 4 * self.n_neurons)

    def sweep(
        self, uint64_t[:, ::1] states, const int32_t[::1] thresholds, const int64_t[::1] order, int64_t[::1] alignments
    ):
        """Update the states in place: all neurons at once if `order` is None, else in that order.

        `alignments` gets the sum of spin times field, before the update.
        """
        cdef const int64_t* turns = NULL
        cdef const int32_t* limits = &thresholds[0]
        cdef const int32_t* fields = self.fields
        cdef const int32_t* spins = self.spins
        cdef Py_ssize_t row, i, n_neurons = self.n_neurons
        cdef Scratch scratch = Scratch()
        cdef uint8_t* fires = <uint8_t*>scratch.take(64 * self.n_words, 1)
        cdef uint64_t word, unstable
        cdef int64_t alignment
        if order is not None:
            turns = &order[0]
        memset(fires, 0, 64 * self.n_words)
        with nogil:
            for row in range(states.shape[0]):
                self.sum_fields(&states[row, 0])
                alignment, unstable = 0, 0
                for i in range(n_neurons):
                    alignment += fields[i] * spins[i]
                for i in range(n_neurons):
                    fires[i] = fields[i] >= limits[i]
                alignments[row] = alignment
                for i in range(self.n_words):
                    word = bytes_to_plane(fires + 64 * i, 0)
                    unstable |= word ^ states[row, i]
                    if turns == NULL:
                        states[row, i] = word
                if turns != NULL and unstable:
                    self.update_in_turn(&states[row, 0], limits, turns)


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

    def __init__(self, patterns, columns):
        self.patterns, self.columns = patterns, columns
        self.allocate(self.columns.shape[0])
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

    cdef void update_in_turn(self, uint64_t* state, const int32_t* thresholds, const int64_t* order) noexcept nogil:
        cdef Py_ssize_t turn, i, mu, length = self.columns.shape[1]
        cdef const int32_t* overlaps = self.overlaps
        cdef const int8_t* column
        cdef int32_t field
        for turn in range(self.n_neurons):
            i = order[turn]
            column, field = &self.columns[i, 0], -<int32_t>self.patterns.shape[0] * self.spins[i]
            for mu in range(length):
                field += column[mu] * overlaps[mu]
            if (field >= thresholds[i]) != (self.spins[i] > 0):
                flip(state, self.overlaps, column, length, i)


@cython.final
cdef class ClippedWeights(WholeWeights):
    cdef Table table
    cdef Terms terms

    def __init__(self, Table table):
        self.table = table
        self.allocate(table.n_inputs)
        self.terms = table.new_terms(self.scratch, table.n_inputs)

    cdef void sum_fields(self, const uint64_t* state) noexcept nogil:
        spell_spins(self.spins, state, self.n_words, 1, 0)  # As phase states.
        self.table.sum_fields(self.fields, &self.terms, self.spins)
        spell_spins(self.spins, state, self.n_words, -1, 1)

    cdef void update_in_turn(self, uint64_t* state, const int32_t* thresholds, const int64_t* order) noexcept nogil:
        cdef Py_ssize_t turn, i, before
        cdef Row added, subtracted
        for turn in range(self.n_neurons):
            i = order[turn]
            if (self.fields[i] >= thresholds[i]) != (self.spins[i] > 0):
                state[i >> 6] ^= (<uint64_t>1) << (i & 63)
                before = self.spins[i] < 0
                added, subtracted = self.table.row(i, before ^ 1), self.table.row(i, before)
                add_few_bit_rows(self.fields, Terms(&added, &subtracted, 1, 1, False), 0, self.n_words, 2)


def project_in_turn(
    const int8_t[:, ::1] columns,
    const float[:, ::1] duals,
    const float[::1] diagonal,
    const float[::1] thresholds,
    const int64_t[::1] order,
    int32_t[:, ::1] overlaps,
    uint64_t[:, ::1] states,
):
    """One asynchronous sweep under the weights `duals @ columns.T`, less their diagonal."""
    cdef Py_ssize_t row, turn, i, group, length = columns.shape[1]
    cdef const float* dual
    cdef int32_t* overlap
    cdef float sums[DOT_LANES]
    cdef int lane, half, own
    with nogil:
        for row in range(states.shape[0]):
            overlap = &overlaps[row, 0]
            for turn in range(order.shape[0]):
                i = order[turn]
                dual = &duals[i, 0]
                # A fixed number of partial sums, so that every instruction set rounds alike.
                for lane in range(DOT_LANES):
                    sums[lane] = 0
                for group in range(length // DOT_LANES):
                    for lane in range(DOT_LANES):
                        sums[lane] += dual[group * DOT_LANES + lane] * <float>overlap[group * DOT_LANES + lane]
                for half in range(3, -1, -1):
                    for lane in range(1 << half):
                        sums[lane] += sums[lane + (1 << half)]
                own = spin(&states[row, 0], i)
                if (sums[0] - diagonal[i] * own >= thresholds[i]) != (own > 0):
                    flip(&states[row, 0], overlap, &columns[i, 0], length, i)
