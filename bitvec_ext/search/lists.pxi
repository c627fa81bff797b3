# Synapse rows as lists. A few positions merge into one wide symbol, the key, whose nearly empty rows are held
# as sorted lists of patterns.
#
# Share a distance bound among the keys as quotas that sum to bound + 1, and stand the keys in a ring. By the
# cycle lemma, a pattern within the bound has a key from which every run of keys stays under its quotas. So it
# is listed near that key, and its fingerprint, a part of the next key, is near the query's too.

cdef enum:
    LOOKUP_BATCH = 128
    FIRST_LOOKUPS = 24  # enough to come upon a lightly damaged pattern
    RECENT = 32
    # Costs, in lines read by a shared scan.
    LOOKUP_COST = 60
    ENTRY_COST = 4
    CANDIDATE_COST = 240

LIST_COSTS = (LOOKUP_COST, ENTRY_COST, CANDIDATE_COST)


cdef struct Ring:
    uint32_t* keys
    uint16_t* fingerprints
    uint32_t recent[RECENT]  # vectors just measured, + 1: a near pattern turns up in many lists
    Py_ssize_t proven  # every pattern whose keys are within this distance has been measured
    Py_ssize_t budget


cdef struct Lookup:
    const uint32_t* bucket
    Py_ssize_t list_start
    uint32_t start, stop
    uint16_t fingerprint
    int16_t tolerance


cdef inline uint32_t key_of(
    const Lists* lists, Py_ssize_t number, const uint64_t* planes, int n_planes, Py_ssize_t word_step,
    Py_ssize_t plane_step,
) noexcept nogil:
    cdef int shift = lists.offsets[number] & 63, p
    cdef const uint64_t* word = planes + (lists.offsets[number] >> 6) * word_step
    cdef uint64_t mask = lists.masks[number], window
    cdef uint32_t key = 0
    for p in range(n_planes):
        window = word[p * plane_step] >> shift
        if shift and mask >> (64 - shift):
            window |= word[word_step + p * plane_step] << (64 - shift)
        key |= extract_bits(window, mask) << (p * lists.key_width)
    return key


cdef inline uint16_t fingerprint_of(const Lists* lists, uint32_t key, int n_planes) noexcept nogil:
    cdef uint32_t fingerprint = 0
    cdef int p
    for p in range(n_planes if lists.fingerprint_width else 0):
        fingerprint |= (
            (key >> (p * lists.key_width)) & low_bits(lists.fingerprint_width)
        ) << (p * lists.fingerprint_width)
    return fingerprint


cdef inline Py_ssize_t n_keys(const Lists* lists, int n_planes) noexcept nogil:
    return (<Py_ssize_t>1) << (lists.key_width * n_planes)


cdef inline uint32_t stored_key(
    const Lists* lists, Py_ssize_t number, const Store* store, Py_ssize_t slot
) noexcept nogil:
    cdef uint64_t planes[8]
    if store.span == 64:
        return key_of(lists, number, pattern_at(store, slot), store.n_planes, word_stride(store), BLOCK)
    read_planes(planes, store, slot, 0, store.n_planes)
    return key_of(lists, number, planes, store.n_planes, 0, 1)


def fill_list(patterns, lists, Py_ssize_t number, bint counting, Py_ssize_t start, Py_ssize_t stop):
    """One pass of a counting sort over some slots: count each key's patterns, or else place them.

    Between the passes the caller turns the counts into ends, and placing moves those back to the starts.
    """
    cdef Store store = read_store(patterns)
    cdef Lists view = read_lists(lists)
    cdef uint32_t* starts = <uint32_t*>view.starts + number * (n_keys(&view, store.n_planes) + 1)
    cdef uint32_t* slots = <uint32_t*>view.slots + number * store.n_patterns
    cdef uint16_t* fingerprints = <uint16_t*>view.fingerprints + number * store.n_patterns
    cdef Py_ssize_t following = (number + 1) % view.n_lists, n, i
    cdef uint32_t keys[LOOKUP_BATCH]
    cdef uint32_t entries[LOOKUP_BATCH]
    with nogil:
        # A batch takes each step together, so that its cache misses overlap.
        while start < stop:
            n = min(<Py_ssize_t>LOOKUP_BATCH, stop - start)
            for i in range(n):
                keys[i] = stored_key(&view, number, &store, start + i)
                prefetch(starts + keys[i])
            for i in range(n if counting else 0):
                starts[keys[i]] += 1
            for i in range(0 if counting else n):
                entries[i] = starts[keys[i]] = starts[keys[i]] - 1
                prefetch(slots + entries[i])
                prefetch(fingerprints + entries[i])
                keys[i] = stored_key(&view, following, &store, start + i)
            for i in range(0 if counting else n):
                slots[entries[i]], fingerprints[entries[i]] = start + i, fingerprint_of(&view, keys[i], store.n_planes)
            start += n


