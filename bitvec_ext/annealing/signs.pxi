# Dense weights of -1, 0 and +1, as rows of bits.
#
# A sweep goes through *stretches* of as many spins as a vec has bits. Flips are only logged. Just before a stretch
# is visited, its columns of all the rows logged since its last visit are summed on bit-planes, at a few
# instructions for a whole vec of fields. Within the stretch, 64 spins at a time are decided in bytes, and their
# flips then act on a scratch copy of its fields.

cdef enum:
    STRETCH = 64 * VEC_WORDS
    # Rows of up to two terms each that eight planes can count.
    ROWS_A_COUNT = 112


cdef inline Py_ssize_t neighbour_at(const Graph* graph, Py_ssize_t n, Py_ssize_t i, Py_ssize_t k) noexcept nogil:
    """The column of entry k, which is in row i. A full row needs no trip to memory."""
    cdef Py_ssize_t place = k - graph.starts[i]
    return place + (place >= i) if graph.starts[i + 1] - graph.starts[i] == n - 1 else graph.neighbours[k]


def pack_signs(couplings, uint64_t[:, ::1] positive, uint64_t[:, ::1] present):
    """Set the bit of each positive coupling, and of each coupling."""
    cdef Graph graph = graph_of(couplings)
    cdef Py_ssize_t n = positive.shape[0], i, k, word, stop, b
    cdef uint64_t signs, bits
    cdef uint8_t flags[64]
    for i in range(n):
        k, stop = graph.starts[i], graph.starts[i + 1]
        while k < stop:
            word, signs, bits = neighbour_at(&graph, n, i, k) >> 6, 0, 0
            if k + 63 < stop and neighbour_at(&graph, n, i, k + 63) >> 6 == word:
                for b in range(64):
                    flags[b] = graph.weights[k + b] * graph.direction > 0
                signs, bits = bytes_to_plane(flags, 0), ~bits
                k += 64
            while k < stop and neighbour_at(&graph, n, i, k) >> 6 == word:
                b = neighbour_at(&graph, n, i, k) & 63
                signs |= <uint64_t>(graph.weights[k] * graph.direction > 0) << b
                bits |= 1ULL << b
                k += 1
            positive[i, word], present[i, word] = signs, bits


cdef inline void add_bytes(int16_t* fields, const uint8_t* counts, int16_t times, int16_t less) noexcept nogil:
    cdef int k
    for k in range(64):
        fields[k] += times * counts[k] - less


