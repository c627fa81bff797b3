# Building and reading the symmetric CSR matrix of a problem's original weights.

cdef enum:
    TILE = 16


cdef void sort_rows(
    Py_ssize_t n, const int64_t* starts, const int32_t* neighbours, const double* weights,
    int64_t* ends, int32_t* sorted_neighbours, double* sorted_weights,
) noexcept nogil:
    """Transposing a symmetric matrix changes nothing but the order within rows."""
    cdef Py_ssize_t i, k, at
    memcpy(ends, starts, 8 * n)
    for i in range(n):
        for k in range(starts[i], starts[i + 1]):
            at = ends[neighbours[k]]
            ends[neighbours[k]] += 1
            sorted_neighbours[at], sorted_weights[at] = i, weights[k]


def link_pairs(const int64_t[:] first, const int64_t[:] second, const double[:] values, Py_ssize_t n):
    """(starts, neighbours, weights, diagonal, a pair that is given twice or None). Repeats are summed."""
    cdef Py_ssize_t i, j, k, at, begin, kept = 0
    cdef bint ascending = True
    cdef double weight
    starts_array, diagonal_array, repeated = np.zeros(n + 1, np.int64), np.zeros(n), None
    cdef int64_t[::1] starts = starts_array, ends = np.zeros(n + 1, np.int64)
    cdef double[::1] diagonal = diagonal_array
    for k in range(values.shape[0]):
        i, j = first[k], second[k]
        if not (0 <= i < n and 0 <= j < n):
            raise ValueError(f"the pair ({i}, {j}) is out of range for {n} variables")
        if i == j:
            diagonal[i] += values[k]
        else:
            ends[i] += 1
            ends[j] += 1
    for i in range(n):
        starts[i + 1] = starts[i] + ends[i]
        ends[i] = starts[i]
    neighbours_array, weights_array = np.empty(starts[n], np.int32), np.empty(starts[n])
    cdef int32_t[::1] neighbours = neighbours_array, unsorted_neighbours
    cdef double[::1] weights = weights_array, unsorted_weights
    for k in range(values.shape[0]):
        i, j = first[k], second[k]
        if i != j:
            neighbours[ends[i]], weights[ends[i]] = j, values[k]
            neighbours[ends[j]], weights[ends[j]] = i, values[k]
            ends[i] += 1
            ends[j] += 1
    for i in range(n):
        for k in range(starts[i] + 1, starts[i + 1]):
            ascending &= neighbours[k - 1] <= neighbours[k]
    if not ascending:
        unsorted_neighbours, unsorted_weights = neighbours, weights
        neighbours = neighbours_array = np.empty_like(neighbours_array)
        weights = weights_array = np.empty_like(weights_array)
        sort_rows(
            n, &starts[0], &unsorted_neighbours[0], &unsorted_weights[0],
            &ends[0], &neighbours[0], &weights[0],
        )
    for i in range(n):
        k, starts[i] = starts[i], kept
        while k < ends[i]:
            begin, weight = k, weights[k]
            k += 1
            while k < ends[i] and neighbours[k] == neighbours[begin]:
                weight += weights[k]
                k += 1
                if repeated is None:
                    repeated = (i, neighbours[begin])
            neighbours[kept], weights[kept] = neighbours[begin], weight
            kept += weight != 0
    starts[n] = kept
    return starts_array, neighbours_array[:kept], weights_array[:kept], diagonal_array, repeated


def number_ends(str name, keys):
    """({label: its number, as first seen}, the numbers of both ends of each pair in `keys`)."""
    cdef dict numbers = {}
    cdef list pairs = list(keys)
    cdef Py_ssize_t k, end
    result = np.empty((2, len(pairs)), np.int64)
    cdef int64_t[:, ::1] ends = result
    for k, pair in enumerate(pairs):
        if not isinstance(pair, tuple) or len(<tuple>pair) != 2:
            raise TypeError(f"the keys of {name} must be pairs (u, v), not {pair!r}")
        for end in range(2):
            label = (<tuple>pair)[end]
            number = numbers.get(label)
            if number is None:
                number = numbers[label] = len(numbers)
            ends[end, k] = number
    return numbers, result


