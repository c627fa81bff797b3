# Runs whole queries over all the segments of an index.

from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

cdef enum:
    MOST_SHARING = 256  # queries that share a scan
    MOST_SHARED_HITS = 1 << 18  # that they may have to keep
    SHARED_PROBE_BYTES = 1 << 18
    SCAN_STRETCH_LINES = 512  # of patterns, which stay in the first-level cache while the queries pass
    LONE_AHEAD_LINES = 32
    CACHED_LINES = 1 << 16  # a smaller segment gains nothing from being fetched ahead
    # How much faster a scan reads a line than a search does, when it is shared and when it is not.
    SHARED_SCAN_GAIN = 8
    LONE_SCAN_GAIN = 2

cdef double SECONDS_A_CALL = 0.05
QUERIES_A_SCAN = MOST_SHARING


cdef struct Pending:
    Collector collector
    Py_ssize_t query
    Probe* probes  # by segment
    Progress* progress


cdef struct Run:
    const Segment* segments
    Py_ssize_t n_segments, n_patterns
    Cells cells
    Request request
    const int64_t* limits
    Py_ssize_t limit_step
    int32_t* matrix
    Answers answers
    Tally* tallies
    Ring* rings
    Pending* pending
    Py_ssize_t n_pending, most_pending, scan_gain


cdef inline double seconds_now() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec + 1e-9 * now.tv_nsec


cdef void lay_out(Run* run, char** cursor, bint for_real) noexcept nogil:
    """Share out the scratch area or, unless `for_real`, only find its size."""
    cdef Tally tally
    cdef Ring ring
    cdef Pending pending
    cdef Probe probe
    cdef const Alphabet* alphabet
    cdef Py_ssize_t s, i, n_shared
    run.tallies = <Tally*>reserve(cursor, run.n_segments * sizeof(Tally))
    run.rings = <Ring*>reserve(cursor, run.n_segments * sizeof(Ring))
    run.pending = <Pending*>reserve(cursor, run.most_pending * sizeof(Pending))
    for s in range(run.n_segments):
        if run.segments[s].table.bits != NULL:
            reserve_tally(&run.tallies[s] if for_real else &tally, &run.segments[s], cursor)
        if run.segments[s].lists.starts != NULL:
            reserve_ring(&run.rings[s] if for_real else &ring, &run.segments[s], cursor)
    memset(&pending, 0, sizeof(Pending))
    pending.collector.request, pending.collector.segments = &run.request, run.segments
    for i in range(run.most_pending):
        pending.probes = <Probe*>reserve(cursor, run.n_segments * (sizeof(Probe) + sizeof(Progress)))
        if for_real:
            pending.progress = <Progress*>(pending.probes + run.n_segments)
            run.pending[i] = pending
        for s in range(run.n_segments):
            alphabet = &run.segments[s].alphabet
            n_shared = run.segments[s].store.depth if run.segments[s].store.span < 64 else 0
            probe.known = <uint64_t*>reserve(cursor, 8 * (alphabet.n_words * (alphabet.n_planes + 2) + n_shared))
            if for_real:
                probe.foreign = probe.known + alphabet.n_words
                probe.planes = probe.foreign + alphabet.n_words
                probe.stored = probe.planes + (alphabet.n_planes if n_shared else 0)
                pending.probes[s] = probe


