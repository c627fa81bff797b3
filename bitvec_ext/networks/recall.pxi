# Asynchronous recall in a vector network, in the order of the neurons.
#
# Neurons are taken in blocks. A block sums its fields when it is first reached, and on later sweeps only adds
# the moves made since its last visit, so the weights of a move are read once and in bulk.

cdef enum:
    BLOCK_COLUMNS = 1024


cdef int64_t LOWEST_SCORE = -(2**62)


cdef struct Move:
    int32_t neuron, before, after


cdef struct Block:
    Py_ssize_t first_neuron, stop_neuron, first_column, stop_column, n_fields
    int32_t* fields
    # How many moves its fields include (-1 before the first visit), and how many when it last began to decide.
    Py_ssize_t moves_summed, moves_seen


@cython.final
cdef class Relaxation:
    """The state of one query as it settles."""

    cdef Table table
    cdef Scratch scratch
    cdef Terms terms, move_terms
    cdef int32_t* draft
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
        self.move_terms = new_terms(self.scratch, 2)
        self.draft = <int32_t*>self.scratch.take(block_fields, 4)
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
            self.blocks[b].n_fields = (self.blocks[b].stop_column - self.blocks[b].first_column + 63) // 64 * 64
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
            memset(block.fields, 0, 4 * block.n_fields)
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
        """Give each neuron its turn. Moves reach the rest of the block through a draft of its fields."""
        cdef const int32_t* fields = block.fields
        cdef const int32_t* own
        cdef Py_ssize_t i, others, rest, width = self.table.width
        cdef bint counts_inputs = self.table.bits and not self.table.phase
        cdef int64_t score, top
        cdef int32_t state, best
        if block.moves_seen == self.n_moves:
            return
        block.moves_seen = self.n_moves
        self.catch_up(block)
        for i in range(block.first_neuron, block.stop_neuron):
            own, state = fields + (i * width - block.first_column), self.states[i]
            others, score = self.known, LOWEST_SCORE
            if state != UNKNOWN:
                others -= 1
                score = self.table.score(own, i, state, others)
                if self.fixed[i] or (counts_inputs and score == others):  # No field exceeds one from each input.
                    continue
            top = self.table.top_score(own, i, others)
            if top <= score:
                continue
            best = self.table.state_scoring(own, i, others, top)
            self.moves[self.n_moves & self.ring_mask] = Move(i, state, best)
            self.n_moves += 1
            self.known, self.states[i] = others + 1, best
            if i + 1 < block.stop_neuron:
                rest = (i + 1) * width // 64 * 64 - block.first_column
                if fields != self.draft:
                    memcpy(self.draft + rest, fields + rest, 4 * (block.n_fields - rest))
                    fields = self.draft
                self.table.add_move(self.draft + rest, &self.move_terms, i, state, best, block.first_column + rest, block.stop_column)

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
