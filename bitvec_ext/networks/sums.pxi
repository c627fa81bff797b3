# Sums of rows into int32 fields. The loops over lanes are written for the compiler to vectorise.

cdef inline void spell_bytes(uint8_t* counts, const uint64_t* planes, int n_planes) noexcept nogil:
    """64 counts from one word of up to eight planes, which lie a vector apart."""
    cdef int p
    memset(counts, 0, 64)
    for p in range(8):
        if p < n_planes:
            plane_to_bytes(counts, planes[p * VEC_WORDS], p)


cdef inline void add_word(
    int32_t* fields, const uint64_t* planes, int n_planes, uint32_t offset, uint32_t weight
) noexcept nogil:
    """Add `weight` times (one word of a counter, less `offset`) to 64 fields."""
    cdef uint8_t counts[64]
    cdef int lane
    while True:
        spell_bytes(counts, planes, n_planes)
        for lane in range(64):
            fields[lane] = <int32_t>(<uint32_t>fields[lane] + (counts[lane] - offset) * weight)
        if n_planes <= 8:
            return
        planes, n_planes, offset, weight = planes + 8 * VEC_WORDS, n_planes - 8, 0, weight << 8


cdef inline void tally_bytes(uint8_t* counts, Row* rows, Py_ssize_t n_rows, Py_ssize_t word) noexcept nogil:
    cdef uint8_t ones[64]
    cdef Py_ssize_t i
    cdef int lane
    memset(counts, 0, 64)
    for i in range(n_rows):
        spell_bytes(ones, rows[i] + word, 1)
        for lane in range(64):
            counts[lane] += ones[lane]


cdef inline void add_few_bit_rows(
    int32_t* fields, Terms terms, Py_ssize_t first, Py_ssize_t n_words, int32_t weight
) noexcept nogil:
    """As `add_bit_rows`, for under 128 rows, which are tallied in bytes with no counter to set up."""
    cdef uint8_t ups[64]
    cdef uint8_t downs[64]
    cdef Py_ssize_t word
    cdef int lane
    for word in range(n_words):
        tally_bytes(ups, terms.added, terms.n_added, first + word)
        tally_bytes(downs, terms.subtracted, terms.n_subtracted, first + word)
        for lane in range(64):
            fields[64 * word + lane] += weight * <int8_t>(ups[lane] - downs[lane])


cdef void add_counters(
    int32_t* fields, const vec* planes, int n_planes, Py_ssize_t n_words, uint32_t offset, int32_t weight
) noexcept nogil:
    cdef const uint64_t* lowest
    cdef size_t word
    for word in range(<size_t>n_words):
        lowest = planes_of_word(planes, n_planes, word)
        if weight == 1:  # A constant spares the multiplication.
            add_word(fields + 64 * word, lowest, n_planes, offset, 1)
        else:
            add_word(fields + 64 * word, lowest, n_planes, offset, weight)


cdef void add_bit_rows(
    int32_t* fields, Terms* terms, Row zeros, Py_ssize_t first, Py_ssize_t n_words, int32_t weight
) noexcept nogil:
    """Add `weight` times words [first, first + n_words) of the terms. Reads whole vectors."""
    cdef uint64_t counters[STRIP_WORDS * MOST_PLANES]
    cdef vec* planes = <vec*>counters
    cdef bint with_sign = terms.n_subtracted > 0
    cdef int n_planes = max(4, bit_length(terms.n_added | terms.n_subtracted) + with_sign)
    cdef Py_ssize_t v, strip, n_rows = terms.n_added + terms.n_subtracted
    # Only AVX-512 spells a word as bytes as fast as it counts a vector.
    if n_rows < 4 or (VEC_WORDS == 8 and n_rows * n_words < 128):
        add_few_bit_rows(fields, terms[0], first, n_words, weight)
        return
    while n_words > 0:
        strip = min(<Py_ssize_t>STRIP_WORDS, n_words)
        memset(planes, 0, vectors_for(strip) * n_planes * sizeof(vec))
        if with_sign:  # Counts start halfway up, so that none is negative.
            for v in range(vectors_for(strip)):
                planes[(v + 1) * n_planes - 1] = ~vec_splat(0)
        count_terms(planes, n_planes, terms, zeros, first, strip)
        add_counters(fields, planes, n_planes, strip, <uint32_t>with_sign << (n_planes - 1), weight)
        fields, first, n_words = fields + 64 * strip, first + strip, n_words - strip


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
