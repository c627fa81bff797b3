"""What a model provides in order to be saved, loaded and pickled."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

State = dict[str, Any]
"""A tree of dicts with text keys and lists. Leaves are None, bool, int, float, str, numeric arrays and Models."""

AnyModel = TypeVar("AnyModel", bound="Model")


class Model(ABC):
    """A class that `bitvec` exports under its own name, which is how a file names it."""

    @abstractmethod
    def _state(self) -> State:
        """All that is needed to make this model again."""

    @classmethod
    @abstractmethod
    def _from_state(cls: type[AnyModel], state: State) -> AnyModel:
        """The model of a state whose arrays may be read-only maps of a file.

        The state is untrusted: check each dtype, shape and index that a kernel relies on, and raise ValueError.
        """

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._from_state, (self._state(),)
