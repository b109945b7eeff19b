"""What every model shares: parameters, saving and loading."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

from raam.errors import InputError, ModelFileError, NotFittedError, RaamError
from raam.files import PathLike
from raam.registry import MODELS
from raam.storage import Tensors, checksum, read_model, write_model

_OF_ONE_RUN = ("device", "checkpoint")  # arguments that a saved model does not keep


class Model(ABC):
    """The base of all models.

    Constructor arguments are recorded as given, so `fit` may overwrite attributes such as `dim`
    with what it chose and scikit-learn can still clone the model.
    """

    name: ClassVar[str]
    """The model's name in files and commands."""
    _params: dict[str, Any]
    _fitted = False

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        model = super().__new__(cls)
        arguments = inspect.signature(cls.__init__).bind(model, *args, **kwargs)
        arguments.apply_defaults()
        model._params = dict(list(arguments.arguments.items())[1:])
        return model

    @abstractmethod
    def _state(self) -> tuple[dict[str, Any], Tensors]:
        """Return all that `fit` made, random tables included, as JSON values and arrays."""

    @abstractmethod
    def _restore(self, state: dict[str, Any], tensors: Tensors) -> None:
        """Invert `_state` on a freshly constructed model."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Return the facts that `raam info` prints, as JSON values."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return dict(self._params)

    def set_params(self, **params: Any) -> Self:
        """Change constructor arguments. The model must then be fitted again."""
        if unknown := params.keys() - self._params.keys():
            raise InputError(f"{type(self).__name__} has no parameter {min(unknown)!r}")
        if params:
            self.__dict__ = type(self)(**self._params | params).__dict__
        return self

    @property
    def fingerprint(self) -> str:
        """A hash of the fitted state; models with the same one give the same vectors."""
        self._require_fit()
        return checksum(*self._state())[:32]

    def save(self, path: PathLike) -> None:
        """Write the model as one safetensors file, which `raam.load` opens."""
        write_model(path, *take_apart(self))

    def _require_fit(self) -> None:
        if not self._fitted:
            raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit first")

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self).__init__).parameters
        shown = {key: repr(value) for key, value in self._params.items()}
        changed = [f"{k}={text}" for k, text in shown.items() if text != repr(defaults[k].default)]
        return f"{type(self).__name__}({', '.join(changed)})"


def take_apart(model: Model) -> tuple[dict[str, Any], Tensors]:
    """Return all that a file holds of a fitted model."""
    model._require_fit()
    state, tensors = model._state()
    params = {key: value for key, value in model._params.items() if key not in _OF_ONE_RUN}
    return {"model": model.name, "params": params, "state": state}, tensors


def put_together(content: dict[str, Any], tensors: Tensors) -> Any:
    """Invert `take_apart`."""
    model = MODELS[content["model"]].load_class()(**content["params"])
    model._restore(content["state"], tensors)
    model._fitted = True
    return model


def load(path: PathLike) -> Any:
    """Open a saved model of any class, on the CPU. Nothing in the file is executed."""
    content, tensors = read_model(path)
    if "checkpoint" in content:
        raise ModelFileError(f"{path}: is a training checkpoint; resume fit with it to get a model")
    try:
        if content["model"] not in MODELS:
            raise ModelFileError(
                f"{path}: holds an unknown model {content['model']!r}; upgrade raam"
            )
        return put_together(content, tensors)
    except ModelFileError:
        raise
    except (RaamError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise ModelFileError(f"{path}: the model's parts do not fit together") from error
