"""The explanatory variables of a DHS recode: those in `data/dhs_variables.yml`, and the user's additions."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ConfigDict, TypeAdapter, ValidationError

from ..errors import InputError, format_list, format_suggestion
from .checks.codes import find_missing_codes
from .codebook import Codebook, codebook_of, with_codebook
from .columns import as_categories, as_list, format_value
from .dhs_recode import compute_child_age, get_phase, get_survey_code, normalize_name, read_codes
from .dtypes import is_categorical
from .source import own_settings

Range = tuple[float, float]
ExtraVariables = Iterable[str] | Mapping[str, Mapping[str, Any] | None] | None
Levels = dict[str, Range | list[Range]]

COMPUTED_COLUMNS = {
    "age_at_birth": ("b3", "v011"),
    "age_in_months": ("b3", "v008"),
    "interval": ("b11", "bord", "b0"),
    "order": ("bord", "b0"),
}
MISSING_LEVEL = "(missing)"
_NON_RESPONSE = re.compile(r"missing|don.?t know|inconsistent|refused|flagged.*|not present|not (a )?de ?jure.*", re.I)
_DHS_MISSING_CODES = {9, 99, 999}
_MIN_NON_RESPONSE_CODE = 97
_MIN_SPECIAL_CODE = 90
_MIN_FLAG_CODE = 990
_ALWAYS_CATEGORICAL = {"v024", "hv024", "v130", "v131"}
_CODING_FIELDS = {"levels", "range", "reference", "countries", "words", "phase_8", "not_applicable"}
_INTERNAL_FIELDS = {"entry", "inputs"}


@dataclass(frozen=True)
class RecodeVariable:
    """One entry of `data/dhs_variables.yml`, which documents the fields."""

    __pydantic_config__ = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    column: str
    label: str = ""
    levels: Levels | None = None
    reference: str | None = None
    range: Range | None = None
    offered: bool = True
    countries: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    words: dict[str, str] = field(default_factory=dict)
    phase_8: Levels | None = None
    not_applicable: str | None = None
    entry: str = ""
    """The entry of the `variables` parameter that supplies the values, if any."""
    inputs: tuple[str, ...] = ()
    """The file's columns from which that entry computes them."""

    @property
    def sources(self) -> tuple[str, ...]:
        return self.inputs or COMPUTED_COLUMNS.get(self.column, (self.column,))

    @property
    def uses_file_labels(self) -> bool:
        return self.levels is None and self.range is None and not self.inputs

    def derive(self, recode: pd.DataFrame) -> pd.Series:
        """Compute this variable for each row of one survey's recode."""
        if self.levels is None and self.range is None:
            return apply_file_labels(recode, self.column)
        values = _compute_values(recode, self.column)
        if self.levels is None:
            return pd.Series(np.where(_is_within(values, self.range), values, np.nan), recode.index)
        codes, inverse = np.unique(values, return_inverse=True)
        categories = [*self.levels, *as_list(self.not_applicable)]
        return pd.Series(pd.Categorical(self._assign_levels(codes, recode), categories)[inverse], recode.index)

    def tabulate_answers(self, recode: pd.DataFrame, derived: pd.Series) -> pd.DataFrame:
        """Return the `level` of each `answer` in the rows of `derived`, its `count`, and the `basis` for it.

        `basis` is "label" where the file's label overrode the standard code, "unmapped" for a real answer that no
        level covers, and "nines" for an unlabelled code that was read as missing.
        """
        rows = []
        if self.column in recode and not self.inputs:
            labels = codebook_of(recode).values.get(self.column, {})
            codes = recode[self.column].loc[derived.index]
            # Where codes differ between surveys, unlabelled codes are listed too.
            is_listed = codes.notna() if self.words else codes.isin(list(labels))
            if self.uses_file_labels and not self.entry:
                is_listed |= codes.isin(_DHS_MISSING_CODES)
            distinct, first_rows, counts = np.unique(codes[is_listed].to_numpy(), return_index=True, return_counts=True)
            overridden = self._find_overridden_codes(distinct, recode)
            levels = derived.array[is_listed.to_numpy()][first_rows]
            for code, level, count in zip(distinct, levels, counts, strict=True):
                if pd.isna(level) or self.levels:
                    answer = labels.get(code, f"code {format_value(code)}")
                    basis = "label" if code in overridden else self._classify_answer(code, labels.get(code), level)
                    rows.append((MISSING_LEVEL if pd.isna(level) else level, answer, count, basis))
        return pd.DataFrame(rows, columns=["level", "answer", "count", "basis"])

    def _find_overridden_codes(self, codes: np.ndarray, recode: pd.DataFrame) -> list[float]:
        if not self.words:
            return []
        by_label = self._assign_levels(codes, recode)
        by_code = replace(self, words={})._assign_levels(codes, recode)
        return [code for code, first, second in zip(codes, by_label, by_code, strict=True) if first != second]

    def _classify_answer(self, code: float, label: str | None, level: Any) -> str:
        if pd.notna(level):
            return "code"
        if label is None and self.uses_file_labels:
            return "nines"
        is_non_response = code >= _MIN_NON_RESPONSE_CODE if label is None else _NON_RESPONSE.fullmatch(label)
        return "code" if is_non_response or self.levels is None else "unmapped"

    def _assign_levels(self, codes: np.ndarray, recode: pd.DataFrame) -> list[str | None]:
        """Use DHS's list of country exceptions, else the file's label, else the phase's standard codes."""
        labels = codebook_of(recode).values.get(self.column, {})
        survey_code = get_survey_code(recode)
        standard = self.phase_8 if self.phase_8 and (get_phase(recode) or 0) >= 8 else self.levels or {}
        is_in_level = {level: _is_within(codes, ranges) for level, ranges in standard.items()}
        assigned = []
        for index, code in enumerate(codes):
            label = labels.get(code, "")
            levels = [level for level, surveys in self.countries.items() if code in surveys.get(survey_code, [])]
            levels += [level for level, pattern in self.words.items() if re.search(pattern, label, re.IGNORECASE)]
            levels += [level for level in standard if is_in_level[level][index]]
            assigned.append(self.not_applicable if np.isnan(code) else next(iter(levels), None))
        return assigned


