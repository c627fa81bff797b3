# The one merge of partial answers. Hits come in any order, from any segment or shard, and may come twice.

cdef enum:
    POSITION_BITS = 40
    FEW_HITS = 40  # up to this many, an insertion sort beats a radix sort

cdef uint64_t NO_HIT = ~(<uint64_t>0)


cdef struct Hit:
    uint64_t key  # distance, then position among all patterns, so that ties go to the row added first
    uint32_t compared
    uint32_t segment


cdef struct Request:
    Py_ssize_t k  # how many of the nearest to keep; 0 keeps all
    Py_ssize_t margin  # if positive, keep the best hit and its best rival with another id instead
    Py_ssize_t enough  # if positive, may stop once it has this many hits, whichever they are
    double min_overlap
    bint mutual  # the stored pattern must be overlapped as much as the query
    bint claim  # a hit stops being live, so that no other query reports it


cdef struct Collector:
    const Request* request
    const Segment* segments
    Py_ssize_t limit  # no hit further than this can change the answer; -1 when none can
    Py_ssize_t max_distance, min_compared
    Hit best, rival
    Hit* hits  # capacity hits, and as many again to sort them through
    Py_ssize_t n_hits, n_settled, capacity
    int32_t* matrix_row  # if not NULL, every distance is written here and nothing is collected
    Py_ssize_t words_ahead  # if positive, a lone scan is under way and fetches what it will read this far on
    bint out_of_memory


cdef inline Py_ssize_t hit_distance(Hit hit) noexcept nogil:
    return hit.key >> POSITION_BITS


cdef inline Py_ssize_t hit_rank(const Store* store, Hit hit) noexcept nogil:
    return (hit.key & low_bits(POSITION_BITS)) - store.first_position


cdef inline Py_ssize_t least_overlap(double min_overlap, Py_ssize_t n_known) noexcept nogil:
    # Just under 1 rounds up without taking 0.1 * 30 for more than 3.
    return max(1, <Py_ssize_t>(min_overlap * n_known + 0.9999999))


cdef inline bint may_tighten(const Collector* collector) noexcept nogil:
    return collector.request.k or collector.request.margin


cdef inline void begin_collecting(Collector* collector, Py_ssize_t max_distance) noexcept nogil:
    collector.max_distance = max_distance
    collector.limit = max_distance + max(0, collector.request.margin - 1)
    collector.best.key = collector.rival.key = NO_HIT
    collector.n_hits = collector.n_settled = 0


cdef inline Py_ssize_t find_id(const Segment* segments, Hit hit, const uint8_t** text) noexcept nogil:
    cdef const Store* store = &segments[hit.segment].store
    cdef Py_ssize_t rank = hit_rank(store, hit)
    if store.id_starts == NULL:
        text[0] = store.id_bytes + 8 * rank
        return 8
    text[0] = store.id_bytes + store.id_starts[rank]
    return store.id_starts[rank + 1] - store.id_starts[rank]


cdef bint ids_differ(const Segment* segments, Hit first, Hit second) noexcept nogil:
    cdef const uint8_t* first_id
    cdef const uint8_t* second_id
    cdef Py_ssize_t length
    if segments[first.segment].store.id_bytes == NULL:
        return True
    length = find_id(segments, first, &first_id)
    return length != find_id(segments, second, &second_id) or memcmp(first_id, second_id, length) != 0


cdef void sort_hits(Hit* hits, Hit* spare, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t starts[256]
    cdef Py_ssize_t i, j, total
    cdef uint64_t varying = 0
    cdef Hit* source = hits
    cdef Hit hit
    cdef int shift
    if n <= FEW_HITS:
        for i in range(1, n):
            hit, j = hits[i], i
            while j and hits[j - 1].key > hit.key:
                hits[j] = hits[j - 1]
                j -= 1
            hits[j] = hit
        return
    for i in range(n):
        varying |= hits[i].key ^ hits[0].key
    while varying:
        shift = lowest_bit(varying)
        varying &= ~low_bits(shift + 8)
        memset(starts, 0, sizeof(starts))
        for i in range(n):
            starts[<uint8_t>(source[i].key >> shift)] += 1
        total = 0
        for j in range(256):
            starts[j], total = total, total + starts[j]
        for i in range(n):
            j = <uint8_t>(source[i].key >> shift)
            spare[starts[j]] = source[i]
            starts[j] += 1
        source, spare = spare, source
    if source != hits:
        memcpy(hits, source, n * sizeof(Hit))


cdef void settle(Collector* collector) noexcept nogil:
    """Sort the hits, drop repeats and those past the k-th, and tighten the limit."""
    cdef Hit* hits = collector.hits
    cdef Py_ssize_t i, kept = 1, k = collector.request.k
    cdef uint64_t last_key
    cdef Hit hit
    if collector.n_hits == collector.n_settled:
        return
    sort_hits(hits, hits + collector.capacity, collector.n_hits)
    last_key = hits[0].key
    for i in range(1, collector.n_hits):
        hit = hits[kept] = hits[i]
        kept += hit.key != last_key
        last_key = hit.key
    if 0 < k <= kept:
        kept = k
        collector.limit = min(collector.limit, hit_distance(hits[k - 1]))
        collector.rival = hits[k - 1]
    collector.n_hits = collector.n_settled = kept


cdef bint grow(Collector* collector) noexcept nogil:
    cdef Py_ssize_t capacity = max(32, 2 * collector.capacity)
    cdef Hit* hits = <Hit*>realloc(collector.hits, 2 * capacity * sizeof(Hit))
    if hits == NULL:
        collector.out_of_memory, collector.limit = True, -1
        return False
    collector.hits, collector.capacity = hits, capacity
    return True


cdef inline void offer(Collector* collector, Hit hit) noexcept nogil:
    """Take a live, eligible hit. `rival` is the hit that a new one must beat in order to matter."""
    cdef const Request* request = collector.request
    if hit.key >= collector.rival.key:
        return
    if request.margin:
        if hit.key < collector.best.key:
            if collector.best.key != NO_HIT and ids_differ(collector.segments, hit, collector.best):
                collector.rival = collector.best
            collector.best = hit
            collector.limit = min(collector.limit, hit_distance(hit) + request.margin - 1)
        elif hit.key != collector.best.key and ids_differ(collector.segments, hit, collector.best):
            collector.rival = hit
        return
    if collector.n_hits == collector.capacity and not grow(collector):
        return
    collector.hits[collector.n_hits] = hit
    collector.n_hits += 1
    if request.k:
        if collector.n_hits >= max(request.k, collector.n_settled + request.k // 4):
            settle(collector)
    elif collector.n_hits == 2 * request.enough:
        settle(collector)
        if collector.n_hits >= request.enough:
            collector.limit = -1


cdef inline Py_ssize_t conclude(Collector* collector, const Hit** hits) noexcept nogil:
    """Point to the answer, nearest first, and return its length."""
    if not collector.request.margin:
        settle(collector)
        hits[0] = collector.hits
        return collector.n_hits
    hits[0] = &collector.best
    if hit_distance(collector.best) > collector.max_distance:
        return 0
    return 1 + (hit_distance(collector.rival) <= collector.limit)