def link_matrix(const double[:, ::1] matrix):
    """(starts, neighbours, weights, is symmetric, is triangular) of the matrix plus its transpose, off the diagonal."""
    cdef Py_ssize_t n = matrix.shape[0], tile, top, bottom, i, j, at = 0
    cdef int64_t unequal = 0, upper = 0, lower = 0
    cdef double weight
    cdef const double* row
    cdef const double* column
    cdef double[:, ::1] columns = np.empty((TILE, n | 8))
    # Pages that are never written cost nothing, and counting first would cost a pass.
    neighbours_array, weights_array = np.empty(n * n, np.int32), np.empty(n * n)
    starts_array = np.zeros(n + 1, np.int64)
    cdef int64_t[::1] starts = starts_array
    cdef int32_t[::1] neighbours = neighbours_array
    cdef double[::1] weights = weights_array
    for tile in range((n + TILE - 1) // TILE):
        top = tile * TILE
        bottom = min(top + TILE, n)
        for j in range(n):
            for i in range(top, bottom):
                columns[i - top, j] = matrix[j, i]
        for i in range(top, bottom):
            row, column = &matrix[i, 0], &columns[i - top, 0]
            for j in range(i + 1, n):
                unequal |= row[j] != column[j]
                upper |= row[j] != 0
                lower |= column[j] != 0
            for j in range(n):
                neighbours[at] = j
                weights[at] = weight = row[j] + column[j]
                at += (weight != 0) & (i != j)
            starts[i + 1] = at
    return starts_array, neighbours_array[:at], weights_array[:at], not unequal, not (upper and lower)


def common_unit(const double[::1] values, double unit):
    """The greatest number that divides `unit` and all values exactly: 0 if all are 0, NaN if it is minute."""
    cdef Py_ssize_t k
    cdef double value, rest, inverse = 1 / unit
    for k in range(values.shape[0]):
        value = fabs(values[k])
        if rint(value * inverse) * unit == value:
            continue
        rest = value
        while rest > 0:
            unit, rest = rest, fmod(unit, rest)
        inverse = 1 / unit
        if not unit >= value * 2.0 ** -50 or (unit < 1 and unit < value * 2.0 ** -32):
            return np.nan
    return unit


cdef inline void add_exactly(double* total, double* lost, double term) noexcept nogil:
    """Knuth's two-sum: `lost` gathers what rounding drops from the total."""
    cdef double before = total[0], after = before + term, taken = after - before
    lost[0] += (before - (after - taken)) + (term - taken)
    total[0] = after


cdef struct RowSums:
    double total, magnitude, squares, largest, least


cdef inline RowSums joined(RowSums a, RowSums b) noexcept nogil:
    return RowSums(
        a.total + b.total, a.magnitude + b.magnitude, a.squares + b.squares,
        max(a.largest, b.largest), min(a.least, b.least),
    )


cdef inline RowSums sum_row(const double* row, Py_ssize_t length, int n_parts) noexcept nogil:
    """Separate parts, added up at the end, let a long row vectorise without changing how it rounds."""
    cdef double parts[5][8]
    cdef double size
    cdef Py_ssize_t first = 0, k
    for k in range(n_parts):
        parts[0][k] = parts[1][k] = parts[2][k] = parts[3][k] = 0
        parts[4][k] = fabs(row[0]) if length else 0
    while first + n_parts <= length:
        for k in range(n_parts):
            size = fabs(row[first + k])
            parts[0][k] += row[first + k]
            parts[1][k] += size
            parts[2][k] += size * size
            parts[3][k], parts[4][k] = max(parts[3][k], size), min(parts[4][k], size)
        first += n_parts
    cdef RowSums sums = RowSums(0, 0, 0, 0, parts[4][0])
    for k in range(n_parts):
        sums = joined(sums, RowSums(parts[0][k], parts[1][k], parts[2][k], parts[3][k], parts[4][k]))
    for k in range(first, length):
        size = fabs(row[k])
        sums = joined(sums, RowSums(row[k], size, size * size, size, size))
    return sums


def summarise(
    const int64_t[::1] starts, const double[::1] weights, const double[::1] linear, bint binary, double direction
):
    """The Ising biases, reach, norms, largest and least of `Couplings`, as the rows of one array; and the sums of
    the weights, of the linear terms, and of the magnitudes of both. If `binary`, variables are 0 and 1."""
    cdef Py_ssize_t n = linear.shape[0], i, length
    cdef double bias, magnitude = 0, pairs = 0, pairs_lost = 0, singles = 0, singles_lost = 0
    cdef RowSums sums
    result = np.empty((5, n))
    cdef double[:, ::1] rows = result
    for i in range(n):
        length = starts[i + 1] - starts[i]
        sums = sum_row(&weights[starts[i]], length, 8) if length >= 32 else sum_row(&weights[starts[i]], length, 1)
        bias = 2 * linear[i] + sums.total if binary else linear[i]
        rows[0, i], rows[1, i], rows[2, i] = direction * bias, sums.magnitude + fabs(bias), sqrt(sums.squares)
        rows[3, i], rows[4, i] = sums.largest, sums.least
        magnitude += sums.magnitude + fabs(linear[i])
        add_exactly(&pairs, &pairs_lost, sums.total)
        add_exactly(&singles, &singles_lost, linear[i])
    return result, pairs + pairs_lost, singles + singles_lost, magnitude


def evaluate(
    const int64_t[::1] starts, const int32_t[::1] neighbours, const double[::1] weights,
    const double[::1] linear, double offset, const int8_t[::1] state, bint cut,
):
    """offset + linear.x + the sum over pairs of w x x, or with `cut` of w where the two differ."""
    cdef Py_ssize_t i, j, k, length
    cdef double total = offset, lost = 0, base = 0.5 if cut else 0, slope
    cdef double totals[16]
    cdef double losts[16]
    cdef const double* row
    cdef const double[::1] values = np.asarray(state, np.float64)
    for k in range(16):
        totals[k] = losts[k] = 0
    with nogil:
        for i in range(state.shape[0]):
            if not state[i]:
                continue
            add_exactly(&total, &lost, linear[i] * state[i])
            slope, row = -0.5 * state[i] if cut else state[i], &weights[starts[i]]
            # A row with no gap before the diagonal needs no indices, and vectorises.
            length = starts[i + 1] - starts[i]
            if 16 <= i <= length and (length == state.shape[0] - 1 or neighbours[starts[i] + i - 1] == i - 1):
                for j in range(i // 16):
                    for k in range(16):
                        add_exactly(totals + k, losts + k, row[16 * j + k] * (base + slope * values[16 * j + k]))
                for j in range(i // 16 * 16, i):
                    add_exactly(&total, &lost, row[j] * (base + slope * values[j]))
                continue
            k = starts[i]
            while k < starts[i + 1] and neighbours[k] < i:
                add_exactly(&total, &lost, weights[k] * (base + slope * values[neighbours[k]]))
                k += 1
        for k in range(16):
            add_exactly(&total, &lost, totals[k])
            lost += losts[k]
    return total + lost
