# Where concluded answers go: the fields of an answer are its row, its distance and its compared count.

cdef struct Span:
    Py_ssize_t start, length


cdef struct Answers:
    int64_t* out  # [field][query][hit] by these strides; NULL when answers vary in length
    Py_ssize_t field_stride, query_stride, hit_stride, width
    # Otherwise they wait here, since queries that share a scan conclude out of turn.
    Hit* hits
    Span* spans  # by query, from first_query
    Py_ssize_t n_hits, capacity, first_query
    bint out_of_memory


cdef int open_answers(Answers* answers, cnp.ndarray out, Py_ssize_t start, Py_ssize_t stop) except -1:
    memset(answers, 0, sizeof(Answers))
    if out is None:
        answers.first_query = start
        answers.spans = <Span*>malloc((stop - start + 1) * sizeof(Span))
        if answers.spans == NULL:
            raise MemoryError
    else:
        answers.out, answers.width = <int64_t*>cnp.PyArray_DATA(out), out.shape[2]
        answers.field_stride, answers.query_stride = out.strides[0] // 8, out.strides[1] // 8
        answers.hit_stride = out.strides[2] // 8
    return 0


cdef inline void write_hit(int64_t* out, Py_ssize_t stride, const Segment* segments, Hit hit) noexcept nogil:
    cdef const Store* store = &segments[hit.segment].store
    cdef Py_ssize_t rank = hit_rank(store, hit)
    out[0] = store.first_row + rank if store.rows == NULL else store.rows[rank]
    out[stride], out[2 * stride] = hit_distance(hit), hit.compared


cdef Hit hit_of_row(const Segment* segments, Py_ssize_t n_segments, int64_t row) noexcept nogil:
    """The reverse of write_hit. A row that is not there gives a neighbour."""
    cdef Py_ssize_t s = n_segments - 1, rank = 0, above, middle
    while s and row < segments[s].store.first_row:
        s -= 1
    cdef const Store* store = &segments[s].store
    above = store.n_patterns
    if store.rows == NULL:
        rank = max(0, min(row - store.first_row, above - 1))
    while store.rows != NULL and above - rank > 1:
        middle = (rank + above) // 2
        rank, above = (middle, above) if store.rows[middle] <= row else (rank, middle)
    return Hit(store.first_position + rank, 0, s)


cdef void record(Answers* answers, Py_ssize_t query, Collector* collector) noexcept nogil:
    cdef const Hit* hits
    cdef Hit* grown
    cdef Py_ssize_t n = conclude(collector, &hits), i
    cdef int64_t* out
    answers.out_of_memory |= collector.out_of_memory
    if answers.out != NULL:
        for i in range(answers.width):
            out = answers.out + query * answers.query_stride + i * answers.hit_stride
            if i < n:
                write_hit(out, answers.field_stride, collector.segments, hits[i])
            else:
                out[0], out[answers.field_stride], out[2 * answers.field_stride] = -1, -1, 0
        return
    if answers.n_hits + n > answers.capacity:
        grown = <Hit*>realloc(answers.hits, 2 * (answers.n_hits + n) * sizeof(Hit))
        if grown == NULL:
            answers.out_of_memory = True
            return
        answers.hits, answers.capacity = grown, 2 * (answers.n_hits + n)
    if n:
        memcpy(answers.hits + answers.n_hits, hits, n * sizeof(Hit))
    answers.spans[query - answers.first_query] = Span(answers.n_hits, n)
    answers.n_hits += n


cdef close_answers(Answers* answers, const Segment* segments, Py_ssize_t stop):
    """Free the answers. Those of varying length are returned as [field][hit], with the query as a last field."""
    cdef Py_ssize_t total = answers.n_hits, query, i
    cdef int64_t* out
    cdef Span span
    try:
        if answers.out_of_memory:
            raise MemoryError("the matches do not fit in memory")
        if answers.out != NULL:
            return None
        flat = np.empty((4, total), np.int64)
        out = <int64_t*>address(flat)
        with nogil:
            for query in range(answers.first_query, stop):
                span = answers.spans[query - answers.first_query]
                for i in range(span.start, span.start + span.length):
                    write_hit(out, total, segments, answers.hits[i])
                    out[3 * total] = query
                    out += 1
        return flat
    finally:
        free(answers.hits)
        free(answers.spans)


def merge_hits(
    cnp.ndarray hits, cnp.ndarray rows, cnp.ndarray labels, Py_ssize_t n_queries, out, Py_ssize_t margin,
    cnp.ndarray limits,
):
    """Merge the hits of several indexes as those of segments are merged; `out` and the result are as in `answer`.

    hits[hit] is (index into the sorted `rows`, distance, compared, query), in order of query. Rows with the
    same id have the same label. All arrays are contiguous int64.
    """
    cdef const int64_t* hit = <const int64_t*>address(hits)
    cdef const int64_t* end = hit + 4 * len(hits)
    cdef const int64_t* max_distances = <const int64_t*>address(limits)
    cdef Segment segment
    cdef Collector collector
    cdef Answers answers
    cdef Request request = Request(0 if margin or out is None else out.shape[2], margin, 0, 0, False, False)
    cdef Py_ssize_t query
    memset(&segment, 0, sizeof(Segment))
    memset(&collector, 0, sizeof(Collector))
    segment.store.rows, segment.store.id_bytes = <const int64_t*>address(rows), <const uint8_t*>address(labels)
    collector.request, collector.segments = &request, &segment
    open_answers(&answers, out, 0, n_queries)
    with nogil:
        for query in range(n_queries):
            begin_collecting(&collector, max_distances[query])
            while hit < end and hit[3] == query:
                if hit[1] <= collector.limit:
                    offer(&collector, Hit((<uint64_t>hit[1] << POSITION_BITS) | hit[0], hit[2], 0))
                hit += 4
            record(&answers, query, &collector)
    free(collector.hits)
    return close_answers(&answers, &segment, n_queries)
