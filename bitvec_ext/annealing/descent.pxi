# Improving one state on the original weights. The couplings are `direction` times the weights.

cdef struct Graph:
    const int64_t* starts
    const int32_t* neighbours
    const double* weights
    const double* biases
    double direction


cdef Graph graph_of(couplings) except *:
    cdef const int64_t[::1] starts = couplings.starts
    cdef const int32_t[::1] neighbours = couplings.neighbours
    cdef const double[::1] weights = couplings.weights, biases = couplings.biases
    return Graph(&starts[0], &neighbours[0], &weights[0], &biases[0], couplings.direction)


cdef inline double field_of(const Graph* graph, const int8_t* spins, Py_ssize_t i) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(graph.starts[i], graph.starts[i + 1]):
        total += graph.weights[k] * spins[graph.neighbours[k]]
    return graph.biases[i] + graph.direction * total


def fields_at(couplings, const int8_t[::1] spins, Py_ssize_t step):
    """The field of every `step`-th spin."""
    cdef Graph graph = graph_of(couplings)
    cdef Py_ssize_t i
    result = np.empty((spins.shape[0] + step - 1) // step)
    cdef double[::1] fields = result
    for i in range(fields.shape[0]):
        fields[i] = field_of(&graph, &spins[0], i * step)
    return result


cdef inline double flip(const Graph* graph, int8_t* spins, double* fields, Py_ssize_t i) noexcept nogil:
    """Flip a spin and return the change in energy."""
    cdef Py_ssize_t k
    spins[i] = -spins[i]
    cdef double change = 2 * graph.direction * spins[i]
    for k in range(graph.starts[i], graph.starts[i + 1]):
        fields[graph.neighbours[k]] += change * graph.weights[k]
    return 2 * spins[i] * fields[i]


def descend(couplings, int8_t[::1] spins, Py_ssize_t max_sweeps):
    """Flip spins, and coupled pairs, while the energy falls. Returns its change.

    A pair moves the one of a one-hot group without climbing the penalty between the two.
    """
    cdef Graph graph = graph_of(couplings)
    cdef const double[::1] largest = couplings.largest, reach = couplings.reach
    cdef Py_ssize_t n = spins.shape[0], i, j, k, partner, _sweep
    cdef double[::1] fields = np.empty(n)
    cdef double change = 0, cost, both, least, rounding
    cdef bint moved
    with nogil:
        for i in range(n):
            fields[i] = field_of(&graph, &spins[0], i)
        for _sweep in range(max_sweeps):
            moved = False
            for i in range(n):
                cost, rounding, partner = -spins[i] * fields[i], reach[i] * 2.0 ** -50, -1
                least = min(cost, -rounding)
                # The cheaper spin of a pair that gains costs less than their coupling.
                if -rounding <= cost < largest[i]:
                    for k in range(graph.starts[i], graph.starts[i + 1]):
                        j = graph.neighbours[k]
                        both = cost + spins[j] * (2 * graph.direction * graph.weights[k] * spins[i] - fields[j])
                        if both < least:
                            least, partner = both, j
                if partner >= 0:
                    change += flip(&graph, &spins[0], &fields[0], partner)
                if partner >= 0 or cost < -rounding:
                    change += flip(&graph, &spins[0], &fields[0], i)
                    moved = True
            if not moved:
                break
    return change


def recombine(couplings, int8_t[::1] spins, const int8_t[::1] donor, double strong):
    """Take from the donor each cluster of differing spins that lowers the energy. Returns the change.

    On a sparse graph this joins the best regions of two states. Clusters of equal spins differ from the donor's
    mirror image, and are tried too. A cluster grows along weights of `strong` times the largest in their row.
    """
    cdef Graph graph = graph_of(couplings)
    cdef const double[::1] largest = couplings.largest
    cdef Py_ssize_t n = spins.shape[0], seed, i, j, k, head, size
    cdef int8_t[::1] relation = np.multiply(spins, donor), waiting = np.copy(relation), outside = np.copy(spins)
    cdef int32_t[::1] cluster = np.empty(n + 1, np.int32)
    cdef double change = 0, border, least
    cdef bint joins
    with nogil:
        for seed in range(n):
            if not waiting[seed]:
                continue
            cluster[0], waiting[seed], head, size, border = seed, 0, 0, 1, 0
            while head < size:
                i = cluster[head]
                head, outside[i], least = head + 1, 0, strong * largest[i]
                for k in range(graph.starts[i], graph.starts[i + 1]):
                    j = cluster[size] = graph.neighbours[k]
                    joins = (waiting[j] == relation[i]) & (fabs(graph.weights[k]) >= least)
                    size += joins
                    waiting[j] &= joins - 1
            for k in range(size):
                border += spins[cluster[k]] * field_of(&graph, &outside[0], cluster[k])
            change -= 2 * max(border, 0)
            for k in range(size):
                i = cluster[k]
                outside[i] = spins[i] = -spins[i] if border > 0 else spins[i]
    return change
