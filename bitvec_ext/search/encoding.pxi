# Cells to planes of codes, and back, 64 positions at a time.

cdef inline void widen_run(uint64_t* out, const char* cell, Py_ssize_t stride, int width, int n) noexcept nogil:
    cdef int j
    for j in range(n):
        if width == 1:
            out[j] = (<const uint8_t*>(cell + j * stride))[0]
        elif width == -1:
            out[j] = (<const int8_t*>(cell + j * stride))[0]
        elif width == 2:
            out[j] = (<const uint16_t*>(cell + j * stride))[0]
        elif width == -2:
            out[j] = (<const int16_t*>(cell + j * stride))[0]
        elif width == 4:
            out[j] = (<const uint32_t*>(cell + j * stride))[0]
        elif width == -4:
            out[j] = (<const int32_t*>(cell + j * stride))[0]
        else:
            out[j] = (<const uint64_t*>(cell + j * stride))[0]


cdef void widen(uint64_t* out, const char* cell, Py_ssize_t stride, int width, int n) noexcept nogil:
    # Constant strides and widths let the compiler use vectors for the common types.
    if stride == 8 and (width == 8 or width == -8):
        memcpy(out, cell, 8 * n)
    elif stride == 4 and width == 4:
        widen_run(out, cell, 4, 4, n)
    elif stride == 4 and width == -4:
        widen_run(out, cell, 4, -4, n)
    elif stride == 2 and width == 2:
        widen_run(out, cell, 2, 2, n)
    elif stride == 1 and width == -1:
        widen_run(out, cell, 1, -1, n)
    else:
        widen_run(out, cell, stride, width, n)


cdef inline const uint8_t* gather_bytes(
    uint8_t* spare, const uint8_t* cell, Py_ssize_t stride, int n
) noexcept nogil:
    """64 readable bytes that begin with n cells: the cells themselves if they will do, else a copy."""
    cdef int j
    if stride == 1 and n == 64:
        return cell
    if stride == 1:
        copy_padded(spare, cell, n)
    else:
        memset(spare, 0, 64)
        for j in range(n):
            spare[j] = cell[j * stride]
    return spare


cdef inline uint64_t encode_bytes(
    const Alphabet* alphabet, const uint8_t* cell, Py_ssize_t stride, int n, uint64_t* planes
) noexcept nogil:
    """Fill one word of planes from bytes, and return the positions whose values have no code."""
    cdef uint8_t spare[64]
    cdef const uint8_t* codes = spare
    cdef uint8_t copied[64]
    cdef uint64_t foreign = 0
    cdef int n_planes = alphabet.n_planes, j, p
    if alphabet.byte_codes == NULL:
        codes = gather_bytes(spare, cell, stride, n)
    else:
        memset(spare, 0, 64)
        for j in range(n):
            spare[j] = alphabet.byte_codes[cell[j * stride]]
    memcpy(copied, codes, 64)  # so that the stores below cannot alias the codes
    for p in range(8):
        if p < n_planes:
            planes[p] = bytes_to_plane(copied, p)
        else:
            foreign |= bytes_to_plane(copied, p)
    for p in range(8, n_planes):
        planes[p] = 0
    return foreign


cdef uint64_t encode_wide(
    const Alphabet* alphabet, uint64_t* codes, Py_ssize_t position, int n, uint64_t* planes
) noexcept nogil:
    """The same from 64 values of any size, which are overwritten."""
    cdef uint8_t digits[64]
    cdef uint64_t code
    cdef int j, p, shift
    if alphabet.values != NULL:
        look_up(alphabet, codes, position, n)
    elif alphabet.byte_codes != NULL:
        for j in range(n):
            codes[j] = alphabet.byte_codes[codes[j]] if codes[j] < 256 else 255
    elif alphabet.n_planes > 8:
        # The table sees only the low byte, so every byte is folded into it. `code ^ code >> 8` undoes this.
        for j in range(64):
            code = codes[j] ^ (codes[j] >> 32)
            code ^= code >> 16
            codes[j] = code ^ (code >> 8)
    for shift in range(0, alphabet.n_planes, 8):
        for j in range(64):
            digits[j] = <uint8_t>(codes[j] >> shift)
        for p in range(min(8, alphabet.n_planes - shift)):
            planes[shift + p] = bytes_to_plane(digits, p)
    code = low_bits(alphabet.n_planes)
    for j in range(64):
        digits[j] = codes[j] > code
    return bytes_to_plane(digits, 0)