cdef void reserve_ring(Ring* ring, const Segment* segment, char** cursor) noexcept nogil:
    ring.keys = <uint32_t*>reserve(cursor, 4 * segment.lists.n_lists)
    ring.fingerprints = <uint16_t*>reserve(cursor, 2 * segment.lists.n_lists)


cdef void begin_ring(
    const Segment* segment, const Probe* probe, Collector* collector, Ring* ring, Py_ssize_t scan_gain
) noexcept nogil:
    cdef const Lists* lists = &segment.lists
    cdef int n_planes = segment.store.n_planes
    cdef Py_ssize_t i, first
    for i in range(lists.n_strays):
        first = min(lists.strays[i], segment.store.n_patterns - 1) // VEC_WORDS * VEC_WORDS
        measure_vectors(segment, probe, collector, first, first + VEC_WORDS)
    for i in range(lists.n_lists):
        ring.keys[i] = key_of(lists, i, probe.planes, n_planes, n_planes, 1)
        ring.fingerprints[i - 1 if i else lists.n_lists - 1] = fingerprint_of(lists, ring.keys[i], n_planes)
    memset(ring.recent, 0, sizeof(ring.recent))
    ring.proven = -1
    ring.budget = store_lines(&segment.store, segment.store.n_patterns) * (64 // VEC_WORDS) // scan_gain


cdef void measure_entries(
    const Segment* segment, const Probe* probe, Collector* collector, Ring* ring, Py_ssize_t* entries, int n
) noexcept nogil:
    cdef const Store* store = &segment.store
    cdef Py_ssize_t vector, line
    cdef int i, n_new = 0
    for i in range(n):
        vector = min(segment.lists.slots[entries[i]], store.n_patterns - 1) // VEC_WORDS
        if ring.recent[vector % RECENT] != vector + 1:
            ring.recent[vector % RECENT] = vector + 1
            entries[n_new] = vector * VEC_WORDS
            for line in range(min(4, store.block_words // BLOCK)):
                prefetch(pattern_at(store, entries[n_new]) + line * BLOCK)
            n_new += 1
    for i in range(n_new):
        measure_vectors(segment, probe, collector, entries[i], entries[i] + VEC_WORDS)
    ring.budget -= n_new * (CANDIDATE_COST + store.block_words // BLOCK)


cdef inline bint sift(
    const Segment* segment, const Probe* probe, Collector* collector, Ring* ring, Lookup* lookups, int n,
    int n_planes,
) noexcept nogil:
    """Measure the patterns in these buckets whose fingerprints pass. False if the budget ran out first."""
    cdef const Lists* lists = &segment.lists
    cdef Py_ssize_t entries[LOOKUP_BATCH]
    cdef Py_ssize_t entry
    cdef uint32_t differing, folded, mask = low_bits(lists.fingerprint_width)
    cdef int n_entries = 0, i, p, width = lists.fingerprint_width
    cdef Lookup lookup
    for i in range(n):
        # Clamped, since a file's tables are not read through when it is opened.
        lookups[i].stop = min(lookups[i].bucket[1], segment.store.n_patterns)
        lookups[i].start = min(lookups[i].bucket[0], lookups[i].stop)
        prefetch(lists.fingerprints + lookups[i].list_start + lookups[i].start)
        prefetch(lists.fingerprints + lookups[i].list_start + lookups[i].stop)
        ring.budget -= LOOKUP_COST + ENTRY_COST * <Py_ssize_t>(lookups[i].stop - lookups[i].start)
    for i in range(n):
        if ring.budget < 0:
            return False
        lookup = lookups[i]
        for entry in range(lookup.list_start + lookup.start, lookup.list_start + lookup.stop):
            folded = differing = lists.fingerprints[entry] ^ lookup.fingerprint
            for p in range(1, n_planes):
                folded |= differing >> (p * width)
            if popcount(folded & mask) <= lookup.tolerance:
                prefetch(lists.slots + entry)
                entries[n_entries] = entry
                n_entries += 1
                if n_entries == LOOKUP_BATCH:
                    measure_entries(segment, probe, collector, ring, entries, n_entries)
                    n_entries = 0
    measure_entries(segment, probe, collector, ring, entries, n_entries)
    return True


cdef bint sift_buckets(
    const Segment* segment, const Probe* probe, Collector* collector, Ring* ring, Lookup* lookups, int n
) noexcept nogil:
    if segment.store.n_planes == 1:
        return sift(segment, probe, collector, ring, lookups, n, 1)
    if segment.store.n_planes == 2:
        return sift(segment, probe, collector, ring, lookups, n, 2)
    return sift(segment, probe, collector, ring, lookups, n, segment.store.n_planes)


cdef bint go_round(
    const Segment* segment, const Probe* probe, Collector* collector, Ring* ring, Py_ssize_t bound, int leniency
) noexcept nogil:
    """Measure every pattern whose keys are within the bound. False if the budget ran out first."""
    cdef const Lists* lists = &segment.lists
    cdef Py_ssize_t share = (bound + 1) // lists.n_lists, larger = (bound + 1) % lists.n_lists
    cdef Py_ssize_t i, quota, next_quota, changed, step
    cdef const uint32_t* starts
    cdef Lookup lookups[LOOKUP_BATCH]
    cdef int n = 0
    for i in range(lists.n_lists if share else larger):
        quota = share + (i < larger)
        next_quota = share + ((i + 1 if i + 1 < lists.n_lists else 0) < larger)
        starts = lists.starts + i * (n_keys(lists, segment.store.n_planes) + 1)
        for changed in range(quota):
            for step in range(lists.step_ends[changed], lists.step_ends[changed + 1]):
                lookups[n].bucket = starts + (ring.keys[i] ^ lists.steps[step])
                lookups[n].list_start = i * segment.store.n_patterns
                lookups[n].fingerprint = ring.fingerprints[i]
                lookups[n].tolerance = quota + next_quota - 1 - changed + leniency
                prefetch(lookups[n].bucket)
                n += 1
                if n == LOOKUP_BATCH:
                    if not sift_buckets(segment, probe, collector, ring, lookups, n):
                        return False
                    n = 0
    return sift_buckets(segment, probe, collector, ring, lookups, n)


cdef inline Py_ssize_t round_cost(const Segment* segment, Py_ssize_t bound) noexcept nogil:
    """The least that a bound can be expected to cost."""
    cdef const Lists* lists = &segment.lists
    cdef Py_ssize_t share = (bound + 1) // lists.n_lists, larger = (bound + 1) % lists.n_lists, lookups
    if share + (larger > 0) >= lists.n_step_ends:
        return (<Py_ssize_t>1) << 56
    lookups = (lists.n_lists - larger) * lists.step_ends[share] + larger * lists.step_ends[share + (larger > 0)]
    return lookups * (
        LOOKUP_COST + (ENTRY_COST * segment.store.n_patterns >> (lists.key_width * segment.store.n_planes))
    )


cdef Progress advance_ring(
    const Segment* segment, const Probe* probe, Collector* collector, Ring* ring
) noexcept nogil:
    """Prove the limit if that is cheap; else look one step further, in the hope of a tighter limit."""
    cdef const Lists* lists = &segment.lists
    # An unknown symbol stands in a key as some code, and may add one to the keys' distance.
    cdef Py_ssize_t unknown = segment.alphabet.n_positions - probe.n_known + lists.most_missing
    cdef Py_ssize_t needed = collector.limit + unknown, withheld
    cdef Py_ssize_t bound = min(ring.proven + lists.n_lists, max(FIRST_LOOKUPS, 5 * (ring.proven + 1)) - 1)
    if needed <= ring.proven:
        return PROVEN
    if ring.proven < lists.n_lists - 1:
        bound = min(bound, lists.n_lists - 1)
    if may_tighten(collector) and bound < needed and round_cost(segment, needed) > 3 * round_cost(segment, bound):
        if 8 * round_cost(segment, bound) <= ring.budget:
            # A hope is worth only a part of the budget.
            withheld = 3 * ring.budget // 4
            ring.budget -= withheld
            if not go_round(segment, probe, collector, ring, bound, lists.fingerprint_width // 8):
                return NEEDS_SCAN
            ring.budget += withheld
            ring.proven = bound
            return UNDER_WAY
    if round_cost(segment, needed) <= ring.budget and go_round(segment, probe, collector, ring, needed, 0):
        return PROVEN
    return NEEDS_SCAN
