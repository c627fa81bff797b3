/* Chunks are disjoint runs of CHUNK_LENGTH positions. A chunk's key is its bits of each plane, end to end. */
#define CHUNK_MASK (NOTHING >> (32 - CHUNK_LENGTH))
#if STRADDLING
#define CHUNK_OF(plane) ((word[0].plane >> shift | word[1].plane << 1 << (31 - shift)) & CHUNK_MASK)
#else
#define CHUNK_OF(plane) (word->plane >> shift & CHUNK_MASK)
#endif

/* Find the key of a chunk of the query, unless a position in it is unknown. */
static INLINED int find_key(const Search *search, uint32_t chunk, uint32_t *key)
{
    const Word *word = search->words + chunk_starts[chunk] / 32;
    const uint32_t shift = chunk_starts[chunk] % 32;
    *key = 0;
#define APPEND(p) *key |= CHUNK_OF(planes[p]) << p * CHUNK_LENGTH;
    EACH_PLANE(APPEND)
#if SYMBOLS
    return CHUNK_OF(known) == CHUNK_MASK;
#else
    return 1;
#endif
}

/* Keys that share a bucket cost time, never exactness. */
static INLINED uint32_t bucket_of(uint32_t key)
{
#if HASHED
    return (uint32_t)(key * HASH_FACTOR) >> (32 - BUCKET_BITS);
#else
    return key;
#endif
}
