# Asynchronous recall in a vector network, in the order of the neurons.
#
# Neurons are taken in blocks. A block sums its fields when it is first reached, and on later sweeps only adds
# the moves made since its last visit, so the weights of a move are read once and in bulk.

cdef enum:
    BLOCK_COLUMNS = 1024


cdef struct Move:
    int32_t neuron, before, after


cdef struct Block:
    Py_ssize_t first_neuron, stop_neuron, first_column, stop_column
    int32_t* fields
    # How many moves its fields include (-1 before the first visit), and how many when it last began to decide.
    Py_ssize_t moves_summed, moves_seen


@cython.final
cdef class Relaxation:
    """The state of one query as it settles."""

    cdef Table table
    cdef Scratch scratch
    cdef Terms terms
    cdef Block* blocks
    cdef Move* moves  # A ring: between two visits to a block, each neuron moves at most once.
    cdef int32_t* states
    cdef uint8_t* fixed
    cdef Py_ssize_t n_blocks, n_moves, ring_mask, known

    def __init__(self, Table table):
        cdef Py_ssize_t b, n = table.n_inputs, neurons = max(1, BLOCK_COLUMNS // table.width)
        cdef Py_ssize_t block_fields = (neurons * table.width + 63) // 64 * 64 + 64
        self.table, self.scratch = table, Scratch()
        self.terms = new_terms(self.scratch, 2 * n)
        self.n_blocks = (n + neurons - 1) // neurons
        self.ring_mask = ((<Py_ssize_t>1) << bit_length(n)) - 1
        self.moves = <Move*>self.scratch.take(self.ring_mask + 1, sizeof(Move))
        self.blocks = <Block*>self.scratch.take(self.n_blocks, sizeof(Block))
        self.states = <int32_t*>self.scratch.take(n, 4)
        self.fixed = <uint8_t*>self.scratch.take(n, 1)
        cdef int32_t* fields = <int32_t*>self.scratch.take(self.n_blocks * block_fields, 4)
        for b in range(self.n_blocks):
            self.blocks[b].first_neuron, self.blocks[b].stop_neuron = b * neurons, min(n, (b + 1) * neurons)
            self.blocks[b].first_column = b * neurons * table.width // 64 * 64
            self.blocks[b].stop_column = self.blocks[b].stop_neuron * table.width
            self.blocks[b].fields = fields + b * block_fields

    cdef int begin(self, Batch cues, Py_ssize_t row, bint clamp) except -1 nogil:
        cdef Py_ssize_t i, n = self.table.n_inputs
        cdef const int32_t* states = self.states
        cdef uint8_t* fixed = self.fixed
        cues.read(row, 0, n, self.states)
        self.n_moves, self.known = 0, count_known(states, n)
        for i in range(n):
            fixed[i] = clamp & (states[i] != UNKNOWN)
        for i in range(self.n_blocks):
            self.blocks[i].moves_summed = self.blocks[i].moves_seen = -1
        return 0

    cdef void catch_up(self, Block* block) noexcept nogil:
        cdef Py_ssize_t m
        cdef Move move
        if block.moves_summed == self.n_moves:
            return
        if block.moves_summed < 0 or 2 * (self.n_moves - block.moves_summed) > self.table.n_inputs:
            memset(block.fields, 0, 4 * ((block.stop_column - block.first_column + 63) // 64 * 64))
            self.table.gather(&self.terms, self.states)
        else:
            self.terms.n_added = self.terms.n_subtracted = 0
            for m in range(block.moves_summed, self.n_moves):
                move = self.moves[m & self.ring_mask]
                self.table.push(&self.terms, move.neuron, move.after, False)
                self.table.push(&self.terms, move.neuron, move.before, True)
        self.table.add_terms(block.fields, &self.terms, block.first_column, block.stop_column, 1)
        block.moves_summed = self.n_moves

    cdef void visit(self, Block* block) noexcept nogil:
        cdef const int32_t* fields
        cdef Py_ssize_t i, others
        cdef int32_t state, best
        if block.moves_seen == self.n_moves:
            return
        block.moves_seen = self.n_moves
        self.catch_up(block)
        for i in range(block.first_neuron, block.stop_neuron):
            if self.fixed[i]:
                continue
            fields, state = block.fields + (i * self.table.width - block.first_column), self.states[i]
            others = self.known - (state != UNKNOWN)
            best = self.table.best_state(fields, i, others)
            if state == UNKNOWN or self.table.score(fields, i, best, others) > self.table.score(fields, i, state, others):
                self.moves[self.n_moves & self.ring_mask] = Move(i, state, best)
                self.n_moves += 1
                self.known, self.states[i] = others + 1, best
                self.catch_up(block)

    cdef bint sweep(self) noexcept nogil:
        """Whether any neuron moved."""
        cdef Py_ssize_t b, before = self.n_moves
        for b in range(self.n_blocks):
            self.visit(self.blocks + b)
        return self.n_moves != before

    cdef int64_t alignment(self) noexcept nogil:
        """The sum of the known neurons' fields along their own states."""
        cdef int64_t total = 0
        cdef Py_ssize_t b, i, column
        cdef Block* block
        cdef int32_t state
        for b in range(self.n_blocks):
            block = self.blocks + b
            self.catch_up(block)
            for i in range(block.first_neuron, block.stop_neuron):
                state = self.states[i]
                if state != UNKNOWN:
                    column = i * self.table.width + (state >> self.table.phase) - block.first_column
                    total += block.fields[column] * (1 - 2 * (state & self.table.phase))
        return total


def relax(
    Table table,
    Batch cues,
    bint clamp,
    Py_ssize_t max_sweeps,
    int32_t[:, ::1] states,
    int64_t[::1] sweeps,
    uint8_t[::1] converged,
    int64_t[::1] alignments,
    Py_ssize_t start,
    Py_ssize_t stop,
):
    cdef Relaxation run = Relaxation(table)
    cdef Py_ssize_t row
    with nogil:
        for row in range(start, stop):
            run.begin(cues, row, clamp)
            sweeps[row], converged[row] = 0, False
            while sweeps[row] < max_sweeps and not converged[row]:
                converged[row] = not run.sweep()
                sweeps[row] += 1
            alignments[row] = run.alignment()
            memcpy(&states[row, 0], run.states, 4 * table.n_inputs)
