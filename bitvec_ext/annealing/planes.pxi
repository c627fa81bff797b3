# Sparse small integers: 512 replicas, one in each bit of a spin's cache line.
#
# A weight w is |w| unit *terms*, and a bias is terms to one more spin that is always +1. With u of a spin's d
# terms unsatisfied a flip costs d - 2u, so it is accepted when u + threshold / 2 reaches d / 2. The counter
# starts from the halved threshold, which makes that addition free.

cdef enum:
    MAX_PLANES = 24
    # The pool has the bits of the halved threshold for even d, then for odd d, then whether to visit at all.
    POOL_PLANES = 17


def colour_greedily(couplings):
    """Colours that mostly differ between neighbours. A sweep by colour never waits for the last flip."""
    cdef Graph graph = graph_of(couplings)
    cdef Py_ssize_t i, k
    cdef uint64_t taken
    result = np.full(len(couplings.biases), 63, np.uint8)
    cdef uint8_t[::1] colours = result
    for i in range(colours.shape[0]):
        taken = 0
        for k in range(graph.starts[i], graph.starts[i + 1]):
            taken |= 1ULL << colours[graph.neighbours[k]]
        colours[i] = lowest_bit(~taken | 1ULL << 63)
    return result


@cython.final
cdef class PlaneTerms:
    """The terms of each spin in the order of a sweep, padded to fours, and each term once for the energy."""
    cdef int64_t[::1] order, degrees, starts, run_ends
    cdef uint32_t[::1] others
    cdef uint32_t[:, ::1] ends
    cdef int8_t[::1] signs, edge_signs
    cdef Py_ssize_t n_edges, max_degree

    def __init__(self, couplings, double unit, const int64_t[::1] degrees, int64_t[::1] order):
        cdef Graph graph = graph_of(couplings)
        cdef Py_ssize_t n = order.shape[0], place, i, j, k, at, edge = 0, total = 0
        cdef int64_t weight
        cdef double factor = graph.direction / unit
        self.order = order
        self.degrees, self.run_ends, self.starts = np.zeros((3, n + 1), np.int64)
        for place in range(n):
            self.degrees[place] = degrees[order[place]]
            self.starts[place + 1] = self.starts[place] + (self.degrees[place] + 3) // 4 * 4
            self.max_degree = max(self.max_degree, self.degrees[place])
            total += self.degrees[place] + llrint(fabs(graph.biases[order[place]] / unit))
        for place in range(n - 1, -1, -1):
            same = place + 1 < n and self.degrees[place] == self.degrees[place + 1]
            self.run_ends[place] = self.run_ends[place + 1] if same else place + 1
        self.n_edges = total // 2
        self.others, self.signs = np.empty(self.starts[n], np.uint32), np.zeros(self.starts[n], np.int8)
        self.ends = np.zeros((self.n_edges + 17, 2), np.uint32)
        self.edge_signs = np.zeros(self.n_edges + 17, np.int8)
        for place in range(n):
            i, at = order[place], self.starts[place]
            for k in range(graph.starts[i], graph.starts[i + 1] + 1):
                if k < graph.starts[i + 1]:
                    j, weight = graph.neighbours[k], <int64_t>rint(graph.weights[k] * factor)
                else:
                    j, weight = n, llrint(graph.biases[i] / unit)
                for _ in range(weight if weight > 0 else -weight):
                    self.others[at], self.signs[at] = 8 * j, -(weight > 0)
                    self.ends[edge, 0], self.ends[edge, 1], self.edge_signs[edge] = 8 * i, 8 * j, self.signs[at]
                    edge += j > i
                    at += 1
            # A spin never differs from itself, so padding is never unsatisfied.
            for k in range(at, self.starts[place + 1]):
                self.others[k] = 8 * i
        self.ends[edge, 0] = self.ends[edge, 1] = self.edge_signs[edge] = 0


cdef inline void gather_terms(
    vec* terms, int count, const uint64_t* spins, vec own, const uint32_t* others, const int8_t* signs
) noexcept nogil:
    cdef int k
    for k in range(count):
        terms[k] = vec_xor3(vec_load(spins + others[k]), own, vec_splat_byte(signs[k]))


