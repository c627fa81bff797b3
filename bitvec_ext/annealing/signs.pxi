# Dense weights of -1, 0 and +1: rows of sign bits against eight packed replicas, summed by popcount.

cdef enum:
    SIGN_WIDTH = 8
    # Rows that share each load of the spins.
    ROW_GROUP = 4


def pack_signs(couplings, uint64_t[:, ::1] positive, uint64_t[:, ::1] present):
    """Set the bit of each positive coupling, and of each coupling."""
    cdef Graph graph = graph_of(couplings)
    cdef Py_ssize_t i, k, word, stop, b
    cdef uint64_t signs, bits
    cdef uint8_t flags[64]
    for i in range(len(couplings.biases)):
        k, stop = graph.starts[i], graph.starts[i + 1]
        while k < stop:
            word, signs, bits = graph.neighbours[k] >> 6, 0, 0
            if k + 63 < stop and graph.neighbours[k + 63] >> 6 == word:
                for b in range(64):
                    flags[b] = graph.weights[k + b] * graph.direction > 0
                signs, bits = bytes_to_plane(flags, 0), ~bits
                k += 64
            while k < stop and graph.neighbours[k] >> 6 == word:
                signs |= <uint64_t>(graph.weights[k] * graph.direction > 0) << (graph.neighbours[k] & 63)
                bits |= 1ULL << (graph.neighbours[k] & 63)
                k += 1
            positive[i, word], present[i, word] = signs, bits


@cython.final
cdef class SignReplicas(Replicas):
    cdef const uint64_t[:, ::1] positive, present
    cdef const int64_t[::1] biases, degrees
    cdef bint complete
    cdef Py_ssize_t n_words
    cdef uint64_t* spins
    cdef int64_t* pool

    def __init__(self, positive, present, biases, degrees, bint complete):
        """Both matrices have ROW_GROUP rows to spare. A `complete` graph has no zero off the diagonal."""
        self.prepare(len(biases), SIGN_WIDTH, None)
        self.positive, self.present, self.biases, self.degrees = positive, present, biases, degrees
        self.complete, self.n_words = complete, self.positive.shape[1]
        self.spins = <uint64_t*>self.reserve(64 * self.n_words)
        self.pool = <int64_t*>self.reserve(8 * (self.n + 64))

    cdef inline void count_opposed(
        self, vec* counts, int n_rows, Py_ssize_t row, const uint64_t* spins, bint complete
    ) noexcept nogil:
        """For each of some rows, the number of neighbours with J s = -1."""
        cdef Py_ssize_t word, n_words = self.n_words
        cdef const uint64_t* positive = &self.positive[row, 0]
        cdef const uint64_t* present = &self.present[row, 0]
        cdef vec these, opposed
        cdef int k
        for k in range(n_rows):
            counts[k] = vec_splat(0)
        for word in range(n_words):
            these = vec_load(spins + 8 * word)
            for k in range(n_rows):
                opposed = these ^ vec_splat(positive[k * n_words + word])
                if not complete:
                    opposed &= vec_splat(present[k * n_words + word])
                counts[k] += vec_popcount(opposed)

    cdef inline void visit_word(
        self, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t visit, int lane, bint complete, bint measuring
    ) noexcept nogil:
        """Visit a range of spins within one word, or add their share of twice the energy."""
        cdef Py_ssize_t piece, word = first >> 6, i, group
        cdef uint64_t* spins = self.spins + lane
        cdef vec own = vec_load(spins + 8 * word), one = vec_splat(1), total = vec_splat(0)
        cdef vec counts[ROW_GROUP]
        cdef vec opposed, up, cost, accepted
        cdef uint64_t positive, present
        cdef uint64_t sums[8]
        cdef int k
        # The word that changes stays in a register, so the long sums over the others need not wait for a flip.
        vec_store(spins + 8 * word, vec_splat(0))
        for piece in range((stop - first + ROW_GROUP - 1) // ROW_GROUP):
            group = first + piece * ROW_GROUP
            self.count_opposed(counts, ROW_GROUP, group, spins, complete)
            for k in range(ROW_GROUP):
                i = group + k
                if i >= stop:
                    break
                positive, present = self.positive[i, word], self.present[i, word]
                opposed = vec_popcount((own ^ vec_splat(positive)) & vec_splat(present))
                cost = vec_splat(self.degrees[i] + (self.biases[i] << measuring) + 2 * popcount(positive))
                cost = cost - counts[k] - counts[k] - (opposed + opposed)
                up = vec_splat(0) - ((own >> (i & 63)) & one)
                cost = (cost ^ up) - up
                if measuring:
                    total -= cost
                else:
                    accepted = ~(vec_load(self.pool + visit + i - first + lane) - cost) >> 63
                    own ^= accepted << (i & 63)
                    total += accepted
        vec_store(spins + 8 * word, own)
        vec_store(sums, total)
        for k in range(VEC_WORDS):
            if measuring:
                self.energies[lane + k] += <int64_t>sums[k]
            else:
                self.flips += sums[k]

    cdef void visit(self, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t visit, bint measuring) noexcept nogil:
        cdef int piece, lane
        for piece in range(SIGN_WIDTH // VEC_WORDS):
            lane = piece * VEC_WORDS
            if self.complete:
                self.visit_word(first, stop, visit, lane, True, measuring)
            else:
                self.visit_word(first, stop, visit, lane, False, measuring)

    cdef void sweep(self, double temperature) noexcept nogil:
        cdef Py_ssize_t visit = 0, first, count, k
        cdef int64_t* pool = self.pool
        draw_thresholds(&self.noise, pool, self.n + SIGN_WIDTH, temperature, self.heat_bath, 8)
        # Thresholds are compared by subtraction, which must not wrap around at a skip.
        for k in range(self.n + SIGN_WIDTH):
            pool[k] = max(pool[k], -(1LL << 62))
        while visit < self.n:
            first, count = self.site(visit), 1 if self.random_sites else min(64, self.n - visit)
            self.visit(first, first + count, visit, False)
            visit += count

    cdef void measure(self) noexcept nogil:
        cdef Py_ssize_t word, r
        memset(self.energies, 0, 8 * SIGN_WIDTH)
        for word in range(self.n_words):
            self.visit(64 * word, min(64 * word + 64, self.n), 0, True)
        for r in range(SIGN_WIDTH):
            self.energies[r] //= 2

    cdef void adopt(self, Py_ssize_t shift, const uint8_t* replaced) noexcept nogil:
        cdef Py_ssize_t word, r
        for r in range(SIGN_WIDTH):
            if replaced[r]:
                for word in range(self.n_words):
                    self.spins[8 * word + r] = self.spins[8 * word + self.partner(r, shift)]

    cdef void read(self, Py_ssize_t replica, int8_t* spins) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n):
            spins[i] = 2 * ((self.spins[8 * (i >> 6) + replica] >> (i & 63)) & 1) - 1

    cdef void write(self, Py_ssize_t first, Py_ssize_t stop, const int8_t* spins) noexcept nogil:
        cdef Py_ssize_t word, i, r
        cdef uint64_t bits
        for word in range(self.n_words):
            bits = 0
            for i in range(64 * word, min(64 * word + 64, self.n)):
                bits |= <uint64_t>(spins[i] > 0) << (i & 63)
            for r in range(first, stop):
                self.spins[8 * word + r] = bits

    cdef void scramble(self) noexcept nogil:
        cdef Py_ssize_t r
        random_lines(&self.noise, self.spins, self.n_words)
        for r in range(SIGN_WIDTH):
            self.spins[8 * (self.n_words - 1) + r] >>= -self.n & 63
