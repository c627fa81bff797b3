/* Multi-index hashing. Each chunk lists the slots by bucket. Ring r of a chunk is the keys that differ from the
 * query's in r positions, and a pattern in none of the rings visited is at least as far away as their number. */

/* Measure a bucket, unless that would take the search past the cost of a scan. */
static APART int visit_bucket(Search *search, uint32_t chunk, uint32_t bucket, uint32_t *allowance)
{
    const Slot *starts = bucket_starts + chunk * (N_BUCKETS + 1) + bucket;
    const Slot *at = members + chunk * MODEL_PATTERNS + starts[0];
    uint32_t count = (uint32_t)(starts[1] - starts[0]);
    if (count > *allowance)
        return 0;
    for (*allowance -= count; count; count--)
        measure(search, *at++);
    return 1;
}

/* Whether the rings prove the answer. */
static INLINED int search_rings(Search *search)
{
    uint32_t n_visited = 0, allowance = MODEL_PATTERNS, key;
    for (uint32_t ring = 0; ring < N_RINGS; ring++) {
        for (uint32_t chunk = 0; chunk < N_CHUNKS; chunk++) {
            if (!find_key(search, chunk, &key))
                continue;
#if INCOMPLETE
            /* The last bucket has the patterns with an unknown position in this chunk. */
            if (!ring && !visit_bucket(search, chunk, N_BUCKETS - 1, &allowance))
                return 0;
#endif
            for (uint32_t i = ring_starts[ring]; i < ring_starts[ring + 1]; i++)
                if (!visit_bucket(search, chunk, bucket_of(key ^ flips[i]), &allowance))
                    return 0;
            settle(search);
            if (++n_visited > search->limit)
                return 1;
        }
    }
    return 0;
}

static APART void search_patterns(Search *search)
{
    if (!search_rings(search))
        measure_range(search, 0, MODEL_PATTERNS);
}
