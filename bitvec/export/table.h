/* The binarized perceptron. Each GROUP_SIZE slots are a group, and each column of `synapses` serves 32 groups:
 * for every chunk and bucket, it has a bit that says whether any member of the group could be there. A clear
 * bit is a miss, and no member is nearer than its group's misses. Groups are visited by rising misses. */

static APART void visit_groups(Search *search, const Counts *hits, uint32_t column, uint32_t n_chunks)
{
    for (uint32_t left = NOTHING; left;) {
        uint32_t leaders = left;
        const uint32_t misses = n_chunks - highest_count(hits, &leaders);
        for (left ^= leaders; leaders; leaders &= leaders - 1) {
            const uint32_t first = (32 * column + lowest_bit(leaders)) * GROUP_SIZE;
            if (misses > search->limit)
                return;
            measure_range(search, first, smaller(first + GROUP_SIZE, MODEL_PATTERNS));
        }
    }
}

static APART void search_patterns(Search *search)
{
    Offset offsets[(N_CHUNKS + 7) / 8 * 8];
    uint16_t promise[N_COLUMNS]; /* one more than the most hits of a group; 0 once visited */
    uint32_t n_chunks = 0, key;
    Counts hits;
    for (uint32_t chunk = 0; chunk < N_CHUNKS; chunk++)
        if (find_key(search, chunk, &key))
            offsets[n_chunks++] = (Offset)((chunk << BUCKET_BITS) + bucket_of(key));
    for (uint32_t column = 0; column < N_COLUMNS; column++) {
        uint32_t all = NOTHING;
        clear_counts(&hits);
        add_synapses(&hits, synapses + column * COLUMN_LENGTH, offsets, n_chunks);
        promise[column] = (uint16_t)(highest_count(&hits, &all) + 1);
    }
    for (uint32_t counted = N_COLUMNS - 1;;) {
        uint32_t best = counted;
        for (uint32_t column = 0; column < N_COLUMNS; column++)
            if (promise[column] > promise[best])
                best = column;
        if (!promise[best] || n_chunks + 1 - promise[best] > search->limit)
            return;
        /* Counting again takes less RAM than keeping the counts of every column. */
        if (best != counted) {
            clear_counts(&hits);
            add_synapses(&hits, synapses + best * COLUMN_LENGTH, offsets, n_chunks);
        }
        visit_groups(search, &hits, best, n_chunks);
        promise[counted = best] = 0;
    }
}
