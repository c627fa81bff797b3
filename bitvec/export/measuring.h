typedef struct {
    uint32_t slot, distance, compared;
} Hit;

typedef struct {
    uint32_t limit; /* no pattern further away than this can change the answer */
    uint32_t slack; /* how far past the best pattern a rival still matters */
    Hit best;
    uint32_t rival; /* the distance of the nearest pattern whose id is not the best one's */
    uint32_t n_known; /* in the kept words */
    Query query;
    Word words[KEPT_WORDS + 1]; /* the last is spare */
#if LONG_QUERY
    /* Patterns that are near in the kept words wait here, to share one encoding of the others. */
    uint32_t n_waiting;
    Hit waiting[MOST_WAITING];
#endif
} Search;

/* A stored word is its planes and, if any pattern has unknown positions, a plane of the known ones. */
static INLINED const uint32_t *stored_word(uint32_t slot, uint32_t number)
{
    return patterns + (slot * N_WORDS + number) * STORED_PLANES;
}

static INLINED uint32_t known_in_both(const Word *word, const uint32_t *stored)
{
    (void)word, (void)stored;
#if INCOMPLETE
    return word->known & stored[N_PLANES];
#elif SYMBOLS
    return word->known;
#else
    return NOTHING;
#endif
}

static INLINED uint32_t count_differences(const Word *word, const uint32_t *stored)
{
#if SYMBOLS
    uint32_t differing = word->foreign;
#else
    uint32_t differing = 0;
#endif
#define COMPARE(p) differing |= word->planes[p] ^ stored[p];
    EACH_PLANE(COMPARE)
    return count_bits(differing & known_in_both(word, stored));
}

/* Take a fully measured pattern. Patterns come in any order, and may come twice. */
static INLINED void offer(Search *search, Hit hit, uint32_t n_known)
{
    const Hit best = search->best;
#if INCOMPLETE
    if (hit.compared < (n_known * OVERLAP + OVERLAP_ROUNDING) >> OVERLAP_BITS)
        return;
#else
    hit.compared = n_known;
#endif
    if (!hit.compared)
        return;
    if (hit.distance < best.distance || (hit.distance == best.distance && row_of(hit.slot) < row_of(best.slot))) {
        search->best = hit;
        search->limit = smaller(search->limit, hit.distance + search->slack);
        hit.distance = best.distance;
    }
    if (best.slot != NOTHING && id_of(hit.slot) != id_of(best.slot))
        search->rival = smaller(search->rival, hit.distance);
}

#if LONG_QUERY
static APART void finish_waiting(Search *search)
{
    Word *word = search->words + KEPT_WORDS;
    uint32_t n = search->n_waiting, n_known = search->n_known;
    for (uint32_t number = KEPT_WORDS; n && number < N_WORDS; number++) {
        encode(word, &search->query, number);
#if SYMBOLS
        n_known += count_bits(word->known);
#endif
        for (uint32_t i = n; i--;) {
            Hit *hit = search->waiting + i;
            const uint32_t *stored = stored_word(hit->slot, number);
            hit->distance += count_differences(word, stored);
#if INCOMPLETE
            hit->compared += count_bits(known_in_both(word, stored));
#endif
            if (hit->distance > search->limit)
                *hit = search->waiting[--n];
        }
    }
    while (n)
        offer(search, search->waiting[--n], n_known);
    search->n_waiting = 0;
}

#endif
/* Take a pattern that is within the limit on the kept words. */
static APART void consider(Search *search, uint32_t slot, uint32_t distance)
{
    Hit hit = {slot, distance, 0};
#if INCOMPLETE
    for (uint32_t number = 0; number < KEPT_WORDS; number++)
        hit.compared += count_bits(known_in_both(search->words + number, stored_word(slot, number)));
#endif
#if LONG_QUERY
    search->waiting[search->n_waiting++] = hit;
    if (search->n_waiting == MOST_WAITING)
        finish_waiting(search);
#else
    offer(search, hit, search->n_known);
#endif
}

static INLINED void measure(Search *search, uint32_t slot)
{
    const uint32_t *stored = stored_word(slot, 0);
    const Word *word = search->words;
    uint32_t distance = count_differences(word, stored);
    while (distance <= search->limit) {
        if (++word == search->words + KEPT_WORDS) {
            consider(search, slot, distance);
            return;
        }
        stored += STORED_PLANES;
        distance += count_differences(word, stored);
    }
}

/* Bring the answer and the limit up to date with every pattern measured so far. */
static INLINED void settle(Search *search)
{
#if LONG_QUERY
    finish_waiting(search);
#else
    (void)search;
#endif
}

static APART void measure_range(Search *search, uint32_t first, uint32_t end)
{
    for (uint32_t slot = first; slot < end; slot++)
        measure(search, slot);
    settle(search);
}