cdef inline void add_signs(
    uint64_t* counts, uint64_t positive, const uint64_t* present, bint complete, uint64_t less
) noexcept nogil:
    """To each of 64 bytes add 2 if its bit is positive, 1 if it is absent, and then -`less`. None may overflow."""
    cdef uint64_t terms[8]
    cdef Py_ssize_t piece, word
    memset(terms, 0, 64)
    plane_to_bytes(<uint8_t*>terms, positive if complete else positive & present[0], 1)
    if not complete:
        plane_to_bytes(<uint8_t*>terms, ~present[0], 0)
    for piece in range(8 // VEC_WORDS):
        word = piece * VEC_WORDS
        vec_store(
            counts + word, vec_load(counts + word) - vec_splat(less * 0x0101010101010101ULL) + vec_load(terms + word)
        )


cdef inline uint64_t find_margins(
    uint8_t* margins, const int16_t* spins, const int16_t* fields, const int16_t* thresholds
) noexcept nogil:
    """128 + half of (threshold - cost) for 64 spins, clipped where 63 flips cannot change its sign.

    Returns the spins as bits.
    """
    cdef uint8_t ups[64]
    cdef int16_t gain, half, least = -64, most = 63
    cdef int k
    for k in range(64):
        gain = spins[k] * fields[k]
        half = (gain & thresholds[k]) + (<int16_t>(gain ^ thresholds[k]) >> 1)
        margins[k], ups[k] = 128 + max(least, min(most, half)), spins[k] > 0
    return bytes_to_plane(ups, 0)


@cython.final
cdef class SignReplicas(SerialReplicas):
    cdef const uint64_t[:, ::1] positive, present
    # The word of each positive row that holds its diagonal, side by side for the cache.
    cdef const uint64_t[::1] nearest
    cdef bint complete
    # A log holds 2 * spin + (1 if it turned down): the last sweep's flips, then this sweep's.
    cdef int32_t* logs
    cdef int32_t* log_end
    cdef Py_ssize_t log_lengths[MAX_WIDTH]

    def __init__(self, positive, present, biases, bint complete, Py_ssize_t width):
        """Rows are whole cache lines. A `complete` graph has no zero off the diagonal."""
        self.lay_out(positive, biases, width)
        self.positive, self.present, self.complete = positive, present, complete
        self.nearest = positive[np.arange(self.n), np.arange(self.n) >> 6]
        self.logs = <int32_t*>self.reserve(8 * self.n * width)

    cdef inline void count_rows(
        self, vec* planes, Py_ssize_t word, const int32_t* entries, Py_ssize_t count, bint complete
    ) noexcept nogil:
        """Count 1 + J s in each column, or half of that in a complete graph."""
        cdef const uint64_t* positive = &self.positive[0, word]
        cdef const uint64_t* present = &self.present[0, word]
        cdef Py_ssize_t stride = self.positive.shape[1], done = 0, at
        cdef int k, group = 16 if complete else 8
        cdef vec terms[16]
        while done < count:
            for k in range(group):
                if done + group <= count or done + k < count:
                    at = (entries[done + k] >> 1) * stride
                    terms[k] = vec_load(positive + at) ^ vec_splat(-<uint64_t>(entries[done + k] & 1))
                    if not complete:
                        terms[k + 8] = terms[k] | ~vec_load(present + at)
                        terms[k] &= vec_load(present + at)
                else:
                    terms[k] = terms[k if complete else k + 8] = vec_splat(0)
            add_16(planes, 8, terms)
            done += group

    cdef void add_rows(
        self, int16_t* fields, Py_ssize_t first, const int32_t* entries, const int32_t* end, int times
    ) noexcept nogil:
        """Add a multiple of J s, for each entry, to the fields of the stretch that begins at `first`.

        A complete graph is counted with -1 on its diagonal, which whoever logs an entry takes back.
        """
        cdef Py_ssize_t count, word, limit = ROWS_A_COUNT << self.complete
        cdef vec planes[8]
        cdef uint64_t bits[8][8]
        cdef uint8_t counts[64]
        cdef int p
        while entries < end:
            count = min(limit, end - entries)
            for p in range(8):
                planes[p] = vec_splat(0)
            if self.complete:
                self.count_rows(planes, first >> 6, entries, count, True)
            else:
                self.count_rows(planes, first >> 6, entries, count, False)
            for p in range(8):
                vec_store(bits[p], planes[p])
            for word in range(VEC_WORDS):
                memset(counts, 0, 64)
                for p in range(8):
                    plane_to_bytes(counts, bits[p][word], p)
                add_bytes(fields + first + 64 * word, counts, times << self.complete, times * count)
            entries += count

    cdef void spread(self, char* fields, Py_ssize_t i, int times) noexcept nogil:
        cdef Py_ssize_t word
        cdef uint64_t counts[8]
        for word in range(self.positive.shape[1]):
            memset(counts, 0, 64)
            add_signs(counts, self.positive[i, word], &self.present[i, word], False, 0)
            add_bytes(<int16_t*>fields + 64 * word, <uint8_t*>counts, times, times)

    cdef inline void visit_stretch(self, Py_ssize_t replica, Py_ssize_t first, bint complete) noexcept nogil:
        cdef int16_t* spins = <int16_t*>self.spins + self.lane(0, replica)
        cdef const int16_t* pool = <int16_t*>self.pool + replica
        cdef const uint64_t* positive = &self.positive[0, first >> 6]
        cdef const uint64_t* present = &self.present[0, first >> 6]
        cdef const uint64_t* nearest = &self.nearest[0]
        cdef int32_t* log_end = self.log_end
        cdef int16_t* true_fields = <int16_t*>self.fields_of(replica)
        cdef int16_t fields[STRETCH]
        cdef uint64_t margins[8]
        cdef uint64_t counts[VEC_WORDS][8]
        cdef uint64_t ups, unvisited, accepted, was_up
        cdef Py_ssize_t stride = self.positive.shape[1], word, other, base, bit, i, at, n_flips
        memcpy(fields, true_fields + first, 2 * STRETCH)
        for word in range(min(<Py_ssize_t>VEC_WORDS, (self.n - first + 63) // 64)):
            base, n_flips = first + 64 * word, 0
            ups = find_margins(<uint8_t*>margins, spins + base, fields + 64 * word, pool + base)
            unvisited = ~0ULL >> max(0, base + 64 - self.n)
            accepted = unvisited & bytes_to_plane(<uint8_t*>margins, 7)
            if not accepted:
                continue
            memset(counts, 0, sizeof(counts))
            while accepted:
                bit = lowest_bit(accepted)
                i, was_up = base + bit, -((ups >> bit) & 1)
                unvisited, at = unvisited & (accepted ^ -accepted), i * stride
                # A spin's margin grows where J s s, for its bond with the flipped one, was negative.
                add_signs(margins, nearest[i] ^ ~ups ^ was_up, present + at + word, complete, 1)
                accepted = unvisited & bytes_to_plane(<uint8_t*>margins, 7)
                for other in range(1, VEC_WORDS):
                    add_signs(counts[other], positive[at + other] ^ was_up, present + at + other, complete, 0)
                spins[i], log_end[n_flips] = -spins[i], 2 * i + (was_up & 1)
                if complete:
                    true_fields[i] += 2 * spins[i]
                n_flips += 1
            for other in range(1, VEC_WORDS):
                add_bytes(fields + 64 * other, <uint8_t*>counts[other], 2, 2 * n_flips)
            log_end += n_flips
        self.flips += log_end - self.log_end
        self.log_end = log_end

    cdef void catch_up(self, Py_ssize_t replica, bint visiting) noexcept nogil:
        """Bring each stretch up to date with the log, and if `visiting`, sweep it."""
        cdef int16_t* fields = <int16_t*>self.fields_of(replica)
        cdef int32_t* log = self.logs + 2 * self.n * replica
        cdef int32_t* fresh = log + self.log_lengths[replica]
        cdef int32_t* unseen = log
        cdef Py_ssize_t stretch, first
        self.log_end = fresh
        for stretch in range((self.n + STRETCH - 1) // STRETCH):
            first = stretch * STRETCH
            while unseen < fresh and unseen[0] >> 1 < first:
                unseen += 1
            self.add_rows(fields, first, unseen, self.log_end, 2)
            if visiting and self.complete:
                self.visit_stretch(replica, first, True)
            elif visiting:
                self.visit_stretch(replica, first, False)
        self.log_lengths[replica] = self.log_end - fresh
        memmove(log, fresh, 4 * self.log_lengths[replica])

    cdef void visit_in_order(self, Py_ssize_t replica) noexcept nogil:
        self.catch_up(replica, True)

    cdef void measure(self) noexcept nogil:
        """It leaves the logs empty, so that replicas can be copied."""
        cdef Py_ssize_t r
        for r in range(self.width):
            self.catch_up(r, False)
        self.measure_sized(2)

    cdef void refresh(self) noexcept nogil:
        cdef Py_ssize_t r, i, stretch, spin
        for r in range(self.width):
            memcpy(self.fields_of(r), self.biases, 2 * self.n)
            for i in range(self.n):
                spin = get_lane(self.spins, self.lane(i, r), 2)
                self.logs[i] = 2 * i + (spin < 0)
                (<int16_t*>self.fields_of(r))[i] += spin * self.complete
            for stretch in range((self.n + STRETCH - 1) // STRETCH):
                self.add_rows(<int16_t*>self.fields_of(r), stretch * STRETCH, self.logs, self.logs + self.n, 1)
            self.log_lengths[r] = 0
