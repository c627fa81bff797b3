/* 32 positions of a query. Bit i of planes[p] is bit p of the code at position i, as in `patterns`. */
typedef struct {
    uint32_t planes[N_PLANES];
#if SYMBOLS
    uint32_t known;
    uint32_t foreign; /* symbols that no pattern has there, so that they differ from all */
#endif
} Word;

typedef struct {
    const model_symbol *symbols;
#if SYMBOLS
    const uint8_t *unknown; /* may be NULL */
#endif
} Query;

#if SYMBOLS
#if LOOKUP
/* A symbol's code, or NOTHING. */
static INLINED uint32_t code_of(uint32_t position, model_symbol symbol)
{
    const Unsigned place = (Unsigned)symbol - LOWEST_SYMBOL;
    (void)position;
    return place < N_CODES ? (uint32_t)codes[place] - 1 : NOTHING;
}
#endif

/* Negative, zero or positive as a symbol is below, at or above an entry of the tables. */
static INLINED int compare(model_symbol symbol, Entry entry)
{
#if TEXTS
    const unsigned char *a = (const unsigned char *)symbol, *b = texts + entry;
    while (*a && *a == *b)
        a++, b++;
    return *a - *b;
#else
    return (Entry)symbol < entry ? -1 : (Entry)symbol != entry;
#endif
}

#if !LOOKUP
/* A symbol's place among the sorted symbols of its position, or NOTHING. */
static APART uint32_t code_of(uint32_t position, model_symbol symbol)
{
    const Entry *sorted = symbols + symbol_starts[position];
    uint32_t low = 0, high = (uint32_t)(symbol_starts[position + 1] - symbol_starts[position]);
#if TEXTS
    if (!symbol)
        return NOTHING;
#endif
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        const int order = compare(symbol, sorted[middle]);
        if (!order)
            return middle;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NOTHING;
}

#endif
/* Whether a symbol without a code is one that means unknown. */
static INLINED int is_missing(uint32_t position, model_symbol symbol)
{
#if TEXTS
    if (!symbol)
        return 1;
#endif
#if MARKERS
#if TEXTS
    /* A missing number, such as 0, is an ordinary text in a column of texts. */
    for (uint32_t i = 0; i < marker_counts[position]; i++)
#else
    for (uint32_t i = 0; i < N_MARKERS; i++)
#endif
        if (!compare(symbol, markers[i]))
            return 1;
#endif
    (void)position, (void)symbol;
    return 0;
}

static APART void encode(Word *word, const Query *query, uint32_t number)
{
    const uint32_t first = 32 * number, count = smaller(32, MODEL_POSITIONS - first);
    const model_symbol *given = query->symbols;
    const uint8_t *unknown = query->unknown;
    uint32_t planes[N_PLANES];
#define CLEAR(p) planes[p] = 0;
#define SHIFT_IN(p) planes[p] = planes[p] << 1 | (code >> p & 1);
#define KEEP(p) word->planes[p] = planes[p];
    word->known = NOTHING >> (32 - count);
    word->foreign = 0;
    EACH_PLANE(CLEAR)
    for (uint32_t position = first + count; position-- > first;) {
        const int masked = unknown && unknown[position];
        uint32_t code = masked ? NOTHING : code_of(position, given[position]);
        if (code == NOTHING) {
            if (masked || is_missing(position, given[position]))
                word->known ^= ONE << position % 32;
            else
                word->foreign |= ONE << position % 32;
            code = 0;
        }
        EACH_PLANE(SHIFT_IN)
    }
    EACH_PLANE(KEEP)
}
#else
static APART void encode(Word *word, const Query *query, uint32_t number)
{
    const uint8_t *bytes = query->symbols + 4 * number;
    if (number + 1 < N_WORDS) {
        word->planes[0] = bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
        return;
    }
    /* The last byte is shifted so that its padding comes last. */
    word->planes[0] = bytes[(MODEL_QUERY_LENGTH - 1) % 4] >> PADDING_SHIFT;
    for (int i = (MODEL_QUERY_LENGTH - 1) % 4; i--;)
        word->planes[0] = word->planes[0] << 8 | bytes[i];
}
#endif
