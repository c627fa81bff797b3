# Reads binary patterns that are spelt as numbers.

cdef enum:
    SAW_ZERO = 1
    SAW_MINUS_ONE = 2
    SAW_OTHER = 4

ctypedef fused number:
    int8_t
    int16_t
    int32_t
    int64_t
    float
    double


cdef inline int note_ones(const number* values, Py_ssize_t count, uint8_t* ones) noexcept nogil:
    cdef uint8_t zeros = 0, minus_ones = 0, valid = 1, one, zero, minus_one
    cdef Py_ssize_t i
    for i in range(count):
        one, zero, minus_one = values[i] == 1, values[i] == 0, values[i] == -1
        ones[i] = one
        zeros, minus_ones, valid = zeros | zero, minus_ones | minus_one, valid & (one | zero | minus_one)
    return zeros * SAW_ZERO | minus_ones * SAW_MINUS_ONE | (valid ^ 1) * SAW_OTHER


def mark_ones(cnp.ndarray values, cnp.ndarray ones):
    """Fill `ones`. Return whether the other values are one of 0 and -1 throughout, and which, if there are any."""
    cdef bint floating = cnp.PyArray_ISFLOAT(values)
    cdef int seen, type_number = cnp.PyArray_TYPE(values)
    if floating and type_number != cnp.NPY_FLOAT:
        type_number = cnp.NPY_DOUBLE
    values = cnp.PyArray_FROM_OTF(values, type_number, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)
    cdef Py_ssize_t count = cnp.PyArray_SIZE(values), size = cnp.PyArray_ITEMSIZE(values)
    cdef const void* data = cnp.PyArray_DATA(values)
    cdef uint8_t* marks = <uint8_t*>cnp.PyArray_DATA(ones)
    with nogil:
        if floating and size == 4:
            seen = note_ones(<const float*>data, count, marks)
        elif floating:
            seen = note_ones(<const double*>data, count, marks)
        elif size == 1:
            seen = note_ones(<const int8_t*>data, count, marks)
        elif size == 2:
            seen = note_ones(<const int16_t*>data, count, marks)
        elif size == 4:
            seen = note_ones(<const int32_t*>data, count, marks)
        else:
            seen = note_ones(<const int64_t*>data, count, marks)
    if seen == SAW_MINUS_ONE:  # The largest unsigned number reads as -1 too.
        return not cnp.PyArray_ISUNSIGNED(values), -1
    return seen <= SAW_ZERO, 0 if seen else None
