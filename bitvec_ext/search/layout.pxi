# The arrays of bitvec.identify as C sees them. Their Python classes check every shape that is relied on here.

cdef enum:
    BLOCK = 8  # patterns whose words are interleaved
    STRIP_VECS = 4  # vectors measured together
    UNKNOWN_BIT = 0  # of a cell's flags
    FOREIGN_BIT = 1  # a symbol that differs from every stored one


cdef enum Progress:
    PROVEN
    UNDER_WAY
    NEEDS_SCAN


cdef struct Cells:
    const char* values
    const uint8_t* flags  # NULL when every cell is an ordinary symbol
    Py_ssize_t row_stride, column_stride, flag_row_stride, flag_column_stride
    int width  # bytes a value, negative when signed; 0 when each row is just the int64 slot of a stored pattern


cdef struct Alphabet:
    Py_ssize_t n_positions, n_words
    int n_planes
    bint packed  # the cells are bytes of eight positions each
    const uint8_t* byte_codes  # one code for each value below 256, or NULL
    const uint64_t* values  # each column's values in order of code, or NULL
    const int64_t* value_starts
    const uint32_t* slots  # each column's hash table of code + 1
    const int64_t* slot_starts


cdef struct Store:
    const uint64_t* blocks  # [block][word][plane][pattern], the plane of known positions last if there is one
    Py_ssize_t n_patterns, n_words, block_words
    int n_planes
    int span, depth  # planes of up to 32 positions share words, `span` bits each, and take `depth` words in all
    bint incomplete
    const uint32_t* ranks  # the order in which each slot's pattern was added; NULL when it is the slot
    uint8_t* live  # a bit a slot; NULL when all are
    Py_ssize_t first_position  # patterns in earlier segments
    int64_t first_row
    const int64_t* rows  # by rank; NULL when they count up from first_row
    const uint8_t* id_bytes  # by rank; NULL when the rows are the ids
    const int64_t* id_starts  # NULL when an id is an int64


cdef struct Table:
    const uint64_t* bits  # [position][symbol][word]; NULL when the segment has no table
    const uint8_t* densities  # [symbol][position]: the class of each row
    const uint64_t* allowance  # [plane][word]: hits that a group starts with; then a row of zeros
    Py_ssize_t row_words, group_size, n_groups
    int symbol_bits, n_allowance_planes


cdef struct Lists:
    const uint32_t* starts  # [list][key]; NULL when the segment has no lists
    const uint16_t* fingerprints  # [list][entry]
    const uint32_t* slots  # [list][entry]
    const int64_t* offsets  # of each list's window of 64 positions
    const uint64_t* masks  # the window's positions that make the key
    const uint32_t* steps  # what to XOR a key with to reach its neighbours, nearest first
    const int64_t* step_ends  # how many steps change fewer than 0, 1, 2... positions
    const uint32_t* strays  # slots whose patterns lack more than most_missing symbols
    Py_ssize_t n_lists, n_strays, most_missing
    int key_width, fingerprint_width, n_step_ends


cdef struct Segment:
    Alphabet alphabet
    Store store
    Table table
    Lists lists


cdef struct Probe:
    # A pattern in one segment's codes.
    uint64_t* planes  # [word][plane]
    uint64_t* stored  # the planes as the store holds them
    uint64_t* known
    uint64_t* foreign
    Py_ssize_t n_known
    bint plain  # every position holds a symbol that has a code


cdef inline void* address(array) except? NULL:
    return NULL if array is None else cnp.PyArray_DATA(<cnp.ndarray?>array)


cdef inline void* reserve(char** cursor, Py_ssize_t n_bytes) noexcept nogil:
    """Take whole cache lines from a scratch area. Starting from NULL finds the size that it needs."""
    cdef char* start = cursor[0]
    cursor[0] = <char*>(<size_t>start + ((n_bytes + 63) & ~63))
    return start


cdef inline char* allocate(char** cursor) noexcept nogil:
    """Get the area whose size the cursor has found, and move the cursor to its first line. Returns what to free."""
    cdef char* area = <char*>malloc(<size_t>cursor[0] + 64)
    cursor[0] = area + (-<size_t>area & 63)
    return area


cdef inline uint64_t low_bits(Py_ssize_t count) noexcept nogil:
    return ~(<uint64_t>0) if count >= 64 else ((<uint64_t>1) << count) - 1