cdef bint prove(Run* run, Pending* pending) noexcept nogil:
    """Take the segments' searches in turns, since a match in one shortens all. False if a scan is left to do."""
    cdef Collector* collector = &pending.collector
    cdef Progress* progress = pending.progress
    cdef const Segment* segment
    cdef Probe* probe
    cdef Py_ssize_t s
    cdef bint under_way = True, first_turn = True, proven = True
    while under_way and collector.limit >= 0:
        under_way = False
        for s in range(run.n_segments):
            segment, probe = &run.segments[s], &pending.probes[s]
            if progress[s] != UNDER_WAY:
                continue
            if segment.table.bits != NULL and run.matrix == NULL:
                if first_turn:
                    begin_tally(segment, probe, &run.tallies[s])
                progress[s] = advance_tally(segment, probe, collector, &run.tallies[s], run.scan_gain)
            elif segment.lists.starts != NULL and run.matrix == NULL:
                if first_turn:
                    begin_ring(segment, probe, collector, &run.rings[s], run.scan_gain)
                progress[s] = advance_ring(segment, probe, collector, &run.rings[s])
            elif measure_tiny(segment, probe, collector):
                progress[s] = PROVEN
            elif s and run.matrix == NULL and 16 * segment.store.n_patterns <= run.n_patterns:
                # The tail may hold the match that the others are looking for.
                measure(segment, probe, collector, 0, padded_slots(&segment.store))
                progress[s] = PROVEN
            else:
                progress[s] = NEEDS_SCAN
            under_way |= progress[s] == UNDER_WAY
            proven &= progress[s] != NEEDS_SCAN
        first_turn = False
    return proven or collector.limit < 0


