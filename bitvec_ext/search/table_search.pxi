# The perceptron as a proof. A group's clear bits in the query's rows are a lower bound on the distance of each
# of its patterns, so count rows, sparsest first, until every group is either measured or past the limit.

cdef enum:
    DENSITY_BITS = 3
    EMPTY_ROW = 0  # a miss for every group, without a look
    FULL_ROW = 7  # says nothing
    BATCH = 16  # rows that the adders take at once
    LATENCY_LINES = 48  # what starting a visit or a batch costs, in lines read

FULL_ROW_CLASS = FULL_ROW


cdef struct Tally:
    uint32_t* numbers  # of each position's row
    uint64_t* densities  # [word][plane]: their classes
    uint32_t* listed
    const uint64_t** rows  # sparsest first, listed a class at a time as they are needed
    const uint64_t* zeros  # pads the last batch
    vec* planes  # [vector][plane]: each group's hits
    vec* open  # groups neither measured nor ruled out
    vec* leaders
    uint32_t* active  # vectors with an open group
    Py_ssize_t n_vecs, n_active, n_open, n_rows, n_listed, n_fetched, n_counted, n_empty
    Py_ssize_t most_allowed, lines_since_guess, n_guesses
    int n_planes, next_density
    bint confident  # a guess has probably found the match


cdef void reserve_tally(Tally* tally, const Segment* segment, char** cursor) noexcept nogil:
    cdef Py_ssize_t n_positions = segment.alphabet.n_positions
    tally.n_vecs = (segment.table.n_groups + 64 * VEC_WORDS - 1) // (64 * VEC_WORDS)
    tally.most_allowed = low_bits(segment.table.n_allowance_planes)
    tally.n_planes = max(4, bit_length(n_positions + tally.most_allowed))
    tally.zeros = <const uint64_t*>segment.table.allowance + (
        segment.table.n_allowance_planes * segment.table.row_words
    )
    tally.planes = <vec*>reserve(cursor, tally.n_vecs * tally.n_planes * sizeof(vec))
    tally.open = <vec*>reserve(cursor, tally.n_vecs * sizeof(vec))
    tally.leaders = <vec*>reserve(cursor, tally.n_vecs * sizeof(vec))
    tally.active = <uint32_t*>reserve(cursor, tally.n_vecs * 4)
    tally.rows = <const uint64_t**>reserve(cursor, (n_positions + BATCH) * sizeof(void*))
    tally.numbers = <uint32_t*>reserve(cursor, 4 * (n_positions + 64))
    tally.listed = <uint32_t*>reserve(cursor, 4 * (n_positions + 64))
    tally.densities = <uint64_t*>reserve(cursor, 8 * DENSITY_BITS * segment.alphabet.n_words)


cdef inline uint64_t of_density(const uint64_t* planes, int density) noexcept nogil:
    cdef uint64_t matching = ~(<uint64_t>0)
    cdef int p
    for p in range(DENSITY_BITS):
        matching &= planes[p] ^ <uint64_t>(((density >> p) & 1) - 1)
    return matching


cdef void classify_rows(const Segment* segment, const Probe* probe, Tally* tally) noexcept nogil:
    """Find the row of each of the query's symbols, and how dense it is. An unknown symbol's counts as full."""
    cdef Table table = segment.table
    cdef Py_ssize_t n_positions = segment.alphabet.n_positions, w, n_empty = 0, n_rows = 0
    cdef uint8_t symbols[64]
    cdef uint8_t densities[64]
    cdef uint32_t places[64]
    cdef uint32_t* numbers
    cdef uint64_t* planes
    cdef uint64_t nonzero
    cdef uint32_t j
    cdef int p
    memset(densities, 0, 64)
    for w in range(segment.alphabet.n_words):
        planes_to_bytes(symbols, probe.planes + w * segment.alphabet.n_planes, table.symbol_bits)
        numbers, planes = tally.numbers + 64 * w, tally.densities + DENSITY_BITS * w
        for j in range(64):
            numbers[j] = ((<uint32_t>(64 * w) + j) << table.symbol_bits) + symbols[j]
            places[j] = symbols[j] * <uint32_t>n_positions + j
        nonzero = 0
        for p in range(table.symbol_bits):
            nonzero |= probe.planes[w * segment.alphabet.n_planes + p]
        if 64 * w + 64 <= n_positions and popcount(nonzero) < 40:
            # In sparse data most symbols are zero, whose classes lie side by side.
            memcpy(densities, table.densities + 64 * w, 64)
            while nonzero:
                densities[lowest_bit(nonzero)] = table.densities[64 * w + places[lowest_bit(nonzero)]]
                nonzero &= nonzero - 1
        elif 64 * w + 64 <= n_positions:
            read_densities(densities, table.densities + 64 * w, places, 64)
        else:
            read_densities(densities, table.densities + 64 * w, places, n_positions - 64 * w)
        for p in range(DENSITY_BITS):
            planes[p] = bytes_to_plane(densities, p) | ~probe.known[w]
        n_empty += popcount(of_density(planes, EMPTY_ROW))
        n_rows += popcount(~of_density(planes, FULL_ROW))
    tally.n_empty, tally.n_rows = n_empty, n_rows - n_empty
    tally.n_listed, tally.next_density = 0, EMPTY_ROW + 1


