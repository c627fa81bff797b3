# A scan that many queries share. A tile of patterns is transposed into the perceptron's rows, with groups of one,
# and each query counts its rows. That bounds every distance, most often exactly; what is within the limit is measured.
#
# Symbols: a code's low byte is one or two digits, each with a row for every value, and a hit is the AND of the two.
# Bits: a query counts just the rows of its ones, or of its zeros if those are fewer. Twice that count, plus the
# pattern's own zeros, differs from the distance by a constant.

cdef enum:
    TILE = 64 * VEC_WORDS  # patterns
    PART_ROWS = 512  # laid out at a time, to stay in the first-level cache; a row of zeros follows
    DIGIT_BITS = 4
    MOST_TILED_POSITIONS = (1 << 15) - 1
    MOST_COUNT_PLANES = 16
    TRANSPOSE_COST = 1152  # vector operations for a word
    FEW_VECTORS = 40  # of a tile's 64; more are measured as one range


cdef struct Tiling:
    bint bitwise
    int digit_bits[2]
    int n_digits, position_rows, n_count_planes
    Py_ssize_t part_positions
    vec* transposed  # [plane][position] of a word; the known positions start at 64 * 8
    vec* rows
    vec* counts  # [query][plane]
    uint16_t* choices  # [part][query]: a number of batches, then each batch's rows as offsets in bytes
    Py_ssize_t* bases  # each query's distance from a pattern is at least this less the count


cdef struct Sharer:
    const Probe* probe
    Collector* collector
    uint64_t flip  # all ones if the query counts the rows of its zeros


cdef Tiling plan_tiling(const Segment* segment) noexcept nogil:
    cdef Tiling tiling
    cdef int n_planes = min(2 * DIGIT_BITS, segment.store.n_planes)
    memset(&tiling, 0, sizeof(Tiling))
    tiling.bitwise = n_planes == 1 and not segment.store.incomplete
    tiling.digit_bits[0] = min(<int>DIGIT_BITS, n_planes)
    tiling.digit_bits[1] = n_planes - tiling.digit_bits[0]
    tiling.n_digits = 1 + (n_planes > DIGIT_BITS)
    tiling.position_rows = (1 << tiling.digit_bits[0]) + (tiling.n_digits - 1 << tiling.digit_bits[1])
    tiling.part_positions = PART_ROWS if tiling.bitwise else min(64, PART_ROWS >> bit_length(tiling.position_rows - 1))
    tiling.n_count_planes = max(4, bit_length(segment.alphabet.n_positions)) + tiling.bitwise
    return tiling


cdef Py_ssize_t count_ones(const Segment* segment, const Probe* probe) noexcept nogil:
    cdef Py_ssize_t ones = 0, w
    for w in range(segment.store.n_words):
        ones += popcount(probe.planes[w])
    return ones


