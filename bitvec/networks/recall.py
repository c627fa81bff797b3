"""What a recurrent network settles to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

MOST_SWEEPS = 10**6


@dataclass(frozen=True, eq=False)
class Recall:
    """One entry a cue. NumPy reads the whole as its `states`."""

    states: NDArray[Any]
    energy: NDArray[np.float64]
    sweeps: NDArray[np.int64]
    """Passes over the neurons, with the last one, which found that nothing changes."""
    converged: NDArray[np.bool_]
    oscillating: NDArray[np.bool_]
    """Whether it ended in a cycle of two states, which only synchronous updates do."""
    trajectory: NDArray[Any] | None = None
    """If asked for, [sweep, cue, neuron], from the cue on. A cue that has stopped repeats its last state."""

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.states, dtype, copy=copy)
