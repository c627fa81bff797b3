# Any sparse weights: replicas in the 32, 16 or 8 integer lanes of a cache line, with cached fields.
# A spin that flips in no replica costs one comparison.


@cython.final
cdef class LaneReplicas(CachedReplicas):
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] neighbours
    cdef char* clamped
    cdef Py_ssize_t pool_step

    def __init__(self, starts, neighbours, weights, biases, bint unshared=False):
        """With `unshared`, no threshold serves two replicas, so that their samples are independent."""
        self.prepare(len(biases), 64 // biases.itemsize, (weights, biases))
        self.starts, self.neighbours = starts, neighbours
        self.site_step, self.replica_step, self.pool_step = self.width, 1, self.width if unshared else 1
        self.allocate(weights, biases, self.n * self.width, self.n * self.pool_step + self.width)

    def clamp(self, const uint8_t[:, ::1] fixed):
        """From now on hold the spins that are set in each replica's row."""
        cdef Py_ssize_t i, r
        if self.clamped == NULL:
            self.clamped = <char*>self.reserve(64 * self.n)
        for r in range(fixed.shape[0]):
            for i in range(self.n):
                set_lane(self.clamped, self.lane(i, r), -(fixed[r, i] != 0), self.size)

    cdef inline void sweep_sized(self, int size) noexcept nogil:
        cdef const int64_t* starts = &self.starts[0]
        cdef const int32_t* neighbours = &self.neighbours[0]
        cdef const char* weights = self.weights
        cdef const char* pool = self.pool
        cdef const char* clamped = self.clamped
        cdef char* spins = self.spins
        cdef char* fields = self.fields
        cdef char* target
        cdef lanes changes[4]
        cdef lanes own, accepted, weight
        cdef Py_ssize_t visit, i, k, at, flips = 0, pool_step = size * self.pool_step
        cdef int part, flipped
        for visit in range(self.n):
            i, flipped = self.site(visit), 0
            for part in range(64 // LANES_BYTES):
                at = 64 * i + part * LANES_BYTES
                own = lanes_load(spins + at)
                accepted = accepts(own, lanes_load(fields + at), lanes_load(pool + part * LANES_BYTES), size)
                if clamped != NULL:
                    accepted &= ~lanes_load(clamped + at)
                flipped += popcount(lanes_signs(accepted))
                changes[part] = lanes_multiply(own, lanes_splat(-2, size), size) & accepted
            pool += pool_step
            if not flipped:
                continue
            flips += flipped
            for part in range(64 // LANES_BYTES):
                target = spins + 64 * i + part * LANES_BYTES
                lanes_store(target, lanes_add(lanes_load(target), changes[part], size))
            for k in range(starts[i], starts[i + 1]):
                weight, at = lanes_splat(get_lane(weights, k, size), size), neighbours[k]
                for part in range(64 // LANES_BYTES):
                    target = fields + 64 * at + part * LANES_BYTES
                    own = lanes_multiply(weight, changes[part], size)
                    lanes_store(target, lanes_add(lanes_load(target), own, size))
        self.flips += flips // size

    cdef inline void refresh_sized(self, int size) noexcept nogil:
        cdef const char* spins = self.spins
        cdef const char* weights = self.weights
        cdef const int32_t* neighbours = &self.neighbours[0]
        cdef lanes total, term
        cdef Py_ssize_t piece, i, k, part
        for i in range(self.n):
            for piece in range(64 // LANES_BYTES):
                part = piece * LANES_BYTES
                total = lanes_splat(get_lane(self.biases, i, size), size)
                for k in range(self.starts[i], self.starts[i + 1]):
                    term = lanes_load(spins + 64 * <Py_ssize_t>neighbours[k] + part)
                    term = lanes_multiply(lanes_splat(get_lane(weights, k, size), size), term, size)
                    total = lanes_add(total, term, size)
                lanes_store(self.fields + 64 * i + part, total)

    cdef inline void measure_sized(self, int size) noexcept nogil:
        cdef int64_t totals[32]
        cdef int64_t bias
        cdef const char* spins = self.spins
        cdef const char* fields = self.fields
        cdef Py_ssize_t i, r
        memset(totals, 0, sizeof(totals))
        for i in range(self.n):
            bias = get_lane(self.biases, i, size)
            for r in range(64 // size):
                totals[r] += get_lane(spins + 64 * i, r, size) * (get_lane(fields + 64 * i, r, size) + bias)
        for r in range(64 // size):
            self.energies[r] = totals[r] // 2

    cdef void sweep(self, double temperature) noexcept nogil:
        cdef Py_ssize_t count = self.n * self.pool_step + self.width
        draw_thresholds(&self.noise, self.pool, count, temperature, self.heat_bath, self.size)
        if self.size == 2:
            self.sweep_sized(2)
        elif self.size == 4:
            self.sweep_sized(4)
        else:
            self.sweep_sized(8)

    cdef void refresh(self) noexcept nogil:
        if self.size == 2:
            self.refresh_sized(2)
        elif self.size == 4:
            self.refresh_sized(4)
        else:
            self.refresh_sized(8)

    cdef void measure(self) noexcept nogil:
        if self.size == 2:
            self.measure_sized(2)
        elif self.size == 4:
            self.measure_sized(4)
        else:
            self.measure_sized(8)

    cdef void adopt(self, Py_ssize_t shift, const uint8_t* replaced) noexcept nogil:
        cdef char chosen[64]
        cdef Py_ssize_t r
        for r in range(self.width):
            set_lane(chosen, r, -replaced[r], self.size)
        blend_turned_lines(self.spins, self.n, 8 * self.size * shift, <uint64_t*>chosen)
        blend_turned_lines(self.fields, self.n, 8 * self.size * shift, <uint64_t*>chosen)
