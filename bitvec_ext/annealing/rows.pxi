# Any dense weights: each replica caches its fields, and a flip adds one row of the matrix to them.
# The next flip is sought among a vector of spins at a time.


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
cdef class RowReplicas(CachedReplicas):
    def __init__(self, matrix, biases, Py_ssize_t width):
        """Rows of the matrix are padded to whole cache lines."""
        self.prepare(len(biases), width, (matrix, biases))
        self.site_step, self.replica_step = 1, matrix.shape[1]
        self.allocate(matrix, biases, width * self.replica_step, self.replica_step + width)

    cdef inline void sweep_sized(self, int size) noexcept nogil:
        cdef Py_ssize_t piece, n = self.n, n_bytes = size * self.replica_step, r, visit, i, at, flips = 0
        cdef char* spins
        cdef char* fields
        cdef const char* pool
        cdef uint64_t accepted, unvisited
        cdef lanes own, thresholds
        cdef int spin
        for r in range(self.width):
            spins, fields, pool = self.spins + r * n_bytes, self.fields + r * n_bytes, self.pool + r * size
            if self.random_sites:
                for visit in range(n):
                    i = self.below(n)
                    spin = get_lane(spins, i, size)
                    if -spin * get_lane(fields, i, size) <= get_lane(pool, visit, size):
                        set_lane(spins, i, -spin, size)
                        add_row(fields, self.weights + i * n_bytes, n_bytes, -2 * spin, size)
                        flips += 1
                continue
            for piece in range(n_bytes // LANES_BYTES):
                at = piece * LANES_BYTES
                own, thresholds, unvisited = lanes_load(spins + at), lanes_load(pool + at), ~0ULL
                while True:
                    accepted = unvisited & lanes_signs(accepts(own, lanes_load(fields + at), thresholds, size))
                    i = (at + lowest_bit(accepted)) // size if accepted else n
                    if i >= n:
                        break
                    unvisited = ~0ULL << lowest_bit(accepted) << size
                    spin = get_lane(spins, i, size)
                    set_lane(spins, i, -spin, size)
                    add_row(fields, self.weights + i * n_bytes, n_bytes, -2 * spin, size)
                    flips += 1
        self.flips += flips

    cdef inline void refresh_sized(self, int size) noexcept nogil:
        cdef Py_ssize_t n_bytes = size * self.replica_step, r, i
        memset(self.fields, 0, self.width * n_bytes)
        for r in range(self.width):
            memcpy(self.fields + r * n_bytes, self.biases, size * self.n)
        for i in range(self.n):
            for r in range(self.width):
                spin = get_lane(self.spins + r * n_bytes, i, size)
                add_row(self.fields + r * n_bytes, self.weights + i * n_bytes, n_bytes, spin, size)

    cdef inline void measure_sized(self, int size) noexcept nogil:
        cdef Py_ssize_t r, i, first
        cdef int64_t total, doubled
        for r in range(self.width):
            total, first = 0, r * self.replica_step
            for i in range(self.n):
                doubled = get_lane(self.fields, first + i, size) + get_lane(self.biases, i, size)
                total += get_lane(self.spins, first + i, size) * doubled
            self.energies[r] = total // 2

    cdef void sweep(self, double temperature) noexcept nogil:
        draw_thresholds(&self.noise, self.pool, self.n + self.width, temperature, self.heat_bath, self.size)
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
        cdef Py_ssize_t n_bytes = self.size * self.replica_step, r, other
        for r in range(self.width):
            if replaced[r]:
                other = self.partner(r, shift)
                memcpy(self.spins + r * n_bytes, self.spins + other * n_bytes, n_bytes)
                memcpy(self.fields + r * n_bytes, self.fields + other * n_bytes, n_bytes)