cdef inline const uint64_t* pattern_at(const Store* store, Py_ssize_t slot) noexcept nogil:
    """The first word of a pattern. Its next ones follow BLOCK words apart."""
    return store.blocks + (<size_t>slot // BLOCK) * store.block_words + <size_t>slot % BLOCK


cdef inline Py_ssize_t word_stride(const Store* store) noexcept nogil:
    return (store.depth + store.incomplete) * BLOCK


cdef inline void read_planes(
    uint64_t* planes, const Store* store, Py_ssize_t slot, Py_ssize_t w, int n_planes
) noexcept nogil:
    """The first planes of one word of a stored pattern."""
    cdef const uint64_t* word = pattern_at(store, slot) + w * word_stride(store)
    cdef int p
    for p in range(n_planes):
        planes[p] = (word[(p * store.span >> 6) * BLOCK] >> (p * store.span & 63)) & low_bits(store.span)


cdef inline void pack_planes(const Store* store, Probe* probe) noexcept nogil:
    cdef int span = store.span, p
    cdef uint64_t word = 0
    for p in range(store.n_planes if span < 64 else 0):
        word = (word if p * span & 63 else 0) | probe.planes[p] << (p * span & 63)
        probe.stored[p * span >> 6] = word


cdef Cells read_cells(cnp.ndarray values, cnp.ndarray flags) noexcept:
    cdef Cells cells
    cells.values = cnp.PyArray_BYTES(values)
    cells.row_stride, cells.column_stride, cells.width = cnp.PyArray_STRIDE(values, 0), 0, 0
    if cnp.PyArray_NDIM(values) == 2:
        cells.column_stride = cnp.PyArray_STRIDE(values, 1)
        cells.width = cnp.PyArray_ITEMSIZE(values) * (-1 if cnp.PyArray_ISSIGNED(values) else 1)
    cells.flags, cells.flag_row_stride, cells.flag_column_stride = NULL, 0, 0
    if flags is not None:
        cells.flags = <const uint8_t*>cnp.PyArray_DATA(flags)
        cells.flag_row_stride = cnp.PyArray_STRIDE(flags, 0)
        cells.flag_column_stride = cnp.PyArray_STRIDE(flags, 1)
    return cells


cdef Alphabet read_alphabet(alphabet) except *:
    return Alphabet(
        n_positions=alphabet.n_positions, n_words=alphabet.n_words, n_planes=alphabet.n_planes,
        packed=alphabet.packed, byte_codes=<const uint8_t*>address(alphabet.byte_codes),
        values=<const uint64_t*>address(alphabet.values),
        value_starts=<const int64_t*>address(alphabet.value_starts),
        slots=<const uint32_t*>address(alphabet.slots), slot_starts=<const int64_t*>address(alphabet.slot_starts),
    )


cdef Store read_store(patterns) except *:
    cdef Store store
    memset(&store, 0, sizeof(Store))
    store.blocks = <const uint64_t*>address(patterns.blocks)
    store.n_patterns, store.n_words = patterns.count, patterns.alphabet.n_words
    store.n_planes, store.incomplete = patterns.alphabet.n_planes, patterns.incomplete
    store.span, store.depth = patterns.alphabet.span, patterns.alphabet.depth
    store.block_words = store.n_words * word_stride(&store)
    store.ranks = <const uint32_t*>address(patterns.ranks)
    return store


cdef Table read_table(table) except *:
    return Table(
        bits=<const uint64_t*>address(table.bits), densities=<const uint8_t*>address(table.densities),
        allowance=<const uint64_t*>address(table.allowance), row_words=table.bits.shape[2],
        group_size=table.group_size, n_groups=table.n_groups, symbol_bits=bit_length(table.bits.shape[1]) - 1,
        n_allowance_planes=len(table.allowance) - 1,
    )


cdef Lists read_lists(lists) except *:
    return Lists(
        starts=<const uint32_t*>address(lists.starts), fingerprints=<const uint16_t*>address(lists.fingerprints),
        slots=<const uint32_t*>address(lists.slots), offsets=<const int64_t*>address(lists.offsets),
        masks=<const uint64_t*>address(lists.masks), steps=<const uint32_t*>address(lists.steps),
        step_ends=<const int64_t*>address(lists.step_ends), n_lists=len(lists.masks),
        strays=<const uint32_t*>address(lists.strays), n_strays=len(lists.strays), most_missing=lists.most_missing,
        key_width=lists.key_width, fingerprint_width=lists.fingerprint_width, n_step_ends=len(lists.step_ends),
    )


cdef Segment read_segment(segment, Py_ssize_t first_position) except *:
    cdef Segment view
    memset(&view, 0, sizeof(Segment))
    view.alphabet, view.store = read_alphabet(segment.patterns.alphabet), read_store(segment.patterns)
    view.store.live = <uint8_t*>address(segment.live)
    view.store.first_position, view.store.first_row = first_position, segment.first_row
    view.store.rows = <const int64_t*>address(segment.gapped_rows)
    if segment.ids is not None:
        view.store.id_bytes = <const uint8_t*>address(segment.ids.data)
        view.store.id_starts = <const int64_t*>address(segment.ids.starts)
    if segment.table is not None:
        view.table = read_table(segment.table)
    if segment.lists is not None:
        view.lists = read_lists(segment.lists)
    return view