cdef Py_ssize_t tiling_gain(const Segment* segment, const Tiling* tiling, Sharer* sharer) noexcept nogil:
    """Vector operations that a tile saves this query over measuring the same patterns."""
    cdef Py_ssize_t n_rows = segment.alphabet.n_positions, ones
    cdef const Store* store = &segment.store
    cdef Py_ssize_t n_words = min(store.n_words, 2 * words_before_a_look(store, sharer.collector.limit))
    if n_rows > MOST_TILED_POSITIONS or sharer.collector.matrix_row != NULL:
        return 0
    if tiling.bitwise:
        if sharer.probe.n_known < n_rows:
            return 0
        ones = count_ones(segment, sharer.probe)
        sharer.flip, n_rows = -<uint64_t>(2 * ones > n_rows), min(ones, n_rows - ones)
    return (
        min(<Py_ssize_t>64, store.n_patterns // VEC_WORDS) * n_words * word_cost(store)
        - (n_rows + 2 * BATCH) * (ADDER_COST + 2 * tiling.n_digits - 1)
    )


cdef Py_ssize_t tile_cost(const Segment* segment, const Tiling* tiling) noexcept nogil:
    cdef Py_ssize_t n_words = segment.store.n_words * (n_transposed(&segment.store) + segment.store.incomplete)
    return n_words * TRANSPOSE_COST + segment.alphabet.n_positions * 2 * tiling.position_rows


cdef inline int n_transposed(const Store* store) noexcept nogil:
    """Stored words that hold the low byte of the codes of 64 positions."""
    return min(store.depth, (2 * DIGIT_BITS * store.span + 63) // 64)


cdef void reserve_tiling(Tiling* tiling, const Segment* segment, Py_ssize_t n_sharers, char** cursor) noexcept nogil:
    cdef Py_ssize_t n_positions = segment.alphabet.n_positions, n_parts = n_positions // tiling.part_positions + 1
    tiling.rows = <vec*>reserve(cursor, (PART_ROWS + 1) * sizeof(vec))
    tiling.transposed = <vec*>reserve(cursor, 0 if tiling.bitwise else 64 * 9 * sizeof(vec))
    tiling.counts = <vec*>reserve(cursor, n_sharers * tiling.n_count_planes * sizeof(vec))
    tiling.bases = <Py_ssize_t*>reserve(cursor, n_sharers * sizeof(Py_ssize_t))
    cdef Py_ssize_t most_choices = tiling.n_digits * (n_positions + BATCH) + BATCH * n_parts
    tiling.choices = <uint16_t*>reserve(cursor, 2 * n_sharers * most_choices)


cdef Py_ssize_t choose_bit_rows(
    const Segment* segment, const Sharer* sharer, Py_ssize_t start, uint16_t* chosen
) noexcept nogil:
    cdef Py_ssize_t n = 0, w
    cdef uint64_t bits
    for w in range(start // 64, min(segment.store.n_words, (start + PART_ROWS) // 64)):
        bits = (sharer.probe.planes[w] ^ sharer.flip) & sharer.probe.known[w]
        while bits:
            chosen[n] = (64 * w - start + lowest_bit(bits)) * sizeof(vec)
            bits &= bits - 1
            n += 1
    return n


cdef Py_ssize_t choose_symbol_rows(
    const Segment* segment, const Tiling* tiling, const Probe* probe, Py_ssize_t start, uint16_t* chosen
) noexcept nogil:
    cdef uint8_t codes[64]
    cdef uint64_t known = probe.known[start // 64] & low_bits(tiling.part_positions) << start % 64
    cdef Py_ssize_t n = 0
    cdef int j, row, position_rows = tiling.position_rows, n_digits = tiling.n_digits
    planes_to_bytes(
        codes, probe.planes + start // 64 * segment.store.n_planes, tiling.digit_bits[0] + tiling.digit_bits[1]
    )
    while known:
        j = lowest_bit(known)
        known &= known - 1
        row = (j - start % 64) * position_rows
        chosen[n] = (row + (codes[j] & 15)) * sizeof(vec)
        chosen[n + 1] = (row + 16 + (codes[j] >> DIGIT_BITS)) * sizeof(vec)
        n += n_digits
    return n


cdef void choose_rows(
    const Segment* segment, Tiling* tiling, const Sharer* sharers, Py_ssize_t n_sharers
) noexcept nogil:
    cdef Py_ssize_t n_positions = segment.alphabet.n_positions, start = 0, i, n, ones
    cdef uint16_t* choices = tiling.choices
    while start < n_positions:
        for i in range(n_sharers):
            if tiling.bitwise:
                n = choose_bit_rows(segment, &sharers[i], start, choices + 1)
            else:
                n = choose_symbol_rows(segment, tiling, sharers[i].probe, start, choices + 1)
            while n & (BATCH * tiling.n_digits - 1):
                n += 1
                choices[n] = PART_ROWS * sizeof(vec)
            choices[0] = n // BATCH >> (tiling.n_digits - 1)
            choices += n + 1
        start += tiling.part_positions
    for i in range(n_sharers):
        tiling.bases[i] = sharers[i].probe.n_known
        if tiling.bitwise:
            ones = count_ones(segment, sharers[i].probe)
            # A count over zeros rises with the distance, so it is complemented.
            tiling.bases[i] = ones + (low_bits(tiling.n_count_planes) - n_positions if sharers[i].flip else n_positions)


cdef inline void exchange(vec* eight, int apart, int shift, uint64_t mask) noexcept nogil:
    cdef vec moved
    cdef int i
    for i in range(8):
        if not i & apart:
            moved = ((eight[i] >> shift) ^ eight[i + apart]) & vec_splat(mask)
            eight[i + apart] ^= moved
            eight[i] ^= moved << shift


cdef void transpose_word(vec* rows, const Store* store, Py_ssize_t first, Py_ssize_t word) noexcept nogil:
    """Bit i of lane l of rows[j] becomes bit j of this stored word of the pattern first + i * VEC_WORDS + l."""
    cdef Store view = store[0]
    cdef Py_ssize_t last = padded_slots(store) - VEC_WORDS
    cdef vec eight[8]
    cdef int i, j
    for j in range(8):
        for i in range(8):
            eight[i] = vec_load(pattern_at(&view, min(last, first + (8 * i + j) * VEC_WORDS)) + word * BLOCK)
        exchange(eight, 4, 32, 0x00000000FFFFFFFFULL)
        exchange(eight, 2, 16, 0x0000FFFF0000FFFFULL)
        exchange(eight, 1, 8, 0x00FF00FF00FF00FFULL)
        for i in range(8):
            rows[8 * i + j] = eight[i]
    for j in range(8):
        for i in range(8):
            eight[i] = rows[8 * j + i]
        exchange(eight, 4, 4, 0x0F0F0F0F0F0F0F0FULL)
        exchange(eight, 2, 2, 0x3333333333333333ULL)
        exchange(eight, 1, 1, 0x5555555555555555ULL)
        for i in range(8):
            rows[8 * j + i] = eight[i]


cdef void lay_out_bits(
    const Segment* segment, Tiling* tiling, Py_ssize_t first, Py_ssize_t start, vec* zeros
) noexcept nogil:
    """Also count each pattern's zeros in this part."""
    cdef Py_ssize_t n = min(<Py_ssize_t>PART_ROWS, segment.alphabet.n_positions - start), row
    cdef vec terms[BATCH]
    cdef int i
    for row in range(0, n, 64):
        transpose_word(tiling.rows + row, &segment.store, first, (start + row) // 64)
    for row in range(0, n, 16):
        for i in range(BATCH):
            terms[i] = ~tiling.rows[row + i] if row + i < n else vec_splat(0)
        add_16(zeros, tiling.n_count_planes, terms)


cdef inline void lay_out_digit(vec* rows, const vec* planes, int step, int n_bits, vec missing) noexcept nogil:
    """A row for each value of a digit, from its planes. A missing symbol hits in all."""
    cdef vec pairs[2][4]
    cdef vec low, high
    cdef int half, value
    for half in range(2):
        low = planes[2 * half * step] if 2 * half < n_bits else vec_splat(0)
        high = planes[(2 * half + 1) * step] if 2 * half + 1 < n_bits else vec_splat(0)
        pairs[half][0], pairs[half][1] = ~(low | high) | missing, (low & ~high) | missing
        pairs[half][2], pairs[half][3] = (high & ~low) | missing, (low & high) | missing
    for value in range(16):
        if value >> n_bits == 0:
            rows[value] = pairs[0][value & 3] & pairs[1][value >> 2]


cdef void lay_out_symbols(const Segment* segment, Tiling* tiling, Py_ssize_t first, Py_ssize_t start) noexcept nogil:
    cdef const Store* store = &segment.store
    cdef Py_ssize_t word = start // 64 * (store.depth + store.incomplete), j
    cdef const vec* planes
    cdef vec* rows
    cdef vec missing
    if start % 64 == 0:
        for j in range(n_transposed(store)):
            transpose_word(tiling.transposed + 64 * j, store, first, word + j)
        if store.incomplete:
            transpose_word(tiling.transposed + 64 * 8, store, first, word + store.depth)
    for j in range(min(tiling.part_positions, segment.alphabet.n_positions - start)):
        planes, rows = tiling.transposed + start % 64 + j, tiling.rows + j * tiling.position_rows
        missing = ~planes[64 * 8] if store.incomplete else vec_splat(0)
        lay_out_digit(rows, planes, store.span, tiling.digit_bits[0], missing)
        if tiling.n_digits == 2:
            lay_out_digit(rows + 16, planes + DIGIT_BITS * store.span, store.span, tiling.digit_bits[1], missing)


cdef inline vec add_8_chosen(vec* low, const char* rows, const uint16_t* chosen, int n_digits) noexcept nogil:
    cdef vec terms[8]
    cdef int i
    for i in range(8):
        terms[i] = vec_load(rows + chosen[n_digits * i])
        if n_digits == 2:
            terms[i] &= vec_load(rows + chosen[2 * i + 1])
    return add_8(low, low + 1, low + 2, terms)


cdef inline const uint16_t* count_part(
    vec* planes, int n_planes, const vec* rows, const uint16_t* choices, int n_digits
) noexcept nogil:
    """Add one query's rows of a part, and return the next query's choices."""
    cdef vec carries[PART_ROWS >> 4]
    cdef vec low[4]
    cdef vec eights
    cdef int n_batches = choices[0], b
    choices += 1
    for b in range(4):
        low[b] = planes[b]
    for b in range(n_batches):
        eights = add_8_chosen(low, <const char*>rows, choices, n_digits)
        carries[b] = carry_save(low + 3, eights, add_8_chosen(low, <const char*>rows, choices + 8 * n_digits, n_digits))
        choices += BATCH * n_digits
    for b in range(4):
        planes[b] = low[b]
    for b in range(0, n_batches - 3, 4):
        add_one(planes + 6, n_planes - 6, add_4(planes + 4, planes + 5, carries + b))
    for b in range(n_batches & ~3, n_batches):
        add_one(planes + 4, n_planes - 4, carries[b])
    return choices


cdef inline bint any_within(const vec* counts, int n_planes, uint64_t flip, Py_ssize_t threshold) noexcept nogil:
    """Whether a count, complemented by `flip`, reaches the threshold."""
    if flip:
        threshold = low_bits(n_planes) + 1 - threshold
    return vec_any(at_least(counts, n_planes, threshold) ^ vec_splat(flip))


cdef void measure_survivors(
    const Segment* segment, const Sharer* sharer, Py_ssize_t first, vec* counts, int n_planes, Py_ssize_t base
) noexcept nogil:
    """Measure the tile's patterns whose bounds are within the limit, the best first if that can tighten it."""
    cdef const Store* store = &segment.store
    cdef Collector* collector = sharer.collector
    cdef Py_ssize_t stop = min(first + TILE, padded_slots(store)), bound = 0, slot
    cdef uint64_t unmeasured = low_bits((stop - first) // VEC_WORDS), vectors
    cdef vec chosen
    cdef int i
    for i in range(n_planes if sharer.flip else 0):
        counts[i] = ~counts[i]
    while True:
        chosen = vec_splat(unmeasured) & at_least(counts, n_planes, base - limit_from(store, collector, first))
        if not vec_any(chosen):
            return
        if may_tighten(collector):
            bound = base - keep_largest(counts, n_planes, &chosen)
        vectors = 0
        for i in range(VEC_WORDS):
            vectors |= (<const uint64_t*>&chosen)[i]
        if popcount(vectors) > FEW_VECTORS:
            measure(segment, sharer.probe, collector, first, stop)
            return
        unmeasured &= ~vectors
        while vectors:
            slot = first + lowest_bit(vectors) * VEC_WORDS
            if limit_from(store, collector, slot) < bound:
                return
            measure_vectors(segment, sharer.probe, collector, slot, slot + VEC_WORDS)
            vectors &= vectors - 1


cdef void scan_tile(
    const Segment* segment, Tiling* tiling, const Sharer* sharers, Py_ssize_t n_sharers, Py_ssize_t first
) noexcept nogil:
    cdef const Store* store = &segment.store
    cdef Py_ssize_t n_positions = segment.alphabet.n_positions, start = 0, i, line
    cdef Py_ssize_t n_turns = n_sharers * ((n_positions - 1) // tiling.part_positions + 1)
    cdef Py_ssize_t share = store_lines(store, TILE) // n_turns + 1
    cdef const uint64_t* ahead = pattern_at(store, first + TILE)
    cdef const uint16_t* choices = tiling.choices
    cdef int n_planes = tiling.n_count_planes, p
    cdef vec zeros[MOST_COUNT_PLANES]
    cdef vec* counts
    while start < n_positions:
        for p in range(MOST_COUNT_PLANES):
            zeros[p] = vec_splat(0)
        if tiling.bitwise:
            lay_out_bits(segment, tiling, first, start, zeros)
        else:
            lay_out_symbols(segment, tiling, first, start)
        for i in range(n_sharers):
            # Each turn fetches its share of the next tile, so that memory works while the queries count.
            for line in range(share):
                prefetch(ahead)
                ahead += 8
            counts = tiling.counts + i * n_planes
            if not start:
                for p in range(MOST_COUNT_PLANES):  # a constant bound, or this compiles to a slow string copy
                    if p < n_planes:
                        counts[p] = zeros[p]
            elif tiling.bitwise:
                add_counts(counts, zeros, n_planes)
            if tiling.n_digits == 2:
                choices = count_part(counts, n_planes, tiling.rows, choices, 2)
            else:
                choices = count_part(counts + tiling.bitwise, n_planes - tiling.bitwise, tiling.rows, choices, 1)
            if start + tiling.part_positions >= n_positions and any_within(
                counts, n_planes, sharers[i].flip, tiling.bases[i] - limit_from(store, sharers[i].collector, first)
            ):
                measure_survivors(segment, &sharers[i], first, counts, n_planes, tiling.bases[i])
        start += tiling.part_positions


cdef Py_ssize_t scan_by_tiles(const Segment* segment, Sharer* sharers, Py_ssize_t n_sharers) noexcept nogil:
    """Scan for those queries that gain by it, if they are enough. The others come first; returns how many."""
    cdef Tiling tiling = plan_tiling(segment)
    cdef Py_ssize_t n_others = 0, total_gain = 0, first = 0, gain, i
    cdef char* cursor = NULL
    cdef char* scratch
    for i in range(n_sharers):
        gain = tiling_gain(segment, &tiling, &sharers[i])
        total_gain += max(0, gain)
        if gain <= 0:
            sharers[i], sharers[n_others] = sharers[n_others], sharers[i]
            n_others += 1
    if 2 * total_gain < 3 * tile_cost(segment, &tiling):
        return n_sharers
    reserve_tiling(&tiling, segment, n_sharers - n_others, &cursor)
    scratch = allocate(&cursor)
    if scratch == NULL:
        return n_sharers
    reserve_tiling(&tiling, segment, n_sharers - n_others, &cursor)
    tiling.rows[<int>PART_ROWS] = vec_splat(0)
    choose_rows(segment, &tiling, sharers + n_others, n_sharers - n_others)
    while first < segment.store.n_patterns:
        if any_live(&segment.store, first, min(<Py_ssize_t>TILE, segment.store.n_patterns - first)):
            scan_tile(segment, &tiling, sharers + n_others, n_sharers - n_others, first)
        first += TILE
    free(scratch)
    return n_others