cdef inline void read_densities(
    uint8_t* out, const uint8_t* densities, const uint32_t* places, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        out[j] = densities[places[j]]


cdef void list_next_class(const Segment* segment, Tally* tally) noexcept nogil:
    cdef const uint64_t** rows = tally.rows + tally.n_listed
    cdef const uint64_t* bits = segment.table.bits
    cdef uint32_t* listed = tally.listed
    cdef Py_ssize_t row_words = segment.table.row_words, n = 0, w, i
    for w in range(segment.alphabet.n_words):
        n += select_marked(
            listed + n, tally.numbers + 64 * w, of_density(tally.densities + DENSITY_BITS * w, tally.next_density)
        )
    for i in range(n):
        rows[i] = bits + listed[i] * row_words
    for i in range(BATCH):
        rows[n + i] = tally.zeros
    tally.n_listed, tally.next_density = tally.n_listed + n, tally.next_density + 1


cdef void begin_tally(const Segment* segment, const Probe* probe, Tally* tally) noexcept nogil:
    cdef const Table* table = &segment.table
    cdef Py_ssize_t v, w
    cdef int p
    classify_rows(segment, probe, tally)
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
    tally.n_fetched = tally.n_counted = tally.lines_since_guess = tally.n_guesses = 0
    tally.confident = False


cdef void count_batch(const Segment* segment, Tally* tally, Py_ssize_t likely_rows) noexcept nogil:
    """Count the next rows, and fetch later ones of the `likely_rows` that the search expects to need."""
    cdef const uint64_t** rows = tally.rows + tally.n_counted
    # Short rows are fetched further ahead, to keep enough lines on their way.
    cdef Py_ssize_t ahead = BATCH * (3 if tally.n_active * VEC_WORDS <= 64 else 2), a, word, i
    cdef Py_ssize_t fetch_from = tally.n_fetched, fetch_to = min(tally.n_rows, likely_rows, tally.n_counted + ahead)
    while tally.n_listed < min(tally.n_rows, tally.n_counted + ahead):
        list_next_class(segment, tally)
    for a in range(tally.n_active):
        word = tally.active[a] * VEC_WORDS
        if word % 8 == 0:
            for i in range(fetch_from, fetch_to):
                prefetch(tally.rows[i] + word)
        add_16_rows(tally.planes + tally.active[a] * tally.n_planes, tally.n_planes, rows, word)
    tally.n_fetched = max(fetch_from, fetch_to, tally.n_counted + BATCH)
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
    for p in range(bit_length(tally.n_counted + tally.most_allowed) - 1, -1, -1):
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
    Py_ssize_t at_most, bint screened=False,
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
                if screened and can_screen(&segment.store, stop - start):
                    measure_screened(segment, probe, collector, start, stop)
                else:
                    fetch(&segment.store, start, min(stop, start + size), collector.limit)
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
    cdef bint limit_is_fixed = not may_tighten(collector)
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
    cdef bint limit_is_fixed = not may_tighten(collector), overdue, outstanding, near
    provable = collector.limit + 1 - tally.n_empty  # no group is past the limit before this many rows
    if limit_is_fixed:
        goal = max(goal, provable)
    elif provable > tally.n_counted:
        goal = min(goal, provable)
    while tally.n_counted < min(goal, tally.n_rows):
        count_batch(segment, tally, max(provable, goal) + BATCH)
    if tally.n_counted >= provable:
        prune(tally, collector.limit)
    if tally.n_open * visit_lines <= batch_lines(tally):
        visit(segment, probe, collector, tally, tally.open, tally.n_open)
        return PROVEN
    if tally.n_counted == tally.n_rows:
        return visit_best_first(segment, probe, collector, tally, scan_gain)
    if not limit_is_fixed:
        # Guess when one group stands out, or when counting has cost more than a guess would.
        overdue = tally.lines_since_guess >= visit_lines << min(20, 2 + 2 * tally.n_guesses)
        if overdue or not tally.confident:
            most = find_leaders(tally)
            outstanding = count_reaching(tally, most - 1 - most // 6) <= 1
            if overdue or outstanding:
                near = outstanding and 5 * (tally.n_empty + tally.n_counted - most) < probe.n_known
                visit(segment, probe, collector, tally, tally.leaders, 1, near)
                tally.confident |= outstanding and most > 3
                tally.lines_since_guess, tally.n_guesses = 0, tally.n_guesses + 1
                if tally.n_empty + tally.n_counted > collector.limit:
                    prune(tally, collector.limit)
    return UNDER_WAY if tally.n_open else PROVEN
