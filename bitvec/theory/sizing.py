"""The smallest perceptron or committee that meets an error rate."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from bitvec.engine.checks import whole_number
from bitvec.theory.design import MOST_STATES, Design
from bitvec.theory.predictor import LOWEST_ERROR_RATE, fraction, largest_passing, predicted_error


class UnreachableError(ValueError):
    """Patterns this short and this damaged are confused even when each has an output state of its own."""


def key_length(n_patterns: int, n_output_states: int) -> int:
    """The fewest outputs that give every pattern a key of its own."""
    return 1 + largest_passing(lambda length: n_output_states**length < n_patterns)


def one_state_each(design: Design, n_patterns: int) -> Design:
    """With an axis for each pattern, a perceptron is an exact nearest-neighbour search: none does better."""
    share = -(-n_patterns // design.n_members)
    whole_number("the patterns that a perceptron is sized for", share, 1, MOST_STATES >> design.phase)
    return replace(design, n_output_states=max(2, share << design.phase))


def smallest_design(
    like: Design, n_patterns: int, error: Callable[[Design], float], error_rate: float, n_outputs: int | None
) -> Design:
    """`like` with the fewest output columns whose `error` is within the rate. `n_outputs` fixes that size."""
    fraction("error_rate", error_rate, LOWEST_ERROR_RATE, 0.25)
    share = -(-whole_number("n_patterns", n_patterns, 1) // like.n_members)
    best = one_state_each(replace(like, n_outputs=n_outputs or 1), n_patterns)
    if (floor := error(best)) > error_rate:
        raise UnreachableError(
            f"no size reaches an error rate of {error_rate:g} for {n_patterns:,} patterns of {like.n_inputs:,} "
            f"inputs at this distortion: the least is {floor:.2g}"
        )

    def sized(length: int, axes: int) -> Design:
        return replace(like, n_outputs=length, n_output_states=max(2, axes << like.phase))

    def fewest_axes(length: int, enough: int) -> int:
        """Searched from above, because the laws of overloaded channels are wide and slow to compute."""
        too_few = largest_passing(lambda axes: (axes << like.phase) ** length < share)
        while enough - too_few > 1:
            axes = (enough + too_few) // 2
            if error(sized(length, axes)) <= error_rate:
                enough = axes
            else:
                too_few = axes
        return enough

    if n_outputs is not None:
        return sized(n_outputs, fewest_axes(n_outputs, share))
    length = 1
    while length <= best.n_outputs + 1:
        # Only a design with fewer columns than the best so far is of interest.
        axes = fewest_axes(length, too_many := -(-best.n_columns // length))
        if axes < too_many and sized(length, axes).n_columns < best.n_columns:
            best = sized(length, axes)
        length += 1
    return best


@lru_cache(maxsize=256)
def size_perceptron(
    n_patterns: int,
    n_inputs: int,
    n_states: int,
    *,
    distortion: float = 0.3,
    error_rate: float = 0.01,
    kind: str = "phaseless",
    binarized: bool | None = None,
    n_outputs: int | None = None,
    n_members: int = 1,
) -> Design:
    """The smallest perceptron, or committee of `n_members`, by the strict predictor with balanced keys."""
    return smallest_design(
        Design(n_inputs, n_states, 1, 2, kind, binarized, n_members),
        n_patterns,
        lambda design: predicted_error(design, n_patterns, distortion=distortion),
        error_rate,
        n_outputs,
    )


def size_committee(n_patterns: int, member: Design, *, distortion: float = 0.3, error_rate: float = 0.01) -> Design:
    """The committee with the fewest members of a given design."""
    fraction("error_rate", error_rate, LOWEST_ERROR_RATE, 0.25)
    n_keys = member.n_output_states ** min(member.n_outputs, 64)

    def committee(share: int) -> Design:
        return replace(member, n_members=-(-n_patterns // share))

    # Members that hold less than a pattern a channel gain nothing from being more.
    least = min(member.output_axes, whole_number("n_patterns", n_patterns, 1)) - 1
    extra = largest_passing(
        lambda extra: predicted_error(committee(least + extra), n_patterns, distortion=distortion) <= error_rate,
        min(n_keys, n_patterns) - least,
    )
    if not extra:
        raise UnreachableError(f"no committee of such members reaches an error rate of {error_rate:g}")
    return committee(least + extra)
