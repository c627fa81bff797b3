# Recall in a Hopfield network, under any rule. A state is a row of bits, set for +1, in whole cache lines.

cdef enum:
    CONVERGED = 1
    OSCILLATING = 2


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


cdef class Couplings:
    """Weights and thresholds, with the working memory of one thread. Subclasses hold the rule."""

    cdef Scratch scratch
    cdef Py_ssize_t n_neurons, n_words
    cdef int32_t* spins
    cdef uint8_t* fires

    cdef int allocate(self, Py_ssize_t n_neurons) except -1:
        self.scratch, self.n_neurons, self.n_words = Scratch(), n_neurons, (n_neurons + 63) // 64
        self.spins = <int32_t*>self.scratch.take(64 * self.n_words, 4)
        self.fires = <uint8_t*>self.scratch.take(64 * self.n_words, 1)
        memset(self.fires, 0, 64 * self.n_words)
        return 0

    cdef double assess(self, const uint64_t* state) noexcept nogil:
        """Fill `spins` and `fires`, and return the sum of spin times field."""

    cdef void copy_fields(self, double* fields) noexcept nogil:
        """Follows `assess`."""

    cdef void update_in_turn(self, uint64_t* state, const int64_t* order) noexcept nogil:
        """Follows `assess`."""

    cdef void read_fires(self, uint64_t* state) noexcept nogil:
        cdef Py_ssize_t word
        for word in range(self.n_words):
            state[word] = bytes_to_plane(self.fires + 64 * word, 0)

    def all_fields(self, const uint64_t[:, ::1] states, double[:, ::1] out, Py_ssize_t start, Py_ssize_t stop):
        cdef Py_ssize_t row
        with nogil:
            for row in range(start, stop):
                self.assess(&states[row, 0])
                self.copy_fields(&out[row, 0])

    def settle(
        self,
        const uint8_t[:, ::1] cues,
        const int64_t[::1] order,
        Py_ssize_t max_sweeps,
        int8_t low,
        int8_t[:, ::1] states,
        double[::1] alignments,
        int64_t[::1] sweeps,
        uint8_t[::1] endings,
        Py_ssize_t start,
        Py_ssize_t stop,
    ):
        """Sweep cues of 0 and 1 into states of `low` and 1: all neurons at once if `order` is None, else in turn."""
        cdef Py_ssize_t row, i, n_neurons = self.n_neurons, n_bytes = 8 * self.n_words
        cdef Py_ssize_t stride = (self.n_words + 7) // 8 * 8
        cdef Scratch scratch = Scratch()
        cdef uint64_t* state = <uint64_t*>scratch.take(3 * stride, 8)
        cdef uint64_t* updated = state + stride
        cdef uint64_t* earlier = updated + stride
        cdef const int32_t* spins = self.spins
        cdef const int64_t* turns = NULL
        cdef int8_t* spelt
        if order is not None:
            turns = &order[0]
        memset(state, 0, 24 * stride)
        with nogil:
            for row in range(start, stop):
                memcpy(self.fires, &cues[row, 0], n_neurons)
                self.read_fires(state)
                alignments[row], sweeps[row], endings[row] = self.assess(state), 0, 0
                while sweeps[row] < max_sweeps and not endings[row]:
                    sweeps[row] += 1
                    self.read_fires(updated)
                    if memcmp(updated, state, n_bytes) == 0:
                        endings[row] = CONVERGED
                        break
                    if turns != NULL:
                        self.update_in_turn(state, turns)
                    else:
                        if sweeps[row] > 1 and memcmp(updated, earlier, n_bytes) == 0:
                            endings[row] = OSCILLATING
                        earlier, state, updated = state, updated, earlier
                    alignments[row] = self.assess(state)
                spelt = &states[row, 0]
                for i in range(n_neurons):
                    spelt[i] = 1 if spins[i] > 0 else low
