# The perceptron as a proof. A group's clear bits in the query's rows are a lower bound on the distance of each
# of its patterns, so count rows, sparsest first, until every group is either measured or past the limit.

cdef enum:
    DENSITY_CLASSES = 16
    EMPTY_ROW = 0  # a miss for every group, without a look
    FULL_ROW = 15  # says nothing
    BATCH = 16  # rows that the adders take at once
    LATENCY_LINES = 48  # what starting a visit or a batch costs, in lines read


cdef struct Tally:
    uint32_t* by_density  # [class][position]
    const uint64_t** rows
    const uint64_t* zeros  # pads the last batch
    vec* planes  # [vector][plane]: each group's hits
    vec* open  # groups neither measured nor ruled out
    vec* leaders
    uint32_t* active  # vectors with an open group
    Py_ssize_t n_vecs, n_active, n_open, n_rows, n_counted, n_empty
    Py_ssize_t lines_since_guess, n_guesses
    int n_planes


cdef void reserve_tally(Tally* tally, const Segment* segment, char** cursor) noexcept nogil:
    cdef Py_ssize_t n_positions = segment.alphabet.n_positions
    tally.n_vecs = (segment.table.n_groups + 64 * VEC_WORDS - 1) // (64 * VEC_WORDS)
    tally.n_planes = max(4, bit_length(n_positions + low_bits(segment.table.n_allowance_planes)))
    tally.zeros = <const uint64_t*>segment.table.allowance + (
        segment.table.n_allowance_planes * segment.table.row_words
    )
    tally.planes = <vec*>reserve(cursor, tally.n_vecs * tally.n_planes * sizeof(vec))
    tally.open = <vec*>reserve(cursor, tally.n_vecs * sizeof(vec))
    tally.leaders = <vec*>reserve(cursor, tally.n_vecs * sizeof(vec))
    tally.active = <uint32_t*>reserve(cursor, tally.n_vecs * 4)
    tally.rows = <const uint64_t**>reserve(cursor, (n_positions + 3 * BATCH) * sizeof(void*))
    tally.by_density = <uint32_t*>reserve(cursor, DENSITY_CLASSES * n_positions * 4)


cdef void choose_rows(const Segment* segment, const Probe* probe, Tally* tally) noexcept nogil:
    """List the rows of the query's known symbols, sparsest first."""
    cdef Table table = segment.table
    cdef Py_ssize_t n_positions = segment.alphabet.n_positions, w, n_rows = 0, i
    cdef uint32_t* ends[DENSITY_CLASSES]
    cdef uint32_t* start
    cdef uint8_t symbols[64]
    cdef uint64_t known
    cdef uint32_t row
    cdef int j, density
    for density in range(DENSITY_CLASSES):
        ends[density] = tally.by_density + density * n_positions
    for w in range(segment.alphabet.n_words):
        planes_to_bytes(symbols, probe.planes + w * segment.alphabet.n_planes, 1, table.symbol_bits)
        known = probe.known[w]
        while known:
            j = lowest_bit(known)
            known &= known - 1
            row = ((64 * w + j) << table.symbol_bits) + symbols[j]
            density = table.densities[row] % DENSITY_CLASSES
            ends[density][0] = row
            ends[density] += 1
    for density in range(EMPTY_ROW + 1, FULL_ROW):
        start = tally.by_density + density * n_positions
        for i in range(ends[density] - start):
            tally.rows[n_rows + i] = table.bits + start[i] * table.row_words
        n_rows += ends[density] - start
    for i in range(3 * BATCH):
        tally.rows[n_rows + i] = tally.zeros
    tally.n_rows, tally.n_empty = n_rows, ends[EMPTY_ROW] - tally.by_density


