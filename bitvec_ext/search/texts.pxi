# Python strings to and from flat arrays.

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8


cdef inline const char* utf8_of(text, Py_ssize_t* length) except NULL:
    if isinstance(text, bytes):
        length[0] = PyBytes_GET_SIZE(text)
        return PyBytes_AS_STRING(text)
    return PyUnicode_AsUTF8AndSize(text, length)


def pack_texts(list texts):
    """Strings or bytes as one uint8 array of UTF-8, and the int64 start of each, with the end last."""
    starts = np.zeros(len(texts) + 1, np.int64)
    cdef int64_t* start = <int64_t*>address(starts)
    cdef Py_ssize_t i, length
    cdef const char* source
    for i in range(len(texts)):
        utf8_of(texts[i], &length)
        start[i + 1] = start[i] + length
    data = np.empty(start[len(texts)], np.uint8)
    cdef char* target = <char*>address(data)
    for i in range(len(texts)):
        source = utf8_of(texts[i], &length)
        memcpy(target + start[i], source, length)
    return data, starts


def unpack_texts(cnp.ndarray data, cnp.ndarray starts, cnp.ndarray chosen):
    """The strings at these int64 indices, as a list."""
    cdef const char* text = <const char*>address(data)
    cdef const int64_t* start = <const int64_t*>address(starts)
    cdef const int64_t* index = <const int64_t*>address(chosen)
    cdef Py_ssize_t i
    return [
        PyUnicode_DecodeUTF8(text + start[index[i]], start[index[i] + 1] - start[index[i]], NULL)
        for i in range(len(chosen))
    ]


def hash_texts(cnp.ndarray data, cnp.ndarray starts):
    """The FNV-1a hash of each string."""
    cdef Py_ssize_t n = len(starts) - 1, i, at
    hashes = np.empty(n, np.int64)
    cdef const uint8_t* text = <const uint8_t*>address(data)
    cdef const int64_t* start = <const int64_t*>address(starts)
    cdef uint64_t* out = <uint64_t*>address(hashes)
    cdef uint64_t mixed
    with nogil:
        for i in range(n):
            mixed = 0xCBF29CE484222325ULL
            for at in range(start[i], start[i + 1]):
                mixed = (mixed ^ text[at]) * <uint64_t>0x100000001B3ULL
            out[i] = mixed
    return hashes


def code_objects(list cells, dict vocabulary, frozenset missing_texts, bint learn, as_symbol):
    """Each cell's 64-bit value and its traits, as bitvec.identify.symbols defines them.

    A text's value is its code in the vocabulary, which grows if `learn`. `as_symbol` turns any cell that is not
    a plain str into a str, an int of 64 bits or None.
    """
    cdef uint8_t unknown = 1 << UNKNOWN_BIT, foreign = 1 << FOREIGN_BIT, negative = 4, huge = 8, text = 16
    cdef Py_ssize_t n = len(cells), i, length
    values, traits = np.zeros(n, np.uint64), np.zeros(n, np.uint8)
    cdef uint64_t* value = <uint64_t*>address(values)
    cdef uint8_t* trait = <uint8_t*>address(traits)
    for i in range(n):
        cell = cells[i]
        if type(cell) is not str:
            cell = as_symbol(cell)
        if type(cell) is str:
            code = vocabulary.get(cell)
            if code is not None:
                value[i], trait[i] = code, text
            elif cell in missing_texts:
                trait[i] = unknown
            elif learn:
                utf8_of(cell, &length)  # refuses now what could not be saved later
                code = len(vocabulary)
                vocabulary[cell] = code
                value[i], trait[i] = code, text
            else:
                trait[i] = text | foreign
        elif cell is None:
            trait[i] = unknown
        elif cell < 0:
            value[i], trait[i] = <uint64_t><int64_t>cell, negative
        else:
            value[i] = cell
            trait[i] = huge if value[i] >> 63 else 0
    return values, traits
