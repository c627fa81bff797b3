# What the kernels that cache each spin's field have in common.


cdef const char* address_of(array) except NULL:
    cdef const uint8_t[::1] view = array.reshape(-1).view(np.uint8)
    return <const char*>&view[0]


cdef inline lanes accepts(lanes spins, lanes fields, lanes thresholds, int size) noexcept nogil:
    cdef lanes costs = lanes_subtract(lanes_splat(0, size), lanes_multiply(spins, fields, size), size)
    return lanes_at_most(costs, thresholds, size)


cdef class CachedReplicas(Replicas):
    """Holds spins (+1 and -1), fields and thresholds as integers of one size."""
    cdef int size
    cdef Py_ssize_t site_step, replica_step, n_lanes
    cdef const char* weights
    cdef const char* biases
    cdef char* spins
    cdef char* fields
    cdef char* pool

    cdef void allocate(self, weights, biases, Py_ssize_t n_lanes, Py_ssize_t pool_lanes):
        self.size, self.n_lanes = biases.itemsize, n_lanes
        self.weights, self.biases = address_of(weights), address_of(biases)
        self.spins = <char*>self.reserve(self.size * n_lanes + 64)
        self.fields = <char*>self.reserve(self.size * n_lanes + 64)
        self.pool = <char*>self.reserve(self.size * (pool_lanes + 64))

    cdef inline Py_ssize_t lane(self, Py_ssize_t site, Py_ssize_t replica) noexcept nogil:
        return site * self.site_step + replica * self.replica_step

    cdef void read(self, Py_ssize_t replica, int8_t* spins) noexcept nogil:
        cdef const char* source = self.spins + self.size * self.lane(0, replica)
        cdef Py_ssize_t i, step = self.size * self.site_step
        for i in range(self.n):
            spins[i] = source[i * step]

    cdef void write(self, Py_ssize_t first, Py_ssize_t stop, const int8_t* spins) noexcept nogil:
        cdef Py_ssize_t i, r
        for i in range(self.n):
            for r in range(first, stop):
                set_lane(self.spins, self.lane(i, r), spins[i], self.size)

    cdef void scramble(self) noexcept nogil:
        cdef Py_ssize_t line, at, n_lines = self.size * self.n_lanes // 64
        cdef lanes one = lanes_splat(1, 2) if self.size == 2 else lanes_splat(1, 4)
        cdef lanes noise
        random_lines(&self.noise, self.spins, n_lines)
        for line in range(n_lines * (64 // LANES_BYTES)):
            at = line * LANES_BYTES
            noise = lanes_load(self.spins + at)
            if self.size == 2:
                noise = lanes_at_most(noise, lanes_splat(-1, 2), 2) | one
            elif self.size == 4:
                noise = lanes_at_most(noise, lanes_splat(-1, 4), 4) | one
            else:
                noise = lanes_at_most(noise, lanes_splat(-1, 8), 8) | lanes_splat(1, 8)
            lanes_store(self.spins + at, noise)
