/* Exact identification. The query is encoded as bit-planes, a lower bound on the distance rules out most
 * patterns, and the rest are measured 32 positions at a time. */
#include "model.h"

#include <string.h>

#include "tables.inc"

#include "common.h"

#include "encoding.h"

#include "measuring.h"

#if TABLE
#include "chunks.h"

#include "counting.h"

#include "table.h"
#elif LISTS
#include "chunks.h"

#include "lists.h"
#else
static INLINED void search_patterns(Search *search)
{
    measure_range(search, 0, MODEL_PATTERNS);
}
#endif

static INLINED void begin_search(Search *search, uint32_t max_distance, uint32_t min_margin)
{
    search->slack = min_margin ? smaller(min_margin - 1, MODEL_POSITIONS) : 0;
    search->limit = max_distance + search->slack;
    search->best.slot = search->best.distance = search->rival = NOTHING;
    search->best.compared = 0;
#if LONG_QUERY
    search->n_waiting = 0;
#endif
#if SYMBOLS
    search->n_known = 0;
#else
    search->n_known = MODEL_POSITIONS;
#endif
    for (uint32_t number = 0; number < KEPT_WORDS; number++) {
        encode(search->words + number, &search->query, number);
#if SYMBOLS
        search->n_known += count_bits(search->words[number].known);
#endif
    }
#if STRADDLING
    search->words[KEPT_WORDS] = search->words[0]; /* read by CHUNK_OF, which masks it off */
#endif
}

#if SYMBOLS
APART model_answer model_identify_partial(
    const model_symbol *query, const uint8_t *unknown, uint32_t max_distance, uint32_t min_margin)
#else
model_answer model_identify(const model_symbol *query, uint32_t max_distance, uint32_t min_margin)
#endif
{
    model_answer answer;
    Search search;
    uint32_t slot = NOTHING;
    answer.status = MODEL_NONE;
    answer.distance = -1;
    answer.compared = 0;
    max_distance = smaller(max_distance, MODEL_POSITIONS);
    search.query.symbols = query;
#if SYMBOLS
    search.query.unknown = unknown;
#else
    if (query[MODEL_QUERY_LENGTH - 1] & PADDING_MASK) {
        answer.status = MODEL_INVALID;
        set_row_and_id(&answer, NOTHING);
        return answer;
    }
#endif
    begin_search(&search, max_distance, min_margin);
    search_patterns(&search);
    if (search.best.distance <= max_distance) {
        const int contested = search.rival != NOTHING && search.rival - search.best.distance < min_margin;
        slot = search.best.slot;
        answer.status = contested ? MODEL_AMBIGUOUS : MODEL_UNIQUE;
        answer.distance = (int32_t)search.best.distance;
        answer.compared = search.best.compared;
    }
    set_row_and_id(&answer, slot);
    return answer;
}
#if SYMBOLS

model_answer model_identify(const model_symbol *query, uint32_t max_distance, uint32_t min_margin)
{
    return model_identify_partial(query, NULL, max_distance, min_margin);
}
#endif
