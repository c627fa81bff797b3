# Real distances: a strip of patterns at a time, dropped as soon as all of them are past the limit.

cdef enum:
    TINY_PATTERNS = 512

cdef uint64_t[2 * BLOCK] NEAR_THEN_FAR = [0] * BLOCK + [1 << 30] * BLOCK


cdef inline Py_ssize_t count_known(const Store* store, Py_ssize_t slot, const uint64_t* among) noexcept nogil:
    """The known positions of an incomplete store's pattern, among these if any are given."""
    cdef const uint64_t* known = pattern_at(store, slot) + store.depth * BLOCK
    cdef Py_ssize_t count = 0, w
    for w in range(store.n_words):
        count += popcount(known[0] if among == NULL else known[0] & among[w])
        known += word_stride(store)
    return count


cdef void report(
    const Segment* segment, const Probe* probe, Collector* collector, Py_ssize_t first, uint32_t lanes,
    const uint64_t* distances,
) noexcept nogil:
    """Offer those of the measured patterns in `lanes` that are live and overlap the query enough."""
    cdef const Store* store = &segment.store
    cdef const Request* request = collector.request
    cdef Py_ssize_t slot, position, distance, compared, n_known
    while lanes:
        slot, distance = first + lowest_bit(lanes), distances[lowest_bit(lanes)]
        lanes &= lanes - 1
        if slot >= store.n_patterns or distance > collector.limit:
            continue
        position = store.first_position + (slot if store.ranks == NULL else store.ranks[slot])
        if store.live != NULL and not (store.live[slot >> 3] >> (slot & 7)) & 1:
            continue
        compared = count_known(store, slot, probe.known) if store.incomplete else probe.n_known
        if compared < collector.min_compared:
            continue
        if request.mutual:
            n_known = count_known(store, slot, NULL) if store.incomplete else segment.alphabet.n_positions
            if compared < least_overlap(request.min_overlap, n_known):
                continue
        if request.claim:
            # Two threads may undo each other's claims, which only repeats a hit.
            store.live[slot >> 3] &= ~(1 << (slot & 7))
        offer(collector, Hit((<uint64_t>distance << POSITION_BITS) | position, compared, segment - collector.segments))


cdef inline void write_distances(
    const Store* store, int32_t* matrix_row, Py_ssize_t first, Py_ssize_t n, const uint64_t* distances
) noexcept nogil:
    """In the order of the slots."""
    cdef int32_t* out = matrix_row + store.first_position + first
    cdef Py_ssize_t i
    if first + n <= store.n_patterns:  # apart, so that the compiler knows the length
        for i in range(n):
            out[i] = distances[i]
    else:
        for i in range(store.n_patterns - first):
            out[i] = distances[i]


cdef inline void add_word(
    vec* totals, const uint64_t** patterns, const Probe* probe, Py_ssize_t w, int n_vecs, int depth,
    bint plain, bint incomplete, int span, Py_ssize_t words_ahead,
) noexcept nogil:
    cdef Py_ssize_t offset = w * (depth + incomplete) * BLOCK
    cdef vec differing[STRIP_VECS]
    cdef vec plane = vec_splat(probe.stored[w * depth])
    cdef int v, p, shift = 32
    if words_ahead:
        for v in range(n_vecs):
            for p in range(depth + incomplete if v * VEC_WORDS % BLOCK == 0 else 0):
                prefetch_once(patterns[v] + words_ahead + offset + p * BLOCK)
    for v in range(n_vecs):
        differing[v] = vec_load(patterns[v] + offset) ^ plane
    for p in range(1, depth):
        plane = vec_splat(probe.stored[w * depth + p])
        for v in range(n_vecs):
            differing[v] = vec_or_xor(differing[v], vec_load(patterns[v] + offset + p * BLOCK), plane)
    while shift >= span:
        for v in range(n_vecs):
            differing[v] |= differing[v] >> shift
        shift //= 2
    for v in range(n_vecs):
        if not plain:
            differing[v] = (differing[v] | vec_splat(probe.foreign[w])) & vec_splat(probe.known[w])
        if incomplete:
            differing[v] &= vec_load(patterns[v] + offset + depth * BLOCK)
        totals[v] += vec_popcount(differing[v])


cdef inline bint any_negative(const vec* totals, int n_vecs) noexcept nogil:
    cdef vec combined = totals[0]
    cdef int v
    for v in range(1, n_vecs):
        combined |= totals[v]
    return vec_signs(combined) != 0