cdef void begin_tally(const Segment* segment, const Probe* probe, Tally* tally) noexcept nogil:
    cdef const Table* table = &segment.table
    cdef Py_ssize_t v, w
    cdef int p
    choose_rows(segment, probe, tally)
    for v in range(tally.n_vecs):
        tally.active[v] = v
        for p in range(tally.n_planes):
            tally.planes[v * tally.n_planes + p] = (
                vec_load(table.allowance + p * table.row_words + v * VEC_WORDS)
                if p < table.n_allowance_planes else vec_splat(0)
            )
    for w in range(tally.n_vecs * VEC_WORDS):
        (<uint64_t*>tally.open)[w] = low_bits(max(0, table.n_groups - 64 * w))
    tally.n_active, tally.n_open = tally.n_vecs, table.n_groups
    tally.n_counted = tally.lines_since_guess = tally.n_guesses = 0


cdef void count_batch(Tally* tally) noexcept nogil:
    cdef const uint64_t** rows = tally.rows + tally.n_counted
    cdef Py_ssize_t a, word
    cdef int i
    for a in range(tally.n_active):
        word = tally.active[a] * VEC_WORDS
        if word % 8 == 0:
            for i in range(BATCH):
                prefetch(rows[BATCH + i] + word)
        add_16_rows(tally.planes + tally.active[a] * tally.n_planes, tally.n_planes, rows, word)
    tally.n_counted = min(tally.n_counted + BATCH, tally.n_rows)
    tally.lines_since_guess += batch_lines(tally)


cdef inline Py_ssize_t batch_lines(const Tally* tally) noexcept nogil:
    return LATENCY_LINES + BATCH * tally.n_active * VEC_WORDS // 8


cdef inline Py_ssize_t sum_lanes(vec counts) noexcept nogil:
    cdef uint64_t lanes[8]
    cdef Py_ssize_t total = 0
    cdef int i
    vec_store(lanes, counts)
    for i in range(VEC_WORDS):
        total += lanes[i]
    return total


cdef void prune(Tally* tally, Py_ssize_t limit) noexcept nogil:
    """Close the groups with more misses than the limit."""
    cdef Py_ssize_t least_hits = tally.n_empty + tally.n_counted - limit, kept = 0, a, v
    cdef vec counts = vec_splat(0)
    for a in range(tally.n_active):
        v = tally.active[a]
        tally.open[v] &= at_least(tally.planes + v * tally.n_planes, tally.n_planes, least_hits)
        counts += vec_popcount(tally.open[v])
        tally.active[kept] = v
        kept += vec_any(tally.open[v])
    tally.n_active, tally.n_open = kept, sum_lanes(counts)


cdef Py_ssize_t count_reaching(const Tally* tally, Py_ssize_t hits) noexcept nogil:
    cdef vec counts = vec_splat(0)
    cdef Py_ssize_t a, v
    for a in range(tally.n_active):
        v = tally.active[a]
        counts += vec_popcount(tally.open[v] & at_least(tally.planes + v * tally.n_planes, tally.n_planes, hits))
    return sum_lanes(counts)


cdef Py_ssize_t find_leaders(Tally* tally) noexcept nogil:
    """Put the open groups with the most hits in `leaders`, and return that many hits."""
    cdef Py_ssize_t most = 0, a, v
    cdef vec found, narrow
    cdef int p
    cdef bint present
    for a in range(tally.n_active):
        tally.leaders[tally.active[a]] = tally.open[tally.active[a]]
    for p in range(tally.n_planes - 1, -1, -1):
        found = vec_splat(0)
        for a in range(tally.n_active):
            v = tally.active[a]
            found |= tally.leaders[v] & tally.planes[v * tally.n_planes + p]
        present = vec_any(found)
        most |= (<Py_ssize_t>present) << p
        narrow = vec_splat(<uint64_t>present - 1)
        for a in range(tally.n_active):
            v = tally.active[a]
            tally.leaders[v] &= tally.planes[v * tally.n_planes + p] | narrow
    return most


