"""What all these estimators share: scikit-learn's contract, without the second that it takes to import, and saving."""

import os
from abc import ABC, abstractmethod
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
lazy from sklearn.exceptions import NotFittedError
lazy from sklearn.utils import Tags, TargetTags

from headway.data.errors import InputError, listing
from headway.models.structured.state import State, check_heading, read_state, require, write_state

_FORMAT = 1


class Estimator(ABC):
    """Subclasses are dataclasses, whose fields are their settings. What fitting finds has a name that ends in `_`."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @abstractmethod
    def _learnt(self) -> State: ...

    @abstractmethod
    def _restore(self, state: State) -> None: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        if unknown := settings.keys() - self.get_params().keys():
            raise InputError(f"{type(self).__name__} has no setting {listing(sorted(unknown))}.")
        vars(self).update(settings)
        return self

    def __repr__(self) -> str:
        changed = (field.name for field in fields(self) if getattr(self, field.name) != field.default)
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"

    def __sklearn_tags__(self) -> Any:
        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def _fitted(self, name: str) -> Any:
        if name not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} has not been fitted. Call fit first.")
        return vars(self)[name]

    def to_state(self) -> State:
        """Return the fitted model as JSON values and contiguous arrays. Settings that JSON cannot hold are left out."""
        settings = {
            name: item.item() if isinstance(item, np.generic) else item for name, item in self.get_params().items()
        }
        plain = {name: item for name, item in settings.items() if isinstance(item, str | int | float | None)}
        return {"model": type(self).__name__, "format": _FORMAT, "settings": plain, **self._learnt()}

    @classmethod
    def from_state(cls, state: State, **settings: Any) -> Self:
        """Bring a model back, or raise ValueError. `settings` replace those that were stored."""
        model = cls()
        check_heading(state, cls.__name__, _FORMAT, model.get_params())
        require(isinstance(state["settings"].get("n_jobs"), int | None), "n_jobs is not a whole number")
        model.set_params(**state["settings"] | settings)._restore(state)
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file."""
        write_state(self.to_state(), Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str], **settings: Any) -> Self:
        return cls.from_state(read_state(Path(path)), **settings)
