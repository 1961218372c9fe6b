"""The format, recode type and phase of a DHS file."""

import re
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from .codebook import codebook_of, with_codebook


@dataclass(frozen=True)
class RecodeType:
    description: str
    markers: tuple[str, ...]
    """Any one of these columns identifies the type, unless an earlier type matches."""


RECODE_TYPES = {
    "births": RecodeType("children's or births recode (KR or BR)", ("b3", "b5", "bidx")),
    "members": RecodeType("household members' recode (PR)", ("hvidx", "hv103", "hc1")),
    "men": RecodeType("men's or couples' recode (MR or CR)", ("mv001",)),
    "women": RecodeType("women's recode (IR)", ("b3_01", "v001", "v005")),
    "households": RecodeType("household recode (HR)", ("hv001",)),
}
MARKER_COLUMNS = frozenset(marker for recode_type in RECODE_TYPES.values() for marker in recode_type.markers)
_DESIGN_PREFIXES = {"members": "h", "households": "h", "men": "m"}


def normalize_name(name: str) -> str:
    """Return Stata's spelling of a column name: `b3_01` for SPSS's `B3$01`."""
    return re.sub(r"[$.]", "_", name.lower())


def normalize_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Normalize the column names. SPSS's declared missing codes are kept as data: in DHS some are real answers."""
    codebook = codebook_of(table)
    labels = {normalize_name(name): label for name, label in codebook.labels.items()}
    values = {normalize_name(name): value_labels for name, value_labels in codebook.values.items()}
    return with_codebook(
        table.rename(columns=normalize_name, copy=False),
        replace(codebook, labels=labels, values=values, missing={}, doubts={}, tidied={}),
    )


def read_codes(column: pd.Series) -> np.ndarray:
    """Return a column's numeric codes as floats."""
    if column.isna().all():
        return np.full(len(column), np.nan)
    if not pd.api.types.is_numeric_dtype(column):
        raise InputError(
            f"'{column.name}' holds text where a DHS recode has numeric codes. "
            "Use the Stata or SPSS file as DHS sent it, or export codes instead of their labels."
        )
    return column.to_numpy(dtype=float)


def reject_flat_file(data: str | Path | None) -> None:
    """Reject DHS's flat ASCII format, which would parse as a text table of one column."""
    path = Path(data or "")
    names = [path.name]
    if path.is_file() and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    suffixes = {Path(name).suffix.lower() for name in names}
    has_dictionary = ".dat" in suffixes and suffixes & {".dcf", ".dct", ".sps", ".sas", ".map"}
    if has_dictionary or any(re.fullmatch(r"\w{6}fl\.dat", Path(name).name.lower()) for name in names):
        raise InputError(
            f"'{path.name}' is DHS's flat ASCII format, whose columns have no names or separators. "
            "Download the Stata (DT) or SPSS (SV) zip of the same recode, and give that as `data`."
        )


def get_recode_type(recode: pd.DataFrame) -> str | None:
    """Return the key in `RECODE_TYPES`, or None if the table is not a DHS recode."""
    matching = (name for name, each in RECODE_TYPES.items() if any(marker in recode for marker in each.markers))
    return next(matching, None)


def describe_recode(recode: pd.DataFrame) -> str:
    recode_type = get_recode_type(recode)
    return f"This is a DHS {RECODE_TYPES[recode_type].description}." if recode_type else "This is no DHS recode."


def resolve_design_column(recode: pd.DataFrame, name: str) -> str:
    """Translate a design column of the women's questionnaire, such as `v005`, to this recode's: `hv005` in a PR."""
    prefixed = _DESIGN_PREFIXES.get(get_recode_type(recode) or "", "") + name
    return prefixed if re.fullmatch(r"v0\d\d", name) else name


def get_design_column(recode: pd.DataFrame, name: str) -> pd.Series | None:
    return recode.get(resolve_design_column(recode, name))


def get_survey_code(recode: pd.DataFrame) -> str:
    """Return one survey's country and phase (`v000`), such as KE7, or "" if the file lacks it."""
    column = get_design_column(recode, "v000")
    if column is None:
        return ""
    # It is called for every variable, so it stops at the first observed value.
    return str(next(filter(pd.notna, column.array), "")).strip().upper()


def get_phase(recode: pd.DataFrame) -> int | None:
    digit = get_survey_code(recode)[2:3]
    return int(digit) if digit.isdigit() else None


def get_first_year(recode: pd.DataFrame) -> int | None:
    """Return the year in which fieldwork began, in the survey's own calendar."""
    months = get_design_column(recode, "v008")
    if months is None or months.isna().all():
        return None
    return int(1900 + (np.nanmin(read_codes(months)) - 1) // 12)


def compute_child_age(recode: pd.DataFrame) -> np.ndarray:
    """Return the completed months since each birth: `b19` where it is recorded, else `v008 - b3`."""
    age = read_codes(recode["v008"]) - read_codes(recode["b3"])
    return np.where(recode["b19"].isna(), age, read_codes(recode["b19"])) if "b19" in recode else age


def find_mother_columns(recode: pd.DataFrame) -> list[str]:
    """Return the columns that identify a woman, or [] if the file lacks them."""
    return _find_complete_columns(recode, [["caseid"], ["v001", "v002", "v003"]])


def find_identifier_columns(recode: pd.DataFrame) -> list[str]:
    """Return the columns that identify a row, or [] if the file lacks them."""
    options = {
        "births": [["caseid", "bidx"], ["v001", "v002", "v003", "bidx"]],
        "women": [["caseid"], ["v001", "v002", "v003"]],
        "members": [["hhid", "hvidx"], ["hv001", "hv002", "hvidx"]],
    }
    return _find_complete_columns(recode, options.get(get_recode_type(recode) or "", []))


def _find_complete_columns(recode: pd.DataFrame, options: list[list[str]]) -> list[str]:
    complete = (names for names in options if all(name in recode and recode[name].notna().all() for name in names))
    return next(complete, [])
