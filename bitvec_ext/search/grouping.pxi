# Orders patterns so that similar ones stand together: split by the nearer of two pivots, and recurse.

cdef enum:
    SMALLEST_SPLIT = 12
    PIVOT_TRIES = 3
    CACHED_PATTERNS = 1024  # larger sets are compared on SAMPLED_WORDS words only
    SAMPLED_WORDS = 4


cdef struct Splitter:
    const uint64_t* planes  # [pattern][word][plane]
    Py_ssize_t n_words, n_planes
    uint32_t* order
    Hit* keyed  # twice the set's size; a hit's `compared` carries the pattern


cdef inline Py_ssize_t rough_distance(
    const Splitter* splitter, Py_ssize_t a, Py_ssize_t b, Py_ssize_t word_step, Py_ssize_t n_planes
) noexcept nogil:
    cdef const uint64_t* first = splitter.planes + a * splitter.n_words * splitter.n_planes
    cdef const uint64_t* second = splitter.planes + b * splitter.n_words * splitter.n_planes
    cdef Py_ssize_t w = word_step // 2, p, distance = 0
    cdef uint64_t differing
    while w < splitter.n_words:
        differing = 0
        for p in range(n_planes):
            differing |= first[w * splitter.n_planes + p] ^ second[w * splitter.n_planes + p]
        distance += popcount(differing)
        w += word_step
    return distance


cdef Py_ssize_t pivot_distance(
    const Splitter* splitter, Py_ssize_t a, Py_ssize_t b, Py_ssize_t word_step
) noexcept nogil:
    if splitter.n_planes >= 8:
        return rough_distance(splitter, a, b, word_step, 8)
    return rough_distance(splitter, a, b, word_step, splitter.n_planes)


cdef Py_ssize_t split(const Splitter* splitter, uint32_t* order, Py_ssize_t n) noexcept nogil:
    """Sort a set along the line between two pivots, and return the place where it falls apart best."""
    cdef Py_ssize_t step = max(1, splitter.n_words // SAMPLED_WORDS) if n > CACHED_PATTERNS else 1
    cdef Py_ssize_t near = order[n // 3], far = near, furthest = -1, i, distance, other, cut = n // 2
    cdef Hit* keyed = splitter.keyed
    cdef double total = 0, below = 0, gap, spread, widest = 0
    for i in range(PIVOT_TRIES):
        other = order[(n // 2 + i * (n // PIVOT_TRIES)) % n]
        distance = pivot_distance(splitter, near, other, step)
        if distance > furthest:
            far, furthest = other, distance
    for i in range(n):
        if i + 8 < n:
            prefetch(splitter.planes + (order[i + 8] * splitter.n_words + step // 2) * splitter.n_planes)
        keyed[i].key = (
            64 * splitter.n_words + pivot_distance(splitter, order[i], near, step)
            - pivot_distance(splitter, order[i], far, step)
        )
        keyed[i].compared = order[i]
        total += keyed[i].key
    sort_hits(keyed, keyed + n, n)
    for i in range(n):
        order[i] = keyed[i].compared
        # Otsu's threshold, kept off the ends so that the recursion stays shallow.
        if n // 16 < i < n - n // 16 and keyed[i].key != keyed[i - 1].key:
            gap = total * i / n - below
            spread = gap * gap / (<double>i * (n - i))
            if spread > widest:
                widest, cut = spread, i
        below += keyed[i].key
    return cut


cdef void split_fully(const Splitter* splitter, uint32_t* order, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t cut
    while n >= SMALLEST_SPLIT:
        cut = split(splitter, order, n)
        split_fully(splitter, order, cut)
        order, n = order + cut, n - cut


def split_patterns(cnp.ndarray planes, cnp.ndarray order, bint fully):
    """Rearrange `order`, uint32 indices into planes[pattern, word, plane]. Unless `fully`, return the one cut."""
    cdef Py_ssize_t n = len(order), cut = 0
    keyed = np.empty(2 * n * sizeof(Hit), np.uint8)
    cdef Splitter splitter = Splitter(
        <const uint64_t*>address(planes), planes.shape[1], planes.shape[2], <uint32_t*>address(order),
        <Hit*>address(keyed),
    )
    with nogil:
        if fully:
            split_fully(&splitter, splitter.order, n)
        else:
            cut = split(&splitter, splitter.order, n)
    return cut
