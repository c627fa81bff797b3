# Sums of rows into int32 fields. The loops over lanes are written for the compiler to vectorise.

ctypedef const uint64_t* Row

cdef enum:
    MOST_PLANES = 32
    # Rows of bits are counted in strips of this many words, whose planes stay in the first-level cache.
    STRIP_WORDS = 128

cdef uint32_t LANE_BITS[32]
LANE_BITS[:] = [1 << lane for lane in range(32)]


cdef inline void add_planes(
    int32_t* fields, const uint64_t* planes, int n_planes, Py_ssize_t plane_words, int32_t weight
) noexcept nogil:
    """Add `weight` times one word of a bit-sliced counter, whose planes lie `plane_words` apart, to 64 fields."""
    cdef int32_t counts[64]
    cdef const uint32_t* halves
    cdef int p, lane
    for lane in range(64):
        counts[lane] = fields[lane]
    for p in range(n_planes):
        halves = <const uint32_t*>(planes + p * plane_words)
        for lane in range(32):
            counts[lane] += weight & -<int32_t>((halves[0] & LANE_BITS[lane]) != 0)
            counts[32 + lane] += weight & -<int32_t>((halves[1] & LANE_BITS[lane]) != 0)
        weight = <int32_t>(2 * <uint32_t>weight)
    for lane in range(64):
        fields[lane] = counts[lane]


cdef inline void count_rows(
    vec* planes, int n_planes, int level, Row* rows, Py_ssize_t n_rows, Py_ssize_t first, Py_ssize_t n_words
) noexcept nogil:
    """Add rows, worth 2**level each, to the counters of some words. Rows come in whole sixteens."""
    cdef Py_ssize_t group, v
    for group in range(0, n_rows, 16):
        for v in range((n_words + VEC_WORDS - 1) // VEC_WORDS):
            add_16_rows(planes + v * n_planes + level, n_planes - level, rows + group, first + v * VEC_WORDS)


cdef inline void add_counters(
    int32_t* fields, const vec* planes, int n_planes, Py_ssize_t n_words, int32_t weight
) noexcept nogil:
    cdef size_t word
    for word in range(<size_t>n_words):
        add_planes(
            fields + 64 * word,
            <const uint64_t*>(planes + word // VEC_WORDS * n_planes) + word % VEC_WORDS,
            n_planes,
            VEC_WORDS,
            weight,
        )


cdef inline void pad_rows(Row* rows, Py_ssize_t n_rows, Row zeros) noexcept nogil:
    """Fill a list, which has the room, to a whole sixteen."""
    cdef int i
    for i in range(16):
        rows[n_rows + i] = zeros


cdef void add_bit_rows(
    int32_t* fields, Row* rows, Py_ssize_t n_rows, Row zeros, Py_ssize_t first, Py_ssize_t n_words, int32_t weight
) noexcept nogil:
    """Add `weight` times words [first, first + n_words) of each row. Reads whole vectors."""
    cdef uint64_t counters[STRIP_WORDS * MOST_PLANES]
    cdef vec* planes = <vec*>counters
    cdef int n_planes = max(4, bit_length(n_rows))
    cdef Py_ssize_t i, word, strip
    if n_rows <= 3:
        for i in range(n_rows):
            for word in range(n_words):
                add_planes(fields + 64 * word, rows[i] + first + word, 1, 0, weight)
        return
    pad_rows(rows, n_rows, zeros)
    for i in range((n_words + STRIP_WORDS - 1) // STRIP_WORDS):
        word = i * STRIP_WORDS
        strip = min(<Py_ssize_t>STRIP_WORDS, n_words - word)
        memset(planes, 0, (strip + VEC_WORDS - 1) // VEC_WORDS * n_planes * sizeof(vec))
        count_rows(planes, n_planes, 0, rows, n_rows, first + word, strip)
        add_counters(fields + 64 * word, planes, n_planes, strip, weight)


cdef inline void add_few_int_rows(
    int32_t* fields, Row* rows, int n_rows, Py_ssize_t first, Py_ssize_t n_columns, int32_t sign
) noexcept nogil:
    cdef const int32_t* starts[8]
    cdef int32_t total
    cdef Py_ssize_t column
    cdef int i
    for i in range(n_rows):
        starts[i] = <const int32_t*>rows[i] + first
    for column in range(n_columns):
        total = 0
        for i in range(n_rows):
            total += starts[i][column]
        fields[column] += sign * total


cdef void add_int_rows(
    int32_t* fields, Row* rows, Py_ssize_t n_rows, Py_ssize_t first, Py_ssize_t n_columns, int32_t sign
) noexcept nogil:
    """Add `sign` times columns [first, first + n_columns) of each row of 4-byte weights."""
    cdef Py_ssize_t i, whole = n_rows - n_rows % 8
    for i in range(0, whole, 8):
        add_few_int_rows(fields, rows + i, 8, first, n_columns, sign)
    for i in range(whole, n_rows):
        add_few_int_rows(fields, rows + i, 1, first, n_columns, sign)
