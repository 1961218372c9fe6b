"""The schema of a fitted `RiskModel`'s state, apart from its estimator."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from ..errors import InputError, format_list


class Calibration(BaseModel):
    intercept: FiniteFloat
    slope: FiniteFloat


class FittedState(BaseModel):
    """The content of `RiskModel.to_dict`."""

    model_config = ConfigDict(serialize_by_alias=True)

    columns: dict[Any, Any] = Field(alias="schema")
    imputation: dict[str, Any]
    calibration: Calibration
    threshold: FiniteFloat
    horizon: FiniteFloat | None


def parse_fitted_state(content: Mapping[str, Any]) -> FittedState:
    try:
        return FittedState.model_validate(content)
    except ValidationError as error:
        keys = format_list(dict.fromkeys(str(problem["loc"][0]) for problem in error.errors() if problem["loc"]))
        raise InputError(f"`content` is not the result of `to_dict`. Missing or invalid keys: {keys}.") from None