cdef inline bint any_live(const Store* store, Py_ssize_t first, int n_slots) noexcept nogil:
    cdef uint8_t live = 0
    cdef int i
    if store.live == NULL:
        return True
    for i in range((n_slots + 7) // 8):
        live |= store.live[(first >> 3) + i]
    return live != 0


cdef inline Py_ssize_t limit_from(const Store* store, const Collector* collector, Py_ssize_t slot) noexcept nogil:
    """The limit for this slot and those after it: later rows lose ties."""
    if store.ranks == NULL and hit_rank(store, collector.rival) < slot:
        return min(collector.limit, hit_distance(collector.rival) - 1)
    return collector.limit


cdef inline Py_ssize_t words_before_a_look(const Store* store, Py_ssize_t limit) noexcept nogil:
    """Until this many are added, even unrelated patterns are seldom all past the limit."""
    return min(store.n_words, (limit + limit // 8 + 8) // 32 + 1 if store.depth == 1 else limit // 64 + 1)


cdef inline Py_ssize_t word_cost(const Store* store) noexcept nogil:
    """Operations in add_word for each vector."""
    cdef Py_ssize_t comparing = (store.depth + store.incomplete) * (2 if ADDER_COST > 2 else 1)
    return comparing + POPCOUNT_COST + 2 * (7 - bit_length(store.span))


cdef inline bint nearest_decides(const Store* store, const Request* request) noexcept nogil:
    """Whether every pattern is eligible, so that only those within the margin of the nearest matter."""
    return request.margin and store.live == NULL and not (store.incomplete or request.mutual)


cdef inline uint64_t least_of(const uint64_t* distances, Py_ssize_t n) noexcept nogil:
    cdef uint64_t least = distances[0]
    cdef Py_ssize_t i
    for i in range(n):
        least = min(least, distances[i])
    return least


cdef inline uint32_t lanes_below(const uint64_t* distances, int n_vecs, uint64_t bound) noexcept nogil:
    cdef uint32_t lanes = 0
    cdef int i
    for i in range(n_vecs):
        lanes |= vec_signs(vec_load(distances + i * VEC_WORDS) - vec_splat(bound)) << (i * VEC_WORDS)
    return lanes


cdef inline void measure_strips(
    const Segment* segment, const Probe* query, Collector* collector, Py_ssize_t start, Py_ssize_t stop,
    int n_vecs, int depth, bint plain, bint incomplete, int span,
) noexcept nogil:
    cdef Store store = segment.store
    cdef Probe probe = query[0]
    cdef const uint64_t* patterns[STRIP_VECS]
    cdef vec totals[STRIP_VECS]
    cdef uint64_t distances[STRIP_VECS * BLOCK]
    cdef Py_ssize_t first = start, words_ahead = collector.words_ahead, limit, unchecked, w
    cdef uint32_t lanes
    cdef int v
    cdef bint all_eligible = nearest_decides(&store, collector.request)
    while first < stop and collector.limit >= 0:
        limit = limit_from(&store, collector, first)
        unchecked = 1 if span < 64 else words_before_a_look(&store, limit)
        lanes = 0
        while first < stop and not lanes:
            if any_live(&store, first, n_vecs * VEC_WORDS):
                for v in range(n_vecs):
                    # A strip of several blocks starts on one.
                    patterns[v] = pattern_at(&store, first) + (
                        v * VEC_WORDS // BLOCK * store.block_words + v * VEC_WORDS % BLOCK
                    )
                    totals[v] = vec_splat(-limit - 1)  # negative while within the limit
                for w in range(unchecked):
                    add_word(totals, patterns, &probe, w, n_vecs, depth, plain, incomplete, span, words_ahead)
                w = unchecked
                while any_negative(totals, n_vecs):
                    if span < 64 or w == store.n_words:
                        for v in range(n_vecs):
                            lanes |= vec_signs(totals[v]) << (v * VEC_WORDS)
                            vec_store(distances + v * VEC_WORDS, totals[v] + vec_splat(limit + 1))
                        break
                    add_word(totals, patterns, &probe, w, n_vecs, depth, plain, incomplete, span, words_ahead)
                    w += 1
            first += n_vecs * VEC_WORDS
        if lanes and all_eligible and popcount(lanes) > 2 and first <= store.n_patterns:
            lanes &= lanes_below(distances, n_vecs, least_of(distances, n_vecs * VEC_WORDS) + collector.request.margin)
        if lanes and collector.matrix_row != NULL:
            write_distances(&store, collector.matrix_row, first - n_vecs * VEC_WORDS, n_vecs * VEC_WORDS, distances)
        elif lanes:
            report(segment, query, collector, first - n_vecs * VEC_WORDS, lanes, distances)


cdef void measure_vectors(
    const Segment* segment, const Probe* probe, Collector* collector, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef const Store* store = &segment.store
    measure_strips(segment, probe, collector, start, stop, 1, store.depth, False, store.incomplete, store.span)


cdef void measure(
    const Segment* segment, const Probe* probe, Collector* collector, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Measure the slots from start to stop, both multiples of BLOCK."""
    cdef int depth = segment.store.depth, span = segment.store.span
    cdef bint incomplete = segment.store.incomplete
    cdef Py_ssize_t rest = stop - (stop - start) % (STRIP_VECS * VEC_WORDS)
    # Each call is compiled apart, with its constants.
    if span < 64 and incomplete:
        measure_strips(segment, probe, collector, start, rest, STRIP_VECS, depth, False, True, span)
    elif span < 64:
        measure_strips(segment, probe, collector, start, rest, STRIP_VECS, depth, False, False, span)
    elif incomplete:
        measure_strips(segment, probe, collector, start, rest, STRIP_VECS, depth, False, True, 64)
    elif probe.plain and depth == 1:
        measure_strips(segment, probe, collector, start, rest, STRIP_VECS, 1, True, False, 64)
    elif probe.plain and depth == 2:
        measure_strips(segment, probe, collector, start, rest, STRIP_VECS, 2, True, False, 64)
    elif probe.plain and depth == 8:
        measure_strips(segment, probe, collector, start, rest, STRIP_VECS, 8, True, False, 64)
    else:
        measure_strips(segment, probe, collector, start, rest, STRIP_VECS, depth, False, False, 64)
    if rest < stop:
        measure_vectors(segment, probe, collector, rest, stop)


cdef inline vec measure_every_vector(
    const Store* store, const Probe* query, uint64_t* distances, int depth, int span
) noexcept nogil:
    """Padding is given a distance past any margin. Returns the least in each lane."""
    cdef Store view = store[0]
    cdef Probe probe = query[0]
    cdef const uint64_t* pattern
    cdef vec total, far = vec_splat(1 << 30), least = far
    cdef Py_ssize_t v = (view.n_patterns - 1) // VEC_WORDS, i
    for i in range(32 // VEC_WORDS):
        vec_store(distances + (v + i) * VEC_WORDS, far)
    total = vec_load(&NEAR_THEN_FAR[BLOCK - (view.n_patterns - v * VEC_WORDS)])
    while v >= 0:
        pattern = pattern_at(&view, v * VEC_WORDS)
        add_word(&total, &pattern, &probe, 0, 1, depth, False, False, span, 0)
        vec_store(distances + v * VEC_WORDS, total)
        least, total = vec_min(least, total), vec_splat(0)
        v -= 1
    return least


cdef bint measure_tiny(const Segment* segment, const Probe* probe, Collector* collector) noexcept nogil:
    """Measure all of a tiny store before any choice: there, mispredicted branches cost more than the distances.

    Returns False, having done nothing, for any other store.
    """
    cdef const Store* store = &segment.store
    cdef uint64_t distances[TINY_PATTERNS + 32]
    cdef uint64_t lane_minima[BLOCK]
    cdef uint32_t lanes[TINY_PATTERNS >> 5]
    cdef uint32_t chunks = 0
    cdef Py_ssize_t least, i
    if store.n_patterns > TINY_PATTERNS or store.n_words > 1 or not nearest_decides(store, collector.request):
        return False
    # Bytes take these shapes, which gain by being compiled apart.
    if store.depth == 1 and store.span == 8:
        vec_store(lane_minima, measure_every_vector(store, probe, distances, 1, 8))
    elif store.depth == 2 and store.span == 16:
        vec_store(lane_minima, measure_every_vector(store, probe, distances, 2, 16))
    else:
        vec_store(lane_minima, measure_every_vector(store, probe, distances, store.depth, store.span))
    least = least_of(lane_minima, VEC_WORDS)
    for i in range((store.n_patterns + 31) >> 5):
        lanes[i] = lanes_below(distances + 32 * i, 32 // VEC_WORDS, least + collector.request.margin)
        chunks |= <uint32_t>(lanes[i] != 0) << i
    while chunks and limit_from(store, collector, 32 * lowest_bit(chunks)) >= least:
        i = lowest_bit(chunks)
        report(segment, probe, collector, 32 * i, lanes[i], distances + 32 * i)
        chunks &= chunks - 1
    return True


cdef inline Py_ssize_t padded_slots(const Store* store) noexcept nogil:
    return (store.n_patterns + BLOCK - 1) // BLOCK * BLOCK


cdef inline Py_ssize_t store_lines(const Store* store, Py_ssize_t n_slots) noexcept nogil:
    """Cache lines in this many patterns: the unit in which searches weigh their choices."""
    return n_slots * (store.block_words // BLOCK) // 8


cdef inline void fetch(const Store* store, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t limit) noexcept nogil:
    """Ask memory for the words of these slots that measuring up to this limit is likely to read."""
    cdef Py_ssize_t n_lines = min(store.n_words, limit // 24 + 1) * word_stride(store) // 8, block, line
    for block in range(start // BLOCK, stop // BLOCK):
        if store.ranks != NULL:
            prefetch(store.ranks + block * BLOCK)
        for line in range(n_lines):
            prefetch(store.blocks + block * store.block_words + 8 * line)
