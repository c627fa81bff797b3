# Dense weights of -1, 0 and +1, as rows of bits.
#
# A sweep goes through *stretches* of as many spins as a vec has bits. Flips are only logged. Just before a stretch
# is visited, its columns of all the rows logged since its last visit are summed on bit-planes, at a few
# instructions for a whole vec of fields. Within the stretch, flips act at once on a scratch copy of its fields.

cdef enum:
    STRETCH = 64 * VEC_WORDS
    # Rows of up to two terms each that eight planes can count.
    ROWS_A_COUNT = 112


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


cdef inline void add_bytes(int16_t* fields, const uint8_t* counts, int16_t times, int16_t less) noexcept nogil:
    cdef int k
    for k in range(64):
        fields[k] += times * counts[k] - less


@cython.final
cdef class SignReplicas(SerialReplicas):
    cdef const uint64_t[:, ::1] positive, present
    cdef bint complete
    cdef int16_t* scratch
    # A log holds 2 * spin + (1 if it turned down): the last sweep's flips, then this sweep's.
    cdef int32_t* logs
    cdef int32_t* log_end
    cdef Py_ssize_t log_lengths[MAX_WIDTH]

    def __init__(self, positive, present, biases, bint complete, Py_ssize_t width):
        """Rows are whole cache lines. A `complete` graph has no zero off the diagonal."""
        self.lay_out(positive, biases, width)
        self.positive, self.present, self.complete = positive, present, complete
        self.scratch = <int16_t*>self.reserve(2 * self.replica_step)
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
                if done + k < count:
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
        """Add a multiple of J s, for each entry, to the fields of the stretch that begins at `first`."""
        cdef Py_ssize_t count, word, k, limit = ROWS_A_COUNT << self.complete
        cdef vec planes[8]
        cdef uint64_t bits[8][8]
        cdef uint8_t counts[64]
        cdef int p
        # A complete graph is counted with -1 on its diagonal, which is taken back here.
        for k in range((end - entries) * self.complete):
            if <size_t>((entries[k] >> 1) - first) < STRETCH:
                fields[entries[k] >> 1] += -times if entries[k] & 1 else times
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
        cdef Py_ssize_t word, first = 0, stop = self.positive.shape[1]
        cdef uint8_t counts[64]
        if not self.random_sites:
            first, stop = i >> 6, (i // STRETCH + 1) * VEC_WORDS
            self.log_end[0] = 2 * i + (times < 0)
            self.log_end += 1
        for word in range(first, stop):
            memset(counts, 0, 64)
            plane_to_bytes(counts, self.positive[i, word], 1)
            if not self.complete:
                plane_to_bytes(counts, ~self.present[i, word], 0)
            add_bytes(<int16_t*>fields + 64 * word, counts, times, times)
        if self.random_sites and self.complete:
            (<int16_t*>fields)[i] += times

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
            if visiting:
                memcpy(self.scratch + first, fields + first, 2 * STRETCH)
                self.scan_sized(replica, <char*>self.scratch, first, min(first + STRETCH, self.n), 2)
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
        cdef Py_ssize_t r, i, stretch
        for r in range(self.width):
            memcpy(self.fields_of(r), self.biases, 2 * self.n)
            for i in range(self.n):
                self.logs[i] = 2 * i + (get_lane(self.spins, self.lane(i, r), 2) < 0)
            for stretch in range((self.n + STRETCH - 1) // STRETCH):
                self.add_rows(<int16_t*>self.fields_of(r), stretch * STRETCH, self.logs, self.logs + self.n, 1)
            self.log_lengths[r] = 0
