# Sums of rows of bits that stay in bit-planes, where a winner is found without spelling any count out.
#
# A tally holds `n_planes` planes for each vector of columns, in two's complement if rows are also subtracted.

ctypedef const uint64_t* Row

cdef enum:
    MOST_PLANES = 32
    VEC_COLUMNS = 64 * VEC_WORDS
    LINE_VECTORS = 8 // VEC_WORDS
    # Rows are counted in strips of this many words, whose planes stay in the first-level cache.
    STRIP_WORDS = 128

cdef struct Terms:
    # Each list has room for sixteen rows more.
    Row* added
    Row* subtracted
    Py_ssize_t n_added, n_subtracted
    bint cold  # Whether the rows are unlikely to be in the cache.


cdef Terms new_terms(Scratch scratch, Py_ssize_t most, bint cold) except *:
    cdef Row* rows = <Row*>scratch.take(2 * (most + 16), sizeof(Row))
    return Terms(rows, rows + most + 16, 0, 0, cold)


cdef inline Py_ssize_t vectors_for(Py_ssize_t n_words) noexcept nogil:
    return (n_words + VEC_WORDS - 1) // VEC_WORDS


cdef inline const uint64_t* planes_of_word(const vec* planes, int n_planes, size_t word) noexcept nogil:
    """One word's lowest plane. The others follow a vector apart."""
    return <const uint64_t*>(planes + word // VEC_WORDS * n_planes) + word % VEC_WORDS


cdef inline void pad_rows(Row* rows, Py_ssize_t n_rows, Row zeros) noexcept nogil:
    """Fill a list, which has the room, to a whole sixteen."""
    cdef int i
    for i in range(16):
        rows[n_rows + i] = zeros


cdef inline vec add_8_rows(vec* low, Row* rows, Py_ssize_t word) noexcept nogil:
    cdef vec terms[8]
    cdef int i
    for i in range(8):
        terms[i] = vec_load(rows[i] + word)
    return add_8(low, low + 1, low + 2, terms)


cdef inline void add_32_rows(vec* planes, int n_planes, Row* rows, Py_ssize_t word) noexcept nogil:
    cdef vec low[3]
    cdef vec first, sixteens
    low[0], low[1], low[2] = planes[0], planes[1], planes[2]
    first = add_8_rows(low, rows, word)
    sixteens = carry_save(planes + 3, first, add_8_rows(low, rows + 8, word))
    first = add_8_rows(low, rows + 16, word)
    first = carry_save(planes + 3, first, add_8_rows(low, rows + 24, word))
    planes[0], planes[1], planes[2] = low[0], low[1], low[2]
    add_one(planes + 5, n_planes - 5, carry_save(planes + 4, sixteens, first))


cdef inline void add_4_rows(vec* planes, int n_planes, Row* rows, Py_ssize_t word) noexcept nogil:
    cdef vec terms[4]
    cdef int i
    for i in range(4):
        terms[i] = vec_load(rows[i] + word)
    add_one(planes + 2, n_planes - 2, add_4(planes, planes + 1, terms))


cdef inline void count_rows(
    vec* planes, int n_planes, int level, Row* rows, Py_ssize_t n_rows, Py_ssize_t first, Py_ssize_t n_words, bint cold
) noexcept nogil:
    """Add padded rows, worth 2**level each, to the tally of words [first, first + n_words). Reads whole vectors."""
    cdef Py_ssize_t v, i, word, group
    cdef vec* own
    while n_rows > 0:
        group = 32 if n_rows > 20 else 16 if n_rows > 4 else 4
        for v in range(vectors_for(n_words)):
            own, word = planes + v * n_planes + level, first + v * VEC_WORDS
            if group == 4:
                add_4_rows(own, n_planes - level, rows, word)
            elif group == 16:
                add_16_rows(own, n_planes - level, rows, word)
            else:
                if cold and v % LINE_VECTORS == 0 and n_rows > 32:
                    for i in range(32, 48):
                        prefetch(rows[i] + word)
                    if n_rows > 48:
                        for i in range(48, 64):
                            prefetch(rows[i] + word)
                add_32_rows(own, n_planes - level, rows, word)
        rows, n_rows = rows + group, n_rows - group


cdef inline void invert(vec* planes, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t p
    for p in range(count):
        planes[p] = ~planes[p]


cdef void count_terms(
    vec* planes, int n_planes, Terms* terms, Row zeros, Py_ssize_t first, Py_ssize_t n_words
) noexcept nogil:
    """Add the terms to the tally of words [first, first + n_words). Subtraction is x - y = ~(~x + y)."""
    cdef Py_ssize_t strip, size
    pad_rows(terms.added, terms.n_added, zeros)
    pad_rows(terms.subtracted, terms.n_subtracted, zeros)
    while n_words > 0:
        strip = min(<Py_ssize_t>STRIP_WORDS, n_words)
        size = vectors_for(strip) * n_planes
        if terms.n_subtracted:
            invert(planes, size)
            count_rows(planes, n_planes, 0, terms.subtracted, terms.n_subtracted, first, strip, terms.cold)
            invert(planes, size)
        count_rows(planes, n_planes, 0, terms.added, terms.n_added, first, strip, terms.cold)
        planes, first, n_words = planes + size, first + strip, n_words - strip


cdef inline void count_move_in(
    vec* planes, int n_planes, const Terms* terms, Py_ssize_t word, Py_ssize_t n_vectors, bint phase
) noexcept nogil:
    cdef vec down[4]
    cdef vec changing[4]
    cdef vec plane, up, other_up, other_down, odd
    cdef Py_ssize_t v, p, at
    for v in range(n_vectors):
        at = word + v * VEC_WORDS
        up, down[v] = vec_load(terms.added[0] + at), vec_load(terms.subtracted[0] + at)
        changing[v] = up ^ down[v]
        if phase:  # Two steps cancel, or make one step, or make a step of two that begins a plane higher.
            other_up, other_down = vec_load(terms.added[1] + at), vec_load(terms.subtracted[1] + at)
            odd, plane = changing[v] ^ other_up ^ other_down, planes[v * n_planes]
            planes[v * n_planes] = plane ^ odd
            changing[v] = up & other_up | down[v] & other_down
            down[v] = down[v] | other_down
            changing[v] = changing[v] | odd & (plane ^ down[v])
    for p in range(phase, n_planes):
        for v in range(n_vectors):
            plane = planes[v * n_planes + p]
            planes[v * n_planes + p] = plane ^ changing[v]
            changing[v] = changing[v] & (plane ^ down[v])


cdef inline void count_move(
    vec* planes, int n_planes, const Terms* terms, Py_ssize_t first, Py_ssize_t n_words, bint phase
) noexcept nogil:
    """Add a row and subtract another, or for phase two such pairs that each share no bit, in one ripple of carries."""
    cdef Py_ssize_t v, n_vectors = vectors_for(n_words), whole = n_vectors - n_vectors % 4
    for v in range(0, whole, 4):
        count_move_in(planes + v * n_planes, n_planes, terms, first + v * VEC_WORDS, 4, phase)
    for v in range(whole, n_vectors):
        count_move_in(planes + v * n_planes, n_planes, terms, first + v * VEC_WORDS, 1, phase)


cdef inline int64_t total_of(
    const vec* planes, int n_planes, const uint64_t* columns, Py_ssize_t n_words, bint with_sign
) noexcept nogil:
    """The sum of the counts in some columns."""
    cdef int64_t total = 0, ones
    cdef Py_ssize_t w, p
    for p in range(n_planes):
        ones = 0
        for w in range(n_words):
            ones += popcount(planes_of_word(planes, n_planes, w)[p * VEC_WORDS] & columns[w])
        total += -(ones << p) if with_sign and p == n_planes - 1 else ones << p
    return total
