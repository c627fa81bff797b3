# Asynchronous recall in a vector network, in the order of the neurons.
#
# Neurons are taken in blocks. A block sums its fields when it is first reached, and on later sweeps only adds
# the moves made since its last visit, so the weights of a move are read once and in bulk.

cdef enum:
    BLOCK_COLUMNS = 2048

cdef struct Block:
    Py_ssize_t first_neuron, stop_neuron, first_column, stop_column
    void* sums
    # How many moves its sums include (-1 before the first visit), and how many when it last began to decide.
    Py_ssize_t moves_summed, moves_seen


@cython.final
cdef class Relaxation:
    """The state of one query as it settles."""

    cdef Table table
    cdef Scratch scratch
    cdef Terms whole, terms  # The rows of the whole state, and of some moves.
    cdef uint64_t* marks
    cdef Block* blocks
    cdef Move* moves  # A ring: between two visits to a block, each neuron moves at most once.
    cdef int32_t* states
    cdef uint8_t* fixed
    cdef Py_ssize_t n_blocks, n_moves, ring_mask, known

    def __init__(self, Table table):
        cdef Py_ssize_t b, n = table.n_inputs, neurons = max(1, BLOCK_COLUMNS // table.width)
        cdef Py_ssize_t block_bytes = table.sums_bytes(min(n, neurons) * table.width + 63)
        self.table, self.scratch = table, Scratch()
        self.whole, self.terms = table.new_terms(self.scratch, n), table.new_terms(self.scratch, 2 * n)
        self.marks = <uint64_t*>self.scratch.take(2 * (neurons * table.width // 64 + 2), 8)
        self.n_blocks = (n + neurons - 1) // neurons
        self.ring_mask = ((<Py_ssize_t>1) << bit_length(n)) - 1
        self.moves = <Move*>self.scratch.take(self.ring_mask + 1, sizeof(Move))
        self.blocks = <Block*>self.scratch.take(self.n_blocks, sizeof(Block))
        self.states = <int32_t*>self.scratch.take(n, 4)
        self.fixed = <uint8_t*>self.scratch.take(n, 1)
        cdef uint8_t* sums = <uint8_t*>self.scratch.take(self.n_blocks, block_bytes)
        for b in range(self.n_blocks):
            self.blocks[b].first_neuron, self.blocks[b].stop_neuron = b * neurons, min(n, (b + 1) * neurons)
            self.blocks[b].first_column = b * neurons * table.width // 64 * 64
            self.blocks[b].stop_column = self.blocks[b].stop_neuron * table.width
            self.blocks[b].sums = sums + b * block_bytes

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
        if self.table.bits:
            self.table.gather(&self.whole, states)
        return 0

    cdef void catch_up(self, Block* block) noexcept nogil:
        cdef Py_ssize_t m
        if block.moves_summed < 0 or 2 * (self.n_moves - block.moves_summed) > self.table.n_inputs:
            if not self.table.bits:
                self.table.gather(&self.whole, self.states)
            self.table.sum_afresh(block.sums, &self.whole, block.first_column, block.stop_column)
        elif block.moves_summed < self.n_moves:
            self.terms.n_added = self.terms.n_subtracted = 0
            for m in range(block.moves_summed, self.n_moves):
                self.table.push_move(&self.terms, self.moves[m & self.ring_mask])
            self.table.accumulate(block.sums, &self.terms, block.first_column, block.stop_column)
        block.moves_summed = self.n_moves

    cdef void make_move(self, Block* block, Move move) noexcept nogil:
        """A move reaches its own block at once."""
        self.moves[self.n_moves & self.ring_mask] = move
        self.n_moves += 1
        self.known += move.before == UNKNOWN
        self.states[move.neuron] = move.after
        self.table.add_move(block.sums, &self.terms, move, block.first_column, block.stop_column)
        block.moves_summed = self.n_moves
        if self.table.bits:
            self.table.regather(&self.whole, move)

    cdef inline void take_turns(self, Block* block, bint bits, bint phase) noexcept nogil:
        cdef Py_ssize_t i, width = self.table.width, column = block.first_neuron * width - block.first_column
        cdef int32_t held, best
        for i in range(block.first_neuron, block.stop_neuron):
            held = best = self.states[i]
            if self.fixed[i]:
                pass
            elif bits:
                best = choose_in_tally(<vec*>block.sums, self.table.n_planes, column, width, held, phase).state
            else:
                best = self.table.choose_in_fields(
                    <int32_t*>block.sums + column, i, held, self.known - (held != UNKNOWN)
                ).state
            if best != held:
                self.make_move(block, Move(i, held, best))
            column += width

    cdef inline void take_turns_abreast(self, Block* block, bint phase) noexcept nogil:
        """As `take_turns`, deciding a vector of neurons at a time, and again after each move."""
        cdef size_t column = 0, width = self.table.width
        cdef Py_ssize_t i
        cdef Leaders leaders
        cdef bint moved = False
        cdef int32_t best
        memset(&leaders, 0, sizeof(leaders))
        for i in range(block.first_neuron, block.stop_neuron):
            if moved or column % VEC_COLUMNS == 0:
                self.table.lead(&leaders, block.sums, column, phase)
            best = choose_leader(&leaders, column, self.states[i], phase)
            moved = best != self.states[i] and not self.fixed[i]
            if moved:
                self.make_move(block, Move(i, self.states[i], best))
            column += width

    cdef void visit(self, Block* block) noexcept nogil:
        if block.moves_seen == self.n_moves:
            return
        block.moves_seen = self.n_moves
        self.catch_up(block)
        # Constants give each form a loop of its own.
        if not self.table.bits:
            self.take_turns(block, False, False)
        elif self.table.last_columns and self.table.phase:
            self.take_turns_abreast(block, True)
        elif self.table.last_columns:
            self.take_turns_abreast(block, False)
        elif self.table.phase:
            self.take_turns(block, True, True)
        else:
            self.take_turns(block, True, False)

    cdef bint sweep(self) noexcept nogil:
        """Whether any neuron moved."""
        cdef Py_ssize_t b, before = self.n_moves
        for b in range(self.n_blocks):
            self.visit(self.blocks + b)
        return self.n_moves != before

    cdef int64_t alignment(self, Block* block) noexcept nogil:
        """The sum of the known neurons' fields along their own states."""
        cdef bint bits = self.table.bits, phase = self.table.phase
        cdef Py_ssize_t i, n_words = (block.stop_column - block.first_column + 63) // 64, width = self.table.width
        cdef uint64_t* marks = self.marks  # The columns of the positive states, then those of the negative ones.
        cdef int64_t total = 0
        cdef int32_t state
        cdef size_t column
        self.catch_up(block)
        memset(marks, 0, 16 * n_words)
        for i in range(block.first_neuron, block.stop_neuron):
            state = self.states[i]
            if state != UNKNOWN:
                column = i * width + (state >> phase) - block.first_column
                if bits:
                    marks[(state & phase) * n_words + column // 64] |= (<uint64_t>1) << column % 64
                else:
                    total += (<int32_t*>block.sums)[column] * (1 - 2 * (state & phase))
        for i in range(bits << phase):
            total += (1 - 2 * i) * total_of(<vec*>block.sums, self.table.n_planes, marks + i * n_words, n_words, phase)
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
    cdef Py_ssize_t row, b
    with nogil:
        for row in range(start, stop):
            run.begin(cues, row, clamp)
            sweeps[row], converged[row] = 0, False
            while sweeps[row] < max_sweeps and not converged[row]:
                converged[row] = not run.sweep()
                sweeps[row] += 1
            alignments[row] = 0
            for b in range(run.n_blocks):
                alignments[row] += run.alignment(run.blocks + b)
            memcpy(&states[row, 0], run.states, 4 * table.n_inputs)