@cache
def load_dhs_settings() -> dict[str, Any]:
    return own_settings("dhs_variables")


@cache
def load_listed_variables() -> dict[str, RecodeVariable]:
    return {name: parse_recode_variable(name, entry) for name, entry in load_dhs_settings()["variables"].items()}


def choose_variables(extra: ExtraVariables = None, exclude: Iterable[str] | None = None) -> dict[str, RecodeVariable]:
    """Select the variables to derive from a children's or births recode.

    Parameters
    ----------
    extra : list of str, or dict of str to dict, optional
        Further columns or listed variables, or name -> entry in the format of `data/dhs_variables.yml`. An entry
        without `column` changes only the given fields of the listed variable of that name.
    exclude : list of str, optional
        Listed variables to omit, by name or by column.

    Returns
    -------
    dict of str to RecodeVariable
        The variables of `data/dhs_variables.yml` with these changes, for `prepare_survey` and `read_surveys`.
    """
    listed = load_listed_variables()
    chosen = {name: variable for name, variable in listed.items() if variable.offered}
    for name, entry in (extra if isinstance(extra, Mapping) else dict.fromkeys(as_list(extra))).items():
        if not isinstance(name, str) or not isinstance(entry, Mapping | None):
            raise InputError("`extra_variables` must list names, or map each name to an entry such as {column: v151}.")
        if entry and "column" in entry:
            chosen[name] = parse_recode_variable(name, entry)
        elif listed_name := find_variable_name(name, listed):
            listed_entry = load_dhs_settings()["variables"][listed_name]
            chosen[listed_name] = parse_recode_variable(listed_name, merge_entries(listed_entry, entry or {}))
        else:
            chosen[normalize_name(name)] = parse_recode_variable(name, {"column": name, **(entry or {})})
    for name in as_list(exclude):
        if not find_variable_name(name, listed | chosen):
            raise InputError(
                f"`exclude` names '{name}', which is not a listed variable. {format_suggestion(name, chosen)}"
            )
        chosen.pop(find_variable_name(name, chosen), None)
    return chosen


