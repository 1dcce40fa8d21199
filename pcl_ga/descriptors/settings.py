"""What all blocks of a recipe share: their strictness, lengths and sampling."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

MIN_LENGTH, MAX_LENGTH = 0.001, 2.0  # metres

Length = Annotated[float, Field(ge=MIN_LENGTH, le=MAX_LENGTH)]
LengthOrZero = Annotated[float, Field(ge=0, le=MAX_LENGTH)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Sampling(Settings):
    """Which points a block looks at. A length of 0 turns that step off."""

    thinning: LengthOrZero = 0.0
    keypoint_spacing: LengthOrZero = 0.02
    max_keypoints: Annotated[int, Field(ge=0)] = 0
    normal_radius: Annotated[float, Field(ge=0, le=0.2)] = 0.01
    normals_from: Literal["cloud", "surface"] = "cloud"

    @field_validator("thinning", "keypoint_spacing", "normal_radius")
    @classmethod
    def _off_or_usable(cls, length: float) -> float:
        if 0 < length < MIN_LENGTH:
            raise ValueError(f"must be 0, or at least {MIN_LENGTH} metres")
        return length