cdef Py_ssize_t visit(
    const Segment* segment, const Probe* probe, Collector* collector, Tally* tally, const vec* chosen,
    Py_ssize_t at_most,
) noexcept nogil:
    """Measure and close up to `at_most` of the chosen groups. Returns how many."""
    cdef Py_ssize_t size = segment.table.group_size, n_visited = 0, a, w, start, stop
    cdef uint64_t groups, run
    for a in range(tally.n_active):
        if not vec_any(chosen[tally.active[a]]):
            continue
        for w in range(tally.active[a] * VEC_WORDS, (tally.active[a] + 1) * VEC_WORDS):
            groups = (<const uint64_t*>chosen)[w]
            while groups and n_visited < at_most:
                # Neighbouring groups are measured as one range.
                run = groups & ~(groups + (groups & -groups))
                run &= low_bits(lowest_bit(run) + min(64, at_most - n_visited))
                start = (64 * w + lowest_bit(run)) * size
                stop = min(start + popcount(run) * size, padded_slots(&segment.store))
                measure(segment, probe, collector, start, stop)
                groups &= ~run
                (<uint64_t*>tally.open)[w] &= ~run
                n_visited += popcount(run)
    tally.n_open -= n_visited
    return n_visited


cdef Progress visit_best_first(
    const Segment* segment, const Probe* probe, Collector* collector, Tally* tally, Py_ssize_t scan_gain
) noexcept nogil:
    """With every row counted, measure the open groups, unless a scan `scan_gain` times as fast is better."""
    cdef Py_ssize_t affordable = segment.table.n_groups // scan_gain
    cdef Py_ssize_t trial = 2 + affordable // 32 + collector.request.k // segment.table.group_size
    cdef bint limit_is_fixed = not (collector.request.k or collector.request.margin)
    while tally.n_open:
        if tally.n_open > affordable and (trial <= 0 or limit_is_fixed):
            return NEEDS_SCAN
        if limit_is_fixed or trial < -16:
            visit(segment, probe, collector, tally, tally.open, tally.n_open)
            break
        find_leaders(tally)
        trial -= visit(segment, probe, collector, tally, tally.leaders, max(trial, 4))
        prune(tally, collector.limit)
    return PROVEN


cdef Progress advance_tally(
    const Segment* segment, const Probe* probe, Collector* collector, Tally* tally, Py_ssize_t scan_gain
) noexcept nogil:
    """Count some more rows, and measure what is then worth measuring."""
    cdef Py_ssize_t visit_lines = LATENCY_LINES + store_lines(&segment.store, segment.table.group_size)
    cdef Py_ssize_t goal = tally.n_counted + max(BATCH, tally.n_counted // 5), provable, most
    cdef bint limit_is_fixed = not (collector.request.k or collector.request.margin)
    provable = collector.limit + 1 - tally.n_empty  # no group is past the limit before this many rows
    if limit_is_fixed:
        goal = max(goal, provable)
    elif provable > tally.n_counted:
        goal = min(goal, provable)
    while tally.n_counted < min(goal, tally.n_rows):
        count_batch(tally)
    if tally.n_counted >= provable:
        prune(tally, collector.limit)
    if tally.n_open * visit_lines <= batch_lines(tally):
        visit(segment, probe, collector, tally, tally.open, tally.n_open)
        return PROVEN
    if tally.n_counted == tally.n_rows:
        return visit_best_first(segment, probe, collector, tally, scan_gain)
    if not limit_is_fixed:
        # Guess when one group stands out, or when counting has cost more than a guess would.
        most = find_leaders(tally)
        if count_reaching(tally, most - 1 - most // 6) <= 1 or (
            tally.lines_since_guess >= visit_lines << min(20, 2 + 2 * tally.n_guesses)
        ):
            visit(segment, probe, collector, tally, tally.leaders, 1)
            tally.lines_since_guess, tally.n_guesses = 0, tally.n_guesses + 1
            if tally.n_empty + tally.n_counted > collector.limit:
                prune(tally, collector.limit)
    return UNDER_WAY if tally.n_open else PROVEN
