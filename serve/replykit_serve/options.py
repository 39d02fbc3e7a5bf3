"""How the service scales. `replykit serve` takes these as options, and a Serve config as the application's `args`."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from replykit.errors import ReplykitError
from replykit.validation import explain

APPLICATION = "replykit"


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    workspace: str | None = None
    min_replicas: int = Field(default=1, ge=1)
    max_replicas: int | None = Field(default=None, ge=1)
    scale_up_after: float = Field(default=10, ge=0)
    scale_down_after: float = Field(default=300, ge=0)
    max_queued: int = Field(default=32, ge=1)
    threads: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.max_replicas is not None and self.max_replicas < self.min_replicas:
            raise ValueError("`max_replicas` is less than `min_replicas`")
        return self

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Options:
        try:
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            raise ReplykitError(f"Bad option: {explain(error)}.") from None
