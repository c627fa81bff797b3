"""The kind and sizes of a perceptron, with its cost by Table 2."""

from dataclasses import dataclass

from bitvec.engine.checks import whole_number

KINDS = ("phase", "phaseless", "linear", "potts")
MOST_STATES = 2**30


def resolve_binarized(kind: str, binarized: bool | None) -> bool:
    """Whether weights are binarized: by default wherever Table 2 has that form."""
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(map(repr, KINDS))}, not {kind!r}")
    if binarized not in (None, True, False):
        raise TypeError(f"binarized must be True, False or None, not {binarized!r}")
    possible = kind in ("phase", "phaseless")
    if binarized and not possible:
        raise ValueError(f"kind {kind!r} has no binarized form; only 'phase' and 'phaseless' do")
    return possible if binarized is None else bool(binarized)


def state_count(name: str, count: int, kind: str) -> int:
    count = whole_number(name, count, 2, MOST_STATES)
    if kind == "phase" and count % 2:
        raise ValueError(f"{name} must be even for a phase neuron, which has two states an axis, not {count}")
    return count


@dataclass(frozen=True)
class Design:
    """A perceptron, or a committee of like ones. As in Table 2, Q and q count states, not axes."""

    n_inputs: int
    n_states: int
    n_outputs: int
    n_output_states: int
    kind: str = "phaseless"
    binarized: bool | None = None
    n_members: int = 1

    def __post_init__(self) -> None:
        checked = {
            "binarized": resolve_binarized(self.kind, self.binarized),
            "n_inputs": whole_number("n_inputs", self.n_inputs, 1, 2**30),
            "n_states": state_count("n_states", self.n_states, self.kind),
            "n_outputs": whole_number("n_outputs", self.n_outputs, 1, 2**30),
            "n_output_states": state_count("n_output_states", self.n_output_states, self.kind),
            "n_members": whole_number("n_members", self.n_members, 1),
        }
        self.__dict__.update(checked)

    @classmethod
    def network(cls, n_neurons: int, n_states: int, kind: str = "phaseless", binarized: bool | None = None) -> "Design":
        """A full network, which is a perceptron whose outputs are its inputs."""
        return cls(n_neurons, n_states, n_neurons, n_states, kind, binarized)

    @property
    def phase(self) -> bool:
        return self.kind == "phase"

    @property
    def centred(self) -> bool:
        """Whether decisions carry the linear term. Potts neurons decide exactly as those that do."""
        return self.kind in ("linear", "potts")

    @property
    def input_axes(self) -> int:
        return self.n_states >> self.phase

    @property
    def output_axes(self) -> int:
        return self.n_output_states >> self.phase

    @property
    def n_columns(self) -> int:
        return self.n_outputs * self.output_axes

    @property
    def weight_bytes(self) -> int:
        """RAM by Table 2 and (36), rounded up to a byte: R = 4nNQq, R/4, R/32 or R/64 for each member."""
        bits = 32 if not self.binarized else 2 if self.phase else 1
        return self.n_members * -(-self.n_inputs * self.input_axes * self.n_columns * bits // 8)

    @property
    def operations(self) -> int:
        """OP by Table 2 and (35): Op = nqN, Op/2 for phase, and 2Q Op for dense Potts vectors."""
        dense = 2 * self.n_states if self.kind == "potts" else 1
        return self.n_members * self.n_inputs * self.n_columns * dense
