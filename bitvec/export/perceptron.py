"""A binarized VectorPerceptron as constants for predict.c."""

import numpy as np

from bitvec.engine.memory import narrowed
from bitvec.export import costs
from bitvec.export.ids import id_constants
from bitvec.export.layouts import count_bits, counting_constants, offset_type
from bitvec.export.report import ExportReport, Program, require_room, rounded
from bitvec.export.source import Constants, c_type
from bitvec.networks import VectorPerceptron

MOST_TABLE_BYTES = 2**28


def perceptron_program(model: VectorPerceptron, flash: int | None, ram: int) -> Program:
    check_exportable(model)
    design = model.design_
    n_words, n_columns = design.n_inputs * design.n_states, -(-design.n_columns // 32)
    # The key is in the answer, which the compiler may copy twice.
    fixed = costs.FRAME_BYTES + 12 * design.n_outputs + 8 * count_bits(design.n_inputs)
    eight_offsets = 8 * offset_type(n_words).itemsize
    require_room("RAM", ram, fixed + eight_offsets)
    block = 8 * min(-(-design.n_inputs // 8), (ram - fixed) // eight_offsets)

    synapses = np.zeros((n_columns, n_words + 1), np.uint32)
    synapses[:, :-1] = model.table_.reshape(n_words, -1).view(np.uint32)[:, :n_columns].T
    defines: dict[str, int | str] = {
        "N_AXES": design.output_axes,
        "KEY_BASE": design.n_output_states,
        "BLOCK_LENGTH": block,
    }
    constants = Constants({"PERCEPTRON": True, "PHASE": design.phase}, defines, {}, {"synapses": synapses})
    constants |= counting_constants(design.n_inputs, n_words) | key_constants(model)
    code = costs.code_bytes(constants.switches, 0)
    require_room("flash", flash, constants.n_bytes + code + costs.CODE_SLACK_BYTES)

    summing = design.n_inputs * (2 * costs.SYNAPSE + 10 if design.phase else costs.SYNAPSE)
    picking = design.n_inputs * costs.INPUT * (1 if block >= design.n_inputs else n_columns)
    deciding = costs.OUTPUT_PART * (n_columns * (1 + 2 * design.phase) + design.n_outputs)
    operations = rounded(costs.CALL + picking + n_columns * summing + deciding)
    description = f"a {design.kind} perceptron with {design.n_outputs:,} outputs of {design.n_output_states:,} states"
    stack = fixed + block // 8 * eight_offsets
    report = ExportReport("perceptron", description, constants.n_bytes, code, stack, operations, operations)
    sizes: dict[str, int | str] = {
        "MODEL_PATTERNS": model.n_patterns_,
        "MODEL_POSITIONS": design.n_inputs,
        "MODEL_QUERY_LENGTH": design.n_inputs,
        "MODEL_STATES": design.n_states,
        "MODEL_OUTPUTS": design.n_outputs,
    }
    symbol_type = c_type(np.min_scalar_type(design.n_states - 1))
    return Program("predict.c", Constants({}, sizes, {"model_symbol": symbol_type}), constants, report)


def check_exportable(model: VectorPerceptron) -> None:
    if not model.__sklearn_is_fitted__() or not model.n_patterns_:
        raise ValueError("this perceptron has no patterns to export: call fit first")
    if not model.design_.binarized:
        raise ValueError("only binarized weights can be exported: fit a 'phaseless' or 'phase' model that has them")
    if model.proximity is not None and model.smooth == "query":
        raise ValueError("smooth='query' cannot be exported: fit with smooth='weights'")
    if model.design_.weight_bytes > MOST_TABLE_BYTES:
        raise ValueError(f"{model.design_.weight_bytes:,} bytes of weights are past the 2^28 that C source can take")


def key_constants(model: VectorPerceptron) -> Constants:
    """The way from a key to its row and label. The user's own keys are sorted, each with its first row."""
    own, rows = Constants(), np.arange(model.n_patterns_)
    if model.keys_ is not None:
        keys, rows = np.unique(model.keys_, axis=0, return_index=True)
        own = Constants({"OWN_KEYS": True}, {"N_KEYS": len(keys)}, {}, {"keys": narrowed(keys)})
    return own | id_constants(rows, rows if model.labels_ is None else model.labels_[rows])
