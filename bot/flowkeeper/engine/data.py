"""The base of every record that is stored or sent, and a commit with its tree."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Data(BaseModel):
    # An alias is the key that stored runs and the runner protocol have.
    model_config = ConfigDict(
        frozen=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
        validate_by_name=True,
        serialize_by_alias=True,
    )

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        # Never changed once made, so copies of a run share it. Test reports can be large.
        return self


class Snapshot(Data):
    commit: str
    tree: str
