"""The conventions of scikit-learn's estimators, without that library, and the saving of parameters."""

import inspect
from abc import abstractmethod
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitvec.encoding.columns import Columns, stored_columns
from bitvec.storage import Model, State

AnyEstimator = TypeVar("AnyEstimator", bound="Estimator")


class NotFittedError(ValueError, AttributeError):
    """The model has learnt nothing yet."""


@cache
def _defaults(cls: type) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}


class Estimator(Model):
    """Parameters are the constructor's arguments, kept as given. Those that shape the weights wait for a `fit`."""

    n_features_in_: int
    columns_: Columns = None

    @abstractmethod
    def _check_params(self) -> None:
        """Raise an error that names a bad parameter."""

    @abstractmethod
    def _learnt(self) -> State:
        """The state of a fitted model, beside its parameters."""

    @abstractmethod
    def _restore(self, learnt: State) -> None:
        """Check and take on what `_learnt` gave."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in _defaults(type(self))}
        for name, value in list(params.items()):
            if deep and isinstance(value, Estimator):
                params.update({f"{name}__{inner}": item for inner, item in value.get_params().items()})
        return params

    def set_params(self: AnyEstimator, **params: Any) -> AnyEstimator:
        names = _defaults(type(self))
        for key in params:
            if key.partition("__")[0] not in names:
                raise ValueError(f"{type(self).__name__} has no parameter {key!r}; it has {', '.join(names)}")
        for key in sorted(params):
            name, _, inner = key.partition("__")
            if inner:
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def _like(self: AnyEstimator, **changes: Any) -> AnyEstimator:
        """An unfitted model with these parameters changed."""
        return type(self)(**{**self.get_params(deep=False), **changes})

    def __repr__(self) -> str:
        shown = []
        for name, default in _defaults(type(self)).items():
            value = getattr(self, name)
            if np.ndim(value) == 0 and value == default:
                continue
            shown.append(f"{name}={f'<array {np.shape(value)}>' if np.ndim(value) else repr(value)}")
        return f"{type(self).__name__}({', '.join(shown)})"

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so by then it is loaded."""
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]) if hasattr(self, "transform") else None,
            input_tags=InputTags(allow_nan=True, categorical=True),
        )

    def _require_fitted(self) -> None:
        if "n_features_in_" not in self.__dict__:
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")

    def _state(self) -> State:
        params = {
            name: np.asarray(value) if np.ndim(value) else value for name, value in self.get_params(deep=False).items()
        }
        state = {"params": params, "learnt": self._learnt() if self.__sklearn_is_fitted__() else None}
        return state if self.columns_ is None else {**state, "columns": self.columns_}

    @classmethod
    def _from_state(cls: type[AnyEstimator], state: State) -> AnyEstimator:
        model = cls(**state["params"])
        if state["learnt"] is not None:
            model._restore(state["learnt"])
            model.columns_ = stored_columns(state.get("columns"), model.n_features_in_)
        return model

    def __copy__(self: AnyEstimator) -> AnyEstimator:
        """Learning changes arrays in place, so a copy shares none."""
        from copy import deepcopy

        return deepcopy(self)


def stored_array(name: str, array: Any, dtype: DTypeLike, shape: tuple[int, ...]) -> NDArray[Any]:
    """An array of a saved state, checked before a kernel relies on it."""
    if not isinstance(array, np.ndarray) or array.dtype != dtype or array.shape != shape:
        raise ValueError(f"its {name} should be {np.dtype(dtype)} of shape {shape}")
    return np.require(array, requirements=["C", "A"])