cdef inline void count_unsatisfied(
    vec* planes, int n_planes, Py_ssize_t n_terms,
    const uint64_t* spins, vec own, const uint32_t* others, const int8_t* signs,
) noexcept nogil:
    cdef vec terms[16]
    if n_planes > 3:
        for _ in range(n_terms >> 4):
            gather_terms(terms, 16, spins, own, others, signs)
            add_16(planes, n_planes, terms)
            others += 16
            signs += 16
    if n_terms & 8:
        gather_terms(terms, 8, spins, own, others, signs)
        add_one(planes + 3, n_planes - 3, add_8(planes, planes + 1, planes + 2, terms))
        others += 8
        signs += 8
    if n_terms & 4:
        gather_terms(terms, 4, spins, own, others, signs)
        add_one(planes + 2, n_planes - 2, add_4(planes, planes + 1, terms))


@cython.final
cdef class PlaneReplicas(Replicas):
    cdef PlaneTerms terms
    cdef uint64_t* spins
    cdef uint64_t* pool
    cdef Py_ssize_t pool_words
    cdef int bias, pool_top

    def __init__(self, PlaneTerms terms):
        self.prepare(terms.order.shape[0], MAX_WIDTH, terms)
        self.terms, self.pool_words = terms, (self.n + 63) // 64 + 7
        self.spins = <uint64_t*>self.reserve(64 * (self.n + 1))
        self.pool = <uint64_t*>self.reserve(8 * POOL_PLANES * self.pool_words)
        memset(self.spins + 8 * self.n, 0xFF, 64)

    cdef void fill_pool(self, double temperature) noexcept nogil:
        cdef int16_t drawn[64]
        cdef uint8_t even[64]
        cdef uint8_t odd[64]
        cdef uint8_t visited[64]
        cdef Py_ssize_t word, k, stride = self.pool_words
        cdef uint64_t* pool = self.pool
        # Heat-bath thresholds can be negative. Beyond half the largest degree all decide alike.
        cdef int16_t bias = min(127, self.terms.max_degree // 2 + 1) if self.heat_bath else 0
        cdef int16_t top = min(255, bias + (self.terms.max_degree + 1) // 2), zero = 0
        cdef uint8_t largest = 0
        cdef int p, n_bits = bit_length(top)
        for word in range(stride):
            draw_thresholds(&self.noise, drawn, 64, temperature, self.heat_bath, 2)
            for k in range(64):
                even[k] = max(zero, min(top, <int16_t>((drawn[k] >> 1) + bias)))
                odd[k] = max(zero, min(top, <int16_t>((<int16_t>(drawn[k] + 1) >> 1) + bias)))
                visited[k] = drawn[k] != -32768
                largest = max(largest, odd[k])
            for p in range(8):
                pool[p * stride + word] = bytes_to_plane(even, p) if p < n_bits else 0
                pool[(8 + p) * stride + word] = bytes_to_plane(odd, p) if p < n_bits else 0
            pool[16 * stride + word] = bytes_to_plane(visited, 0)
        self.bias, self.pool_top = bias, largest

    cdef inline void update_with(
        self, Py_ssize_t place, Py_ssize_t count, Py_ssize_t visit, int n_planes
    ) noexcept nogil:
        """Visit `count` spins of one degree."""
        cdef Py_ssize_t piece, degree = self.terms.degrees[place], n_terms = (degree + 3) // 4 * 4
        cdef Py_ssize_t needed = (degree + 1) // 2 + self.bias, stride = self.pool_words, k
        cdef const int64_t* order = &self.terms.order[place]
        cdef const uint32_t* others = &self.terms.others[self.terms.starts[place]]
        cdef const int8_t* signs = &self.terms.signs[self.terms.starts[place]]
        cdef const uint64_t* pool = self.pool + 8 * stride * (degree & 1)
        cdef const uint64_t* visited = self.pool + 16 * stride
        cdef uint64_t* spins = self.spins
        cdef uint64_t flipped[8]
        cdef bint counts_flips = self.counts_flips
        cdef vec planes[MAX_PLANES]
        cdef vec own, accepted
        cdef Py_ssize_t word, window
        cdef unsigned turn
        cdef int p
        for k in range(count):
            turn = (visit + k) & 63
            for piece in range(8 // VEC_WORDS):
                word = piece * VEC_WORDS
                window = ((visit + k) >> 6) + word
                for p in range(n_planes):
                    planes[p] = vec_rotate(vec_load(pool + p * stride + window), turn) if p < 8 else vec_splat(0)
                own = vec_load(spins + 8 * order[k] + word)
                count_unsatisfied(planes, n_planes, n_terms, spins + word, own, others, signs)
                accepted = at_least(planes, n_planes, needed) & vec_rotate(vec_load(visited + window), turn)
                vec_store(spins + 8 * order[k] + word, own ^ accepted)
                if counts_flips:
                    vec_store(flipped, accepted)
                    for p in range(VEC_WORDS):
                        self.flips += popcount(flipped[p])
            others += n_terms
            signs += n_terms

    cdef void update(self, Py_ssize_t place, Py_ssize_t count, Py_ssize_t visit) noexcept nogil:
        cdef int n_planes = bit_length(self.terms.degrees[place] + self.pool_top)
        if n_planes <= 3:
            self.update_with(place, count, visit, 3)
        elif n_planes == 4:
            self.update_with(place, count, visit, 4)
        elif n_planes == 5:
            self.update_with(place, count, visit, 5)
        elif n_planes <= 7:
            self.update_with(place, count, visit, 7)
        elif n_planes <= 10:
            self.update_with(place, count, visit, 10)
        else:
            self.update_with(place, count, visit, n_planes)

    cdef void sweep(self, double temperature) noexcept nogil:
        cdef Py_ssize_t visit = 0, count
        self.fill_pool(temperature)
        while visit < self.n:
            count = 1 if self.random_sites else self.terms.run_ends[visit] - visit
            self.update(self.site(visit), count, visit)
            visit += count

    cdef void measure(self) noexcept nogil:
        cdef Py_ssize_t piece, n_edges = self.terms.n_edges, edge, stop, word, r
        cdef const uint32_t* ends = &self.terms.ends[0, 0]
        cdef const int8_t* signs = &self.terms.edge_signs[0]
        cdef const uint64_t* spins
        cdef int n_planes = max(8, bit_length(n_edges)), k, p
        cdef vec terms[16]
        cdef vec low[8]
        cdef vec planes[64]
        cdef uint64_t bits[8]
        cdef int64_t* energies = self.energies
        for r in range(MAX_WIDTH):
            energies[r] = -n_edges
        for piece in range(8 // VEC_WORDS):
            word = piece * VEC_WORDS
            spins, edge = self.spins + word, 0
            memset(planes, 0, n_planes * sizeof(vec))
            # Runs of 240 terms are counted in registers, so that few carries ripple through the deep counter.
            while edge < n_edges:
                stop = min(edge + 240, n_edges)
                for p in range(8):
                    low[p] = vec_splat(0)
                while edge < stop:
                    for k in range(16):
                        terms[k] = vec_xor3(
                            vec_load(spins + ends[2 * (edge + k)]),
                            vec_load(spins + ends[2 * (edge + k) + 1]),
                            vec_splat_byte(signs[edge + k]),
                        )
                    add_16(low, 8, terms)
                    edge += 16
                terms[0] = vec_splat(0)
                for p in range(8):
                    terms[0] = carry_save(planes + p, low[p], terms[0])
                add_one(planes + 8, n_planes - 8, terms[0])
            for p in range(n_planes):
                vec_store(bits, planes[p])
                for k in range(VEC_WORDS):
                    for r in range(64):
                        energies[64 * (word + k) + r] += ((bits[k] >> r) & 1) << (p + 1)

    cdef void adopt(self, Py_ssize_t shift, const uint8_t* replaced) noexcept nogil:
        cdef uint64_t chosen[8]
        cdef int word
        for word in range(8):
            chosen[word] = bytes_to_plane(replaced + 64 * word, 0)
        blend_turned_lines(self.spins, self.n, shift, chosen)

    cdef void read(self, Py_ssize_t replica, int8_t* spins) noexcept nogil:
        cdef const uint64_t* words = self.spins + (replica >> 6)
        cdef Py_ssize_t i
        for i in range(self.n):
            spins[i] = 2 * ((words[8 * i] >> (replica & 63)) & 1) - 1

    cdef void write(self, Py_ssize_t first, Py_ssize_t stop, const int8_t* spins) noexcept nogil:
        cdef Py_ssize_t i, word, r
        cdef uint64_t chosen
        for word in range(first >> 6, (stop + 63) >> 6):
            chosen = 0
            for r in range(max(first, 64 * word), min(stop, 64 * word + 64)):
                chosen |= 1ULL << (r & 63)
            for i in range(self.n):
                self.spins[8 * i + word] ^= (self.spins[8 * i + word] ^ -<uint64_t>(spins[i] > 0)) & chosen

    cdef void scramble(self) noexcept nogil:
        random_lines(&self.noise, self.spins, self.n)
