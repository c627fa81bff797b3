# What all kernels share: a block of replicas that is swept, measured, culled and searched for its best.
#
# A sweep draws one pool of thresholds, and each replica reads it at its own offset. So no replica meets a
# threshold twice, which makes each an exact Markov chain, and no two meet the same one at the same spin, which
# would make them coalesce.

cdef enum:
    MAX_WIDTH = 512


cdef void blend_turned_lines(void* lines, Py_ssize_t n, Py_ssize_t shift, const uint64_t* chosen) noexcept nogil:
    """In each line of 512 bits, replace the chosen bits by those `shift` places on, around the line."""
    # A line is laid out twice, a few lines ahead of its use, so that a plain load can turn it.
    cdef uint64_t doubled[16][16]
    cdef uint64_t* words = <uint64_t*>lines
    cdef const uint64_t* source
    cdef unsigned turn = shift & 63
    cdef Py_ssize_t piece, i, word
    cdef vec own, theirs
    for i in range(-8, n):
        if i + 8 < n:
            memcpy(doubled[(i + 8) & 15], words + 8 * (i + 8), 64)
            memcpy(doubled[(i + 8) & 15] + 8, words + 8 * (i + 8), 64)
        if i >= 0:
            for piece in range(8 // VEC_WORDS):
                word = piece * VEC_WORDS
                source = doubled[i & 15] + (shift >> 6) + word
                theirs = (vec_load(source) >> turn) | (vec_load(source + 1) << 1 << (63 - turn))
                own = vec_load(words + 8 * i + word)
                vec_store(words + 8 * i + word, own ^ ((own ^ theirs) & vec_load(chosen + word)))


cdef class Replicas:
    cdef readonly Py_ssize_t n, width
    cdef readonly int64_t flips, best_energy
    cdef public bint heat_bath, random_sites, counts_flips
    cdef int64_t energies[MAX_WIDTH]
    cdef Noise noise
    cdef uint64_t counter
    cdef Py_ssize_t age, keep, n_kept
    cdef double culled_at
    cdef list buffers
    cdef int8_t* kept_states
    cdef int64_t* kept_energies
    cdef bint mirrored

    cdef void sweep(self, double temperature) noexcept nogil:
        pass

    cdef void measure(self) noexcept nogil:
        """Set `energies`."""

    cdef void adopt(self, Py_ssize_t shift, const uint8_t* replaced) noexcept nogil:
        """Make each replaced replica r a copy of r + shift, which is itself not replaced."""

    cdef void read(self, Py_ssize_t replica, int8_t* spins) noexcept nogil:
        pass

    cdef void write(self, Py_ssize_t first, Py_ssize_t stop, const int8_t* spins) noexcept nogil:
        """Give a range of replicas these spins."""

    cdef void scramble(self) noexcept nogil:
        """Give every replica random spins."""

    cdef void refresh(self) noexcept nogil:
        """Recompute what is cached, after `write` or `scramble`."""

    cdef void* reserve(self, Py_ssize_t n_bytes) except NULL:
        """Zeros on a cache line that live as long as this object."""
        buffer = np.zeros(n_bytes + 64, np.uint8)
        self.buffers.append(buffer)
        cdef uint8_t[::1] view = buffer
        return &view[-<uintptr_t>&view[0] & 63]

    cdef void prepare(self, Py_ssize_t n, Py_ssize_t width, layout):
        self.n, self.width, self.buffers = n, width, [layout]

    cdef inline Py_ssize_t below(self, Py_ssize_t bound) noexcept nogil:
        return ((split_mix(&self.counter) >> 32) * bound) >> 32

    cdef inline Py_ssize_t site(self, Py_ssize_t visit) noexcept nogil:
        return self.below(self.n) if self.random_sites else visit

    cdef inline Py_ssize_t partner(self, Py_ssize_t replica, Py_ssize_t shift) noexcept nogil:
        return replica + shift - (self.width if replica + shift >= self.width else 0)

    def seed(self, uint64_t seed, uint64_t stream):
        cdef int k
        self.counter = split_mix(&seed) ^ stream
        self.counter = split_mix(&self.counter)
        for k in range(32):
            self.noise.words[k // 8][k % 8] = split_mix(&self.counter)

    def start(self, const int8_t[::1] spins=None, Py_ssize_t keep=1, bint mirrored=False):
        """Begin a run from these spins or random ones. It keeps its `keep` best states; with `mirrored`, a
        state and its opposite are one."""
        if keep != self.keep:
            self.kept_states = <int8_t*>self.reserve((keep + 1) * self.n)
            self.kept_energies = <int64_t*>self.reserve(8 * keep)
        self.keep, self.mirrored, self.best_energy = keep, mirrored, INT64_MAX
        self.age = self.n_kept = self.flips = 0
        self.culled_at = 0
        cdef bint warm = spins is not None
        with nogil:
            if warm:
                self.write(0, self.width, &spins[0])
            else:
                self.scramble()
            self.refresh()

    def advance(self, const double[::1] temperatures, Py_ssize_t interval, double selection, int64_t goal):
        """Sweep at each temperature, and every `interval` sweeps keep the best and cull the worst.

        Stops early at an energy of `goal` or less. Returns the number of sweeps made.
        """
        cdef Py_ssize_t done = 0
        with nogil:
            while done < temperatures.shape[0]:
                self.sweep(temperatures[done])
                done += 1
                self.age += 1
                if self.age % interval == 0:
                    self.harvest()
                    if self.best_energy <= goal:
                        break
                    self.cull(temperatures[done - 1], selection)
        return done

    def quench(self, Py_ssize_t sweeps):
        """Sweep at zero temperature, then keep the best."""
        with nogil:
            for _ in range(sweeps):
                self.sweep(0)
            self.harvest()

    def load(self, const int8_t[:, ::1] states):
        """Give each replica its own row, of at most `width`."""
        cdef Py_ssize_t r
        with nogil:
            self.write(0, self.width, &states[0, 0])
            for r in range(1, states.shape[0]):
                self.write(r, r + 1, &states[r, 0])
            self.refresh()

    def store(self, int8_t[:, ::1] states):
        """Copy out the first replicas, one to a row."""
        cdef Py_ssize_t r
        for r in range(states.shape[0]):
            self.read(r, &states[r, 0])

    def present_energies(self):
        with nogil:
            self.measure()
        return np.array(<int64_t[:self.width]>self.energies)

    def spins_of(self, Py_ssize_t replica):
        result = np.empty(self.n, np.int8)
        cdef int8_t[::1] spins = result
        self.read(replica, &spins[0])
        return result

    def kept(self):
        """(energy, spins as bytes) of the best distinct states of this run."""
        return [
            (self.kept_energies[k], (<char*>self.kept_states + k * self.n)[:self.n]) for k in range(self.n_kept)
        ]

    cdef void harvest(self) noexcept nogil:
        cdef Py_ssize_t r, best = 0
        self.measure()
        for r in range(self.width):
            if self.energies[r] < self.energies[best]:
                best = r
        self.best_energy = min(self.best_energy, self.energies[best])
        self.offer(best)
        if self.keep > 1:
            for r in range(self.width):
                self.offer(r)

    cdef void offer(self, Py_ssize_t replica) noexcept nogil:
        cdef int64_t energy = self.energies[replica]
        cdef int8_t* spins = self.kept_states + self.keep * self.n
        cdef Py_ssize_t k, n = self.n, slot = self.n_kept
        if slot == self.keep:
            slot = 0
            for k in range(self.keep):
                if self.kept_energies[k] > self.kept_energies[slot]:
                    slot = k
            if energy >= self.kept_energies[slot]:
                return
        self.read(replica, spins)
        if self.mirrored and spins[0] < 0:
            for k in range(n):
                spins[k] = -spins[k]
        for k in range(self.n_kept):
            if self.kept_energies[k] == energy and not memcmp(self.kept_states + k * n, spins, n):
                return
        memcpy(self.kept_states + slot * n, spins, n)
        self.kept_energies[slot] = energy
        self.n_kept = max(self.n_kept, slot + 1)

    cdef void cull(self, double temperature, double selection) noexcept nogil:
        """Population annealing by pairs: a replica yields to a better partner as their Boltzmann weights part."""
        cdef uint8_t replaced[MAX_WIDTH]
        cdef uint8_t copied[MAX_WIDTH]
        cdef uint32_t raw[MAX_WIDTH]
        cdef Py_ssize_t r, other, shift
        cdef double before = self.culled_at, pressure
        cdef bint any_replaced = False
        self.culled_at = temperature
        if not (selection > 0 and 0 < temperature < before and self.width > 1):
            return
        pressure = selection * (1 / temperature - 1 / before) * 1.4426950408889634
        shift = 1 + self.below(self.width - 1)
        random_lines(&self.noise, raw, (self.width + 15) // 16)
        memset(replaced, 0, MAX_WIDTH)
        memset(copied, 0, MAX_WIDTH)
        for r in range(self.width):
            other = self.partner(r, shift)
            replaced[r] = (
                (pressure * (self.energies[r] - self.energies[other]) > halvings((raw[r] >> 1) | 1))
                & (1 - copied[r]) & (1 - replaced[other])
            )
            copied[other] = replaced[r]
            any_replaced |= replaced[r]
        if any_replaced:
            self.adopt(shift, replaced)