cdef void scan(Run* run, Py_ssize_t s) noexcept nogil:
    cdef const Segment* segment = &run.segments[s]
    cdef Py_ssize_t strip = STRIP_VECS * BLOCK, n_slots = padded_slots(&segment.store), start = 0, stop, i, line
    cdef Py_ssize_t stretch = strip * max(1, SCAN_STRETCH_LINES // store_lines(&segment.store, strip))
    cdef Py_ssize_t n_waiting = 0, share = 0, strip_words
    cdef Sharer waiting[MOST_SHARING]
    cdef const uint64_t* ahead
    cdef bint cached = store_lines(&segment.store, n_slots) <= CACHED_LINES
    for i in range(run.n_pending):
        waiting[n_waiting] = Sharer(&run.pending[i].probes[s], &run.pending[i].collector, 0)
        n_waiting += run.pending[i].progress[s] == NEEDS_SCAN
    if n_waiting > 1:
        n_waiting = scan_by_tiles(segment, waiting, n_waiting)
    if n_waiting == 1:
        if not cached:
            strip_words = segment.store.block_words * max(1, STRIP_VECS * VEC_WORDS // BLOCK)
            waiting[0].collector.words_ahead = strip_words * ((8 * LONE_AHEAD_LINES - 1) // strip_words + 1)
        measure(segment, waiting[0].probe, waiting[0].collector, 0, n_slots)
        waiting[0].collector.words_ahead = 0
        return
    if not cached:
        share = store_lines(&segment.store, stretch) // max(1, n_waiting) + 1
    while n_waiting and start < n_slots:
        stop = min(start + stretch, n_slots)
        ahead = pattern_at(&segment.store, stop)
        for i in range(n_waiting):
            # Each query fetches its share of the next stretch, so that memory works while they count.
            for line in range(share):
                prefetch(ahead + 8 * (i * share + line))
            measure(segment, waiting[i].probe, waiting[i].collector, start, stop)
        start = stop


cdef void order_by_rank(Run* run, const Store* store) noexcept nogil:
    """Reorder a segment's distances a query at a time: during a shared scan, every write would miss the cache."""
    cdef int32_t* by_slot = <int32_t*>malloc(4 * store.n_patterns)
    cdef int32_t* out
    cdef const uint32_t* ranks = store.ranks
    cdef Py_ssize_t i, slot
    run.answers.out_of_memory |= by_slot == NULL
    for i in range(run.n_pending if by_slot != NULL else 0):
        out = run.pending[i].collector.matrix_row + store.first_position
        memcpy(by_slot, out, 4 * store.n_patterns)
        for slot in range(store.n_patterns):
            out[ranks[slot]] = by_slot[slot]
    free(by_slot)


cdef void finish_pending(Run* run) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(run.n_segments):
        scan(run, i)
        if run.matrix != NULL and run.segments[i].store.ranks != NULL:
            order_by_rank(run, &run.segments[i].store)
    if run.matrix == NULL:
        for i in range(run.n_pending):
            record(&run.answers, run.pending[i].query, &run.pending[i].collector)
    run.n_pending = 0


cdef void take_query(Run* run, Py_ssize_t query) noexcept nogil:
    cdef Pending* pending = &run.pending[run.n_pending]
    cdef Py_ssize_t s
    pending.query = query
    for s in range(run.n_segments):
        if run.cells.width:
            encode(&run.segments[s].alphabet, &run.cells, query, &pending.probes[s])
        else:
            recall(&run.segments[s], (<const int64_t*>run.cells.values)[query], &pending.probes[s])
        pack_planes(&run.segments[s].store, &pending.probes[s])
        pending.progress[s] = UNDER_WAY
    if run.cells.column_stride == abs(run.cells.width):
        for s in range(0, min(run.cells.row_stride, 2048), 64):
            prefetch(run.cells.values + (query + 1) * run.cells.row_stride + s)
    begin_collecting(&pending.collector, run.limits[query * run.limit_step])
    if run.matrix != NULL:
        pending.collector.matrix_row = run.matrix + query * run.n_patterns
    elif run.n_segments and pending.probes[0].n_known:
        pending.collector.min_compared = least_overlap(run.request.min_overlap, pending.probes[0].n_known)
    else:
        pending.collector.limit = -1
    if not prove(run, pending):
        run.n_pending += 1
    elif run.matrix == NULL:
        record(&run.answers, query, &pending.collector)


cdef Py_ssize_t run_queries(Run* run, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Answer queries from `start` until `stop` or the time is up, and return the first one not answered."""
    cdef double deadline = seconds_now() + SECONDS_A_CALL if stop - start > 1 else 0
    cdef Py_ssize_t query = start, clock_step = 1 if run.n_patterns > 1 << 22 else 16
    cdef bint scanned
    while query < stop:
        take_query(run, query)
        query += 1
        scanned = run.n_pending == run.most_pending
        if scanned:
            finish_pending(run)
        if query < stop and (scanned or query & (clock_step - 1) == 0) and seconds_now() > deadline:
            break
    finish_pending(run)
    return query


@cython.final
cdef class Searcher:
    """A fixed tuple of segments, ready for any number of threads to query."""

    cdef tuple owners
    cdef Segment* segments
    cdef Py_ssize_t n_segments, n_patterns, most_sharing

    def __cinit__(self, tuple segments):
        cdef Py_ssize_t s, lines = 1, probe_bytes = 1
        self.owners, self.n_segments = segments, len(segments)
        self.segments = <Segment*>calloc(self.n_segments + 1, sizeof(Segment))
        if self.segments == NULL:
            raise MemoryError
        for s in range(self.n_segments):
            self.segments[s] = read_segment(segments[s], self.n_patterns)
            self.n_patterns += self.segments[s].store.n_patterns
            lines += store_lines(&self.segments[s].store, self.segments[s].store.n_patterns)
            probe_bytes += self.segments[s].store.block_words
        # A shared scan must be short enough for Ctrl-C to be answered soon after it.
        self.most_sharing = max(
            1, min(<Py_ssize_t>MOST_SHARING, max(8, SHARED_PROBE_BYTES // probe_bytes), (VEC_WORDS << 25) // lines)
        )

    def __dealloc__(self):
        free(self.segments)

    cdef Py_ssize_t execute(self, Run* run, values, flags, Py_ssize_t start, Py_ssize_t stop) noexcept:
        cdef char* cursor = NULL
        cdef char* scratch
        cdef Py_ssize_t i
        run.segments, run.n_segments, run.n_patterns = self.segments, self.n_segments, self.n_patterns
        run.cells = read_cells(values, flags)
        run.n_pending = 0
        run.most_pending = max(1, min(self.most_sharing, stop - start, MOST_SHARED_HITS // (run.request.k + 1)))
        run.scan_gain = SHARED_SCAN_GAIN if run.most_pending >= 8 and VEC_WORDS > 2 else LONE_SCAN_GAIN
        lay_out(run, &cursor, False)
        scratch = allocate(&cursor)
        if scratch == NULL:
            run.answers.out_of_memory = True
            return stop
        with nogil:
            lay_out(run, &cursor, True)
            stop = run_queries(run, start, stop)
            for i in range(run.most_pending):
                free(run.pending[i].collector.hits)
            free(scratch)
        return stop

    def answer(
        self, values, flags, limits, double min_overlap, Py_ssize_t start, Py_ssize_t stop, cnp.ndarray out,
        Py_ssize_t margin=0, bint mutual=False, Py_ssize_t enough=0, bint claim=False,
    ):
        """Answer some of the queries from start to stop. Returns the first not answered, and any flat answers.

        `limits` is the largest distance, or a contiguous int64 array of one a query. With out[field, query, hit],
        the nearest go there or, given a margin, the best and its rival. Without, all within the limit are found.
        """
        cdef Run run
        cdef int64_t limit
        cdef Py_ssize_t k = 0 if margin or out is None else out.shape[2]
        run.request, run.matrix = Request(k, margin, enough, min_overlap, mutual, claim), NULL
        if isinstance(limits, int):
            limit = limits
            run.limits, run.limit_step = &limit, 0
        else:
            run.limits, run.limit_step = <const int64_t*>address(limits), 1
        open_answers(&run.answers, out, start, stop)
        stop = self.execute(&run, values, flags, start, stop)
        return stop, close_answers(&run.answers, self.segments, stop)

    def distances(self, values, flags, cnp.ndarray out, Py_ssize_t start, Py_ssize_t stop):
        """Fill some rows of the int32 matrix out[query, pattern], and return the first not filled."""
        cdef Run run
        cdef int64_t limit = 1 << 30
        memset(&run, 0, sizeof(Run))
        run.limits, run.matrix = &limit, <int32_t*>address(out)
        stop = self.execute(&run, values, flags, start, stop)
        if run.answers.out_of_memory:
            raise MemoryError
        return stop

    def ids_of(self, cnp.ndarray rows, bint texts):
        """The ids of a contiguous int64 array of rows that are here. A negative row has -1, or None."""
        cdef const int64_t* wanted = <const int64_t*>address(rows)
        cdef cnp.ndarray ids = cnp.PyArray_EMPTY(rows.ndim, rows.shape, cnp.NPY_OBJECT if texts else cnp.NPY_INT64, 0)
        cdef const uint8_t* text = NULL
        cdef Py_ssize_t i, length = 0
        for i in range(cnp.PyArray_SIZE(rows)):
            if wanted[i] >= 0 and not self.n_segments:
                raise KeyError(wanted[i])
            if wanted[i] >= 0:
                length = find_id(self.segments, hit_of_row(self.segments, self.n_segments, wanted[i]), &text)
            if not texts:
                (<int64_t*>cnp.PyArray_DATA(ids))[i] = (<const int64_t*>text)[0] if wanted[i] >= 0 else -1
            elif wanted[i] >= 0:
                decoded = PyUnicode_DecodeUTF8(<const char*>text, length, NULL)
                cnp.PyArray_SETITEM(ids, cnp.PyArray_BYTES(ids) + i * sizeof(void*), decoded)
        return ids

    def bounds(self, values, flags):
        """The first segment's table bound on each group's distance from the first query."""
        cdef const Segment* segment = self.segments
        cdef Run run
        cdef char* cursor = NULL
        cdef Py_ssize_t limit
        memset(&run, 0, sizeof(Run))
        run.segments, run.n_segments, run.most_pending, run.cells = segment, 1, 1, read_cells(values, flags)
        lay_out(&run, &cursor, False)
        scratch = np.empty(<size_t>cursor, np.uint8)
        cursor = <char*>address(scratch)
        lay_out(&run, &cursor, True)
        encode(&segment.alphabet, &run.cells, 0, run.pending.probes)
        begin_tally(segment, run.pending.probes, run.tallies)
        while run.tallies.n_counted < run.tallies.n_rows:
            count_batch(segment, run.tallies, 0)
        bounds = np.zeros(segment.table.n_groups, np.int64)
        for limit in range(segment.alphabet.n_positions, -1, -1):
            prune(run.tallies, limit)
            still_open = np.frombuffer((<char*>run.tallies.open)[:run.tallies.n_vecs * sizeof(vec)], np.uint8)
            bounds += np.unpackbits(still_open, count=len(bounds), bitorder="little") == 0
        return bounds
