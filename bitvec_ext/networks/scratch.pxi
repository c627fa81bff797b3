cdef enum:
    LINE_BYTES = 64
    MOST_BUFFERS = 16


@cython.final
cdef class Scratch:
    """The working memory of one call, freed with it."""

    cdef void* buffers[MOST_BUFFERS]
    cdef int n_buffers

    cdef void* take(self, Py_ssize_t count, Py_ssize_t item_bytes) except NULL:
        """Uninitialised memory that starts on a cache line."""
        cdef char* buffer = NULL
        if self.n_buffers < MOST_BUFFERS:
            buffer = <char*>malloc(count * item_bytes + LINE_BYTES)
        if buffer == NULL:
            raise MemoryError(f"no room for {count * item_bytes:,} bytes of working memory")
        self.buffers[self.n_buffers] = buffer
        self.n_buffers += 1
        return buffer + (-<size_t>buffer) % LINE_BYTES

    def __dealloc__(self):
        cdef int i
        for i in range(self.n_buffers):
            free(self.buffers[i])