cdef void encode(const Alphabet* alphabet, const Cells* cells, Py_ssize_t row, Probe* probe) noexcept nogil:
    cdef const char* values = cells.values + row * cells.row_stride
    cdef const uint8_t* flags
    cdef uint64_t codes[64]
    cdef uint8_t spare[64]
    cdef uint64_t* planes
    cdef uint64_t known, foreign, any_foreign = 0
    cdef Py_ssize_t w, stride = cells.column_stride, n_known = 0
    cdef int n, p
    for w in range(alphabet.n_words):
        n = min(64, alphabet.n_positions - 64 * w)
        planes = probe.planes + w * alphabet.n_planes
        known, foreign = low_bits(n), 0
        if alphabet.packed and n == 64 and stride == 1:
            memcpy(planes, values + 8 * w, 8)
        elif alphabet.packed:
            memcpy(planes, gather_bytes(spare, <const uint8_t*>values + 8 * w * stride, stride, (n + 7) // 8), 8)
        elif cells.width == 1 and alphabet.values == NULL:
            foreign = encode_bytes(alphabet, <const uint8_t*>values + 64 * w * stride, stride, n, planes)
        else:
            if n < 64:
                memset(codes, 0, sizeof(codes))
            widen(codes, values + 64 * w * stride, stride, cells.width, n)
            foreign = encode_wide(alphabet, codes, 64 * w, n, planes)
        if cells.flags != NULL:
            flags = cells.flags + row * cells.flag_row_stride + 64 * w * cells.flag_column_stride
            flags = gather_bytes(spare, flags, cells.flag_column_stride, n)
            known &= ~bytes_to_plane(flags, UNKNOWN_BIT)
            foreign |= bytes_to_plane(flags, FOREIGN_BIT)
        foreign &= known
        if foreign or cells.flags != NULL:
            # A foreign symbol takes the last code, which is seldom a common one.
            for p in range(alphabet.n_planes):
                planes[p] = (planes[p] | foreign) & known
        probe.known[w], probe.foreign[w] = known, foreign
        n_known += popcount(known)
        any_foreign |= foreign
    probe.n_known = n_known
    probe.plain = n_known == alphabet.n_positions and not any_foreign


cdef void recall(const Segment* segment, Py_ssize_t slot, Probe* probe) noexcept nogil:
    """A stored pattern as a query of its own segment."""
    cdef const Store* store = &segment.store
    cdef Py_ssize_t w
    probe.n_known = 0
    for w in range(store.n_words):
        read_planes(probe.planes + w * store.n_planes, store, slot, w, store.n_planes)
        probe.known[w], probe.foreign[w] = low_bits(segment.alphabet.n_positions - 64 * w), 0
        if store.incomplete:
            probe.known[w] &= pattern_at(store, slot)[w * word_stride(store) + store.depth * BLOCK]
        probe.n_known += popcount(probe.known[w])
    probe.plain = probe.n_known == segment.alphabet.n_positions


def encode_rows(alphabet, values, flags, planes, known, Py_ssize_t start, Py_ssize_t stop):
    """Fill planes[row, word, plane], and known[row, word] unless it is None."""
    cdef Alphabet a = read_alphabet(alphabet)
    cdef Cells cells = read_cells(values, flags)
    cdef uint64_t* all_planes = <uint64_t*>address(planes)
    cdef uint64_t* all_known = <uint64_t*>address(known)
    cdef Probe probe
    cdef Py_ssize_t row
    spare = np.empty(2 * a.n_words, np.uint64)
    probe.known = <uint64_t*>address(spare)
    probe.foreign = probe.known + a.n_words
    with nogil:
        for row in range(start, stop):
            probe.planes = all_planes + row * a.n_words * a.n_planes
            if all_known != NULL:
                probe.known = all_known + row * a.n_words
            encode(&a, &cells, row, &probe)


cdef inline void planes_to_bytes(uint8_t* sixty_four, const uint64_t* planes, int n_planes) noexcept nogil:
    cdef int p
    memset(sixty_four, 0, 64)
    for p in range(n_planes):
        plane_to_bytes(sixty_four, planes[p], p)


def decode_rows(patterns, cnp.ndarray slots, cnp.ndarray out):
    """Write the values of the patterns in these int64 slots to `out`, a C-ordered integer array.

    An unknown cell gets some value or other.
    """
    cdef Alphabet a = read_alphabet(patterns.alphabet)
    cdef Store store = read_store(patterns)
    cdef const int64_t* chosen = <const int64_t*>address(slots)
    cdef char* cell = cnp.PyArray_BYTES(out)
    cdef Py_ssize_t n_rows = len(slots), i, w, position
    cdef int width = cnp.PyArray_ITEMSIZE(out), n, j, shift
    cdef uint64_t planes[64]
    cdef uint64_t codes[64]
    cdef uint8_t digits[64]
    cdef uint8_t byte_values[256]
    memset(byte_values, 0, 256)
    if a.byte_codes != NULL:
        for j in range(256):
            byte_values[a.byte_codes[j]] = j
    with nogil:
        for i in range(n_rows):
            for w in range(a.n_words):
                n = min(64, a.n_positions - 64 * w)
                read_planes(planes, &store, chosen[i], w, a.n_planes)
                memset(codes, 0, sizeof(codes))
                for shift in range(0, a.n_planes, 8):
                    planes_to_bytes(digits, planes + shift, min(8, a.n_planes - shift))
                    for j in range(64):
                        codes[j] |= (<uint64_t>digits[j]) << shift
                for j in range(n):
                    if a.values != NULL:
                        position = a.value_starts[64 * w + j] + codes[j]
                        codes[j] = a.values[position] if position < a.value_starts[64 * w + j + 1] else 0
                    elif a.byte_codes != NULL:
                        codes[j] = byte_values[<uint8_t>codes[j]]
                    else:
                        codes[j] ^= codes[j] >> 8
                for j in range(n):
                    if width == 1:
                        (<uint8_t*>cell)[j] = codes[j]
                    elif width == 2:
                        (<uint16_t*>cell)[j] = codes[j]
                    elif width == 4:
                        (<uint32_t*>cell)[j] = codes[j]
                    else:
                        (<uint64_t*>cell)[j] = codes[j]
                cell += n * width


def mark_values(values, flags, cnp.ndarray seen, Py_ssize_t start, Py_ssize_t stop):
    """Return the OR of the known cells of these rows. If that is below 256, seen[value] is set for each."""
    cdef Cells cells = read_cells(values, flags)
    cdef uint8_t marks[512]  # the second half takes the unknown cells
    cdef uint8_t spare[64]
    cdef const uint8_t* flags_at
    cdef Py_ssize_t n_positions = values.shape[1], row, first
    cdef uint64_t wide[64]
    cdef uint64_t combined = 0, unknown = 0
    cdef int n, j
    memset(marks, 0, sizeof(marks))
    with nogil:
        for row in range(start, stop):
            for first in range(0, n_positions, 64):
                n = min(64, n_positions - first)
                widen(
                    wide, cells.values + row * cells.row_stride + first * cells.column_stride,
                    cells.column_stride, cells.width, n,
                )
                if cells.flags != NULL:
                    flags_at = cells.flags + row * cells.flag_row_stride + first * cells.flag_column_stride
                    unknown = bytes_to_plane(gather_bytes(spare, flags_at, cells.flag_column_stride, n), UNKNOWN_BIT)
                for j in range(n):
                    combined |= wide[j] & (((unknown >> j) & 1) - 1)
                for j in range(n if combined < 256 else 0):
                    marks[256 * ((unknown >> j) & 1) + <uint8_t>wide[j]] = 1
    seen[np.frombuffer((<char*>marks)[:256], bool)] = 1
    return combined
