# Chapter 2: descent on a matrix of two bits an entry, and on the true matrix in single precision.
# Both follow the dissertation's signs: a spin turns to the side of its field.


cdef inline Py_ssize_t count_opposed_bits(
    const uint64_t* spins, const uint64_t* positive, const uint64_t* present, Py_ssize_t n_words, bint complete
) noexcept nogil:
    cdef Py_ssize_t word, total = 0
    if complete:
        for word in range(n_words):
            total += popcount(spins[word] ^ positive[word])
    else:
        for word in range(n_words):
            total += popcount((spins[word] ^ positive[word]) & present[word])
    return total


def descend_signs(
    const uint64_t[:, ::1] positive, const uint64_t[:, ::1] present, const int64_t[::1] degrees,
    double shift, const double[::1] biases, int8_t[:, ::1] states,
):
    """Take each state to a minimum for the couplings `shift` + sign, with fields by popcount."""
    cdef Py_ssize_t n = states.shape[1], n_words = positive.shape[1], row, i, k, opposed, total, block, n_due
    cdef uint64_t[::1] packed = np.empty(n_words + 8, np.uint64)
    cdef uint64_t* bits = &packed[(-<uintptr_t>&packed[0] & 63) // 8]
    # One flip moves a field by a bounded step, so a stable spin need not be looked at for some flips to come.
    cdef int64_t[::1] safe_until = np.empty(64 * n_words, np.int64)
    cdef double margin, per_flip = 0.5 / (1 + fabs(shift))
    cdef int64_t flips, before
    cdef int8_t* spins
    cdef uint8_t flags[64]
    cdef uint64_t due
    cdef int spin
    with nogil:
        for row in range(states.shape[0]):
            spins, total, flips, before = &states[row, 0], 0, 0, -1
            memset(bits, 0, 8 * n_words)
            for i in range(n):
                bits[i >> 6] |= <uint64_t>(spins[i] > 0) << (i & 63)
                total += spins[i]
                safe_until[i] = -1
            for i in range(n, 64 * n_words):
                safe_until[i] = INT64_MAX
            while flips > before:
                before = flips
                for block in range(n_words):
                    for k in range(64):
                        flags[k] = safe_until[64 * block + k] < flips
                    due = bytes_to_plane(flags, 0)
                    while due:
                        i = 64 * block + lowest_bit(due)
                        due &= due - 1
                        spin = spins[i]
                        if degrees[i] == n - 1:
                            opposed = count_opposed_bits(bits, &positive[i, 0], NULL, n_words, True) - (spin > 0)
                        else:
                            opposed = count_opposed_bits(bits, &positive[i, 0], &present[i, 0], n_words, False)
                        margin = spin * (degrees[i] - 2 * opposed + shift * (total - spin) + biases[i])
                        if margin < 0:
                            spins[i] = -spin
                            bits[block] ^= 1ULL << (i & 63)
                            total -= 2 * spin
                            flips += 1
                        safe_until[i] = flips + <int64_t>min(fabs(margin) * per_flip, 1e15)


def descend_floats(const float[:, ::1] matrix, float[:, ::1] fields, int8_t[:, ::1] states, Py_ssize_t max_sweeps):
    """Take each state to a minimum, given its fields. A flip adds one row to them."""
    cdef Py_ssize_t n = states.shape[1], row, i, j, _sweep
    cdef const float* couplings
    cdef float* field
    cdef float change
    cdef bint moved
    with nogil:
        for row in range(states.shape[0]):
            field = &fields[row, 0]
            for _sweep in range(max_sweeps):
                moved = False
                for i in range(n):
                    if states[row, i] * field[i] < 0:
                        states[row, i] = -states[row, i]
                        change, couplings, moved = 2 * states[row, i], &matrix[i, 0], True
                        for j in range(n):
                            field[j] += change * couplings[j]
                if not moved:
                    break
