# Replicas swept one after another. A flip adds one row of the couplings to its replica's cached fields, and the
# next flip is sought among a vector of spins at a time. A row is dense, a list of neighbours, or sign bits.


cdef class SerialReplicas(CachedReplicas):
    cdef void lay_out(self, weights, biases, Py_ssize_t width):
        """Each replica has whole lines of spins, even at one bit a spin."""
        self.prepare(len(biases), width, (weights, biases))
        self.site_step, self.replica_step = 1, (self.n + 511) // 512 * 512 + 32
        self.allocate(weights, biases, width * self.replica_step, self.replica_step + width)

    cdef inline char* fields_of(self, Py_ssize_t replica) noexcept nogil:
        return self.fields + self.size * self.lane(0, replica)

    cdef void spread(self, char* fields, Py_ssize_t i, int times) noexcept nogil:
        """Add a multiple of row i to the fields."""

    cdef inline void scan_sized(self, Py_ssize_t replica, int size) noexcept nogil:
        cdef char* fields = self.fields_of(replica)
        cdef char* spins = self.spins + size * self.lane(0, replica)
        cdef const char* pool = self.pool + size * replica
        cdef Py_ssize_t piece, at, i, flips = 0, stop = self.n
        cdef uint64_t accepted, unvisited
        cdef lanes own, thresholds
        cdef int spin
        for piece in range((size * stop + LANES_BYTES - 1) // LANES_BYTES):
            at, unvisited = piece * LANES_BYTES, ~0ULL
            own, thresholds = lanes_load(spins + at), lanes_load(pool + at)
            while True:
                accepted = unvisited & lanes_signs(accepts(own, lanes_load(fields + at), thresholds, size))
                i = <size_t>(at + lowest_bit(accepted)) // size if accepted else stop
                if i >= stop:
                    break
                unvisited = ~0ULL << lowest_bit(accepted) << size
                spin = get_lane(spins, i, size)
                set_lane(spins, i, -spin, size)
                self.spread(fields, i, -2 * spin)
                flips += 1
        self.flips += flips

    cdef void visit_in_order(self, Py_ssize_t replica) noexcept nogil:
        if self.size == 2:
            self.scan_sized(replica, 2)
        elif self.size == 4:
            self.scan_sized(replica, 4)
        else:
            self.scan_sized(replica, 8)

    cdef void visit_at_random(self, Py_ssize_t replica) noexcept nogil:
        cdef char* fields = self.fields_of(replica)
        cdef Py_ssize_t visit, i
        cdef int spin, size = self.size
        for visit in range(self.n):
            i = self.below(self.n)
            spin = get_lane(self.spins, self.lane(i, replica), size)
            if -spin * get_lane(fields, i, size) <= get_lane(self.pool, visit + replica, size):
                set_lane(self.spins, self.lane(i, replica), -spin, size)
                self.spread(fields, i, -2 * spin)
                self.flips += 1

    cdef void sweep(self, double temperature) noexcept nogil:
        cdef Py_ssize_t r
        draw_thresholds(&self.noise, self.pool, self.n + self.width, temperature, self.heat_bath, self.size)
        for r in range(self.width):
            if self.random_sites:
                self.visit_at_random(r)
            else:
                self.visit_in_order(r)

    cdef void refresh(self) noexcept nogil:
        cdef Py_ssize_t r, i
        for r in range(self.width):
            memcpy(self.fields_of(r), self.biases, self.size * self.n)
        for i in range(self.n):
            for r in range(self.width):
                self.spread(self.fields_of(r), i, get_lane(self.spins, self.lane(i, r), self.size))

    cdef inline void measure_sized(self, int size) noexcept nogil:
        cdef Py_ssize_t r, i, first
        cdef int64_t total, doubled
        for r in range(self.width):
            total, first = 0, r * self.replica_step
            for i in range(self.n):
                doubled = get_lane(self.fields, first + i, size) + get_lane(self.biases, i, size)
                total += doubled if get_lane(self.spins, first + i, size) > 0 else -doubled
            self.energies[r] = total // 2

    cdef void measure(self) noexcept nogil:
        if self.size == 2:
            self.measure_sized(2)
        elif self.size == 4:
            self.measure_sized(4)
        else:
            self.measure_sized(8)

    cdef void adopt(self, Py_ssize_t shift, const uint8_t* replaced) noexcept nogil:
        cdef Py_ssize_t step = self.size * self.replica_step, r, other
        for r in range(self.width):
            if replaced[r]:
                other = self.partner(r, shift)
                memcpy(self.spins + r * step, self.spins + other * step, self.size * self.n)
                memcpy(self.fields + r * step, self.fields + other * step, self.size * self.n)


def fill_rows(couplings, double unit, matrix):
    """Write the couplings, rounded to whole units, into a dense matrix of zeros."""
    cdef Graph graph = graph_of(couplings)
    cdef char* rows = <char*>address_of(matrix)
    cdef Py_ssize_t i, k, stride = matrix.shape[1]
    cdef int size = matrix.itemsize
    cdef double factor = graph.direction / unit
    for i in range(matrix.shape[0]):
        for k in range(graph.starts[i], graph.starts[i + 1]):
            set_lane(rows, i * stride + graph.neighbours[k], llrint(graph.weights[k] * factor), size)


cdef inline void add_row(char* fields, const char* row, Py_ssize_t n_bytes, int times, int size) noexcept nogil:
    cdef lanes factor = lanes_splat(times, size), term
    cdef Py_ssize_t piece, at
    for piece in range(n_bytes // LANES_BYTES):
        at = piece * LANES_BYTES
        term = lanes_multiply(lanes_load(row + at), factor, size)
        lanes_store(fields + at, lanes_add(lanes_load(fields + at), term, size))


@cython.final
cdef class RowReplicas(SerialReplicas):
    """Any dense weights."""
    cdef Py_ssize_t row_bytes

    def __init__(self, matrix, biases, Py_ssize_t width):
        """Rows of the matrix are padded to whole cache lines."""
        self.lay_out(matrix, biases, width)
        self.row_bytes = matrix.strides[0]

    cdef void spread(self, char* fields, Py_ssize_t i, int times) noexcept nogil:
        cdef const char* row = self.weights + i * self.row_bytes
        if self.size == 2:
            add_row(fields, row, self.row_bytes, times, 2)
        elif self.size == 4:
            add_row(fields, row, self.row_bytes, times, 4)
        else:
            add_row(fields, row, self.row_bytes, times, 8)


@cython.final
cdef class ListReplicas(SerialReplicas):
    """Sparse weights on so many spins that a cache line for each would not stay in the cache."""
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] neighbours

    def __init__(self, starts, neighbours, weights, biases, Py_ssize_t width):
        self.lay_out(weights, biases, width)
        self.starts, self.neighbours = starts, neighbours

    cdef inline void spread_sized(self, char* fields, Py_ssize_t i, int times, int size) noexcept nogil:
        cdef const int32_t* neighbours = &self.neighbours[0]
        cdef const char* weights = self.weights
        cdef Py_ssize_t k, j
        for k in range(self.starts[i], self.starts[i + 1]):
            j = neighbours[k]
            set_lane(fields, j, get_lane(fields, j, size) + times * get_lane(weights, k, size), size)

    cdef void spread(self, char* fields, Py_ssize_t i, int times) noexcept nogil:
        if self.size == 2:
            self.spread_sized(fields, i, times, 2)
        elif self.size == 4:
            self.spread_sized(fields, i, times, 4)
        else:
            self.spread_sized(fields, i, times, 8)