def merge_entries(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Override fields of `base`. New `levels` or a new `range` replace its whole coding."""
    is_recoded = "levels" in changes or "range" in changes
    return {key: value for key, value in base.items() if not (is_recoded and key in _CODING_FIELDS)} | dict(changes)


def find_variable_name(name: str, variables: Mapping[str, RecodeVariable]) -> str:
    """Return the variable that has this name or is derived from this column, or "" if there is none."""
    by_column = {each.sources[0]: key for key, each in variables.items() if each.sources[0] != "b3" and not each.inputs}
    return (by_column | {key.lower(): key for key in variables}).get(str(name).lower(), "")


def parse_recode_variable(name: str, entry: Mapping[str, Any]) -> RecodeVariable:
    prefix = f"In `extra_variables`, the entry for '{name}'"
    if internal := sorted(_INTERNAL_FIELDS & set(entry)):
        raise InputError(f"{prefix} has the unknown field {format_list(internal)}.")
    try:
        variable = TypeAdapter(RecodeVariable).validate_python(entry)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{prefix} is invalid at '{first['loc'][0] if first['loc'] else name}': {first['msg']}. "
            "Write it like {column: v151, levels: {man: [1, 1], woman: [2, 2]}}."
        ) from None
    if variable.levels and variable.reference not in (None, *variable.levels):
        raise InputError(f"{prefix} needs a `reference` from its levels, {format_list(variable.levels)}.")
    if unknown := {*variable.countries, *variable.words, *(variable.phase_8 or {})} - set(variable.levels or {}):
        raise InputError(f"{prefix} uses {format_list(sorted(unknown))}. Add each to its `levels`.")
    for levels in (variable.levels, variable.phase_8, variable.range and {"range": variable.range}):
        _validate_ranges(prefix, levels or {})
    return replace(variable, column=normalize_name(variable.column))


def apply_file_labels(recode: pd.DataFrame, name: str) -> pd.Series:
    """Return a column as categories under the file's labels, or as numbers if few of its values have a label."""
    column = recode[name]
    labels = codebook_of(recode).values.get(name, {})
    non_response = [code for code, label in labels.items() if _NON_RESPONSE.fullmatch(label)]
    # In Stata files, DHS's code for a missing answer is the only one without a label.
    unlabelled = set(column.dropna().unique()) - set(labels)
    if labels and len(unlabelled) == 1:
        non_response += list(unlabelled & _DHS_MISSING_CODES)
    answered = with_codebook(column.mask(column.isin(non_response)).to_frame(), Codebook(values={name: labels}))
    typed = as_categories(answered, [name] if name in _ALWAYS_CATEGORICAL else None)
    if not is_categorical(typed[name]):
        special = [f"{code:g}" for code in labels if code >= _MIN_SPECIAL_CODE and (typed[name] == code).any()]
        if special := special or find_missing_codes(typed).get(name, []):
            raise InputError(
                f"'{name}' is a measurement with special codes, {format_list(special)}. State its valid values: "
                f"set `variables` to {{{name}: {{range: [lowest, highest]}}}}."
            )
    return typed[name]


def find_special_codes(recode: pd.DataFrame, name: str) -> dict[float, str]:
    """Return the labelled codes of a measurement that are not amounts, such as 98 for "don't know"."""
    labels = codebook_of(recode).values.get(name, {})
    if not labels or is_categorical(recode[name]):
        return {}
    if recode[name].dropna().drop_duplicates().isin(list(labels)).mean() > 0.5:
        return {}
    return {code: text for code, text in labels.items() if _NON_RESPONSE.fullmatch(text) or code >= _MIN_FLAG_CODE}


def _validate_ranges(prefix: str, levels: Mapping[str, Range | list[Range]]) -> None:
    ranges = {level: np.reshape(each, (-1, 2)) for level, each in levels.items()}
    if reversed_levels := [level for level, each in ranges.items() if (each[:, 0] > each[:, 1]).any()]:
        raise InputError(f"{prefix} must give {format_list(reversed_levels)} as [lowest, highest].")
    for first, second in combinations(ranges, 2):
        for (first_low, first_high), (second_low, second_high) in product(ranges[first], ranges[second]):
            if (shared := max(first_low, second_low)) <= min(first_high, second_high):
                raise InputError(
                    f"{prefix} has levels that overlap: {shared:g} is in both '{first}' and '{second}'. A range "
                    "includes both of its ends, so write [10, 19] and [20, 29], or use `cuts` in `variables`."
                )


def _compute_values(recode: pd.DataFrame, column: str) -> np.ndarray:
    if column == "age_at_birth":
        return (read_codes(recode["b3"]) - read_codes(recode["v011"])) // 12
    if column == "age_in_months":
        return compute_child_age(recode)
    if column == "order":
        # DHS gives twins the birth order of the first twin.
        earlier_twins = np.fmax(read_codes(recode["b0"]) - 1, 0)
        return np.maximum(read_codes(recode["bord"]) - earlier_twins, 1)
    if column == "interval":
        return np.where(_compute_values(recode, "order") == 1, 0, read_codes(recode["b11"]))
    return read_codes(recode[column])


def _is_within(values: np.ndarray, ranges: Any) -> np.ndarray:
    return np.any([(values >= low) & (values <= high) for low, high in np.reshape(ranges, (-1, 2))], axis=0)
