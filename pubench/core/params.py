"""The base of everything that users configure: methods, datasets and task settings."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from pubench.core.errors import UsageError, unknown


class Configurable(BaseModel):
    """An immutable value whose typed fields are its parameters."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def configure(cls, owner: str, params: Mapping[str, Any]) -> Self:
        """Build from what a user typed. An error names the parameter and its `owner`."""
        for name in params:
            if name not in cls.model_fields:
                raise unknown(f"{owner} parameter", name, cls.model_fields)
        try:
            return cls(**params)
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            if not first["loc"]:
                raise UsageError(f"Invalid parameters for {owner}: {reason}.") from None
            name = str(first["loc"][0])
            given = f"={params[name]}" if name in params else ""
            raise UsageError(f"Invalid {name}{given} for {owner}: {reason}.") from None

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter, as JSON values."""
        return self.model_dump(mode="json")

    @property
    def changed_params(self) -> dict[str, Any]:
        """The parameters that differ from their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)
