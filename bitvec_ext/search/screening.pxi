# Measures a group that probably holds a near match. Symbols whose lowest bits differ are different, so one plane
# bounds every distance at a fraction of the reading: it finds the match's block, and often rules out the others.

cdef enum:
    MOST_SCREENED_BLOCKS = 32


cdef inline bint can_screen(const Store* store, Py_ssize_t n_slots) noexcept nogil:
    return store.n_words >= 4 and store.depth >= 4 and BLOCK < n_slots <= BLOCK * MOST_SCREENED_BLOCKS


cdef inline Py_ssize_t block_bound(const Store* store, const Probe* probe, const uint64_t* block) noexcept nogil:
    cdef uint64_t bounds[BLOCK]
    cdef const uint64_t* word
    cdef vec total, differing
    cdef Py_ssize_t lane, w
    for lane in range(BLOCK // VEC_WORDS):
        total = vec_splat(0)
        for w in range(store.n_words):
            word = block + w * word_stride(store) + lane * VEC_WORDS
            differing = (vec_load(word) ^ vec_splat(probe.stored[w * store.depth])) & vec_splat(probe.known[w])
            if store.incomplete:
                differing &= vec_load(word + store.depth * BLOCK)
            total += vec_popcount(differing)
        vec_store(bounds + lane * VEC_WORDS, total)
    for lane in range(BLOCK):
        bounds[0] = min(bounds[0], bounds[lane])
    return bounds[0]


cdef void measure_screened(
    const Segment* segment, const Probe* probe, Collector* collector, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef const Store* store = &segment.store
    cdef Py_ssize_t bounds[MOST_SCREENED_BLOCKS]
    cdef Py_ssize_t n_blocks = (stop - start) // BLOCK, best = 0, b, w, first
    for w in range(n_blocks * store.n_words):
        prefetch(pattern_at(store, start) + w * word_stride(store))
    for b in range(n_blocks):
        bounds[b] = block_bound(store, probe, pattern_at(store, start + b * BLOCK))
        best = b if bounds[b] < bounds[best] else best
    for b in range(best, best + n_blocks):
        if bounds[b % n_blocks] <= collector.limit:
            first = start + b % n_blocks * BLOCK
            fetch(store, first, first + BLOCK, collector.limit)
            measure_vectors(segment, probe, collector, first, first + BLOCK)
