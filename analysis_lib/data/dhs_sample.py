"""The steps that every analysis of a DHS recode shares: the design, the subpopulation and the variables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, format_list
from .checks.findings import Finding, raise_errors
from .codebook import Codebook, codebook_of, with_codebook
from .columns import as_categories, as_list
from .design import SurveyDesign
from .dhs_design import choose_strata, derive_design
from .dhs_options import RecodeOptions
from .dhs_recode import find_identifier_columns, get_phase
from .dhs_stacking import check_single_survey, find_duplicate_records
from .dhs_variables import RecodeVariable, apply_file_labels, load_dhs_settings

_MAX_LISTED_VARIABLES = 40
_ANSWER_FINDINGS = {
    "unmapped": ("dhs-unmapped-answer", "'{label}' has no level for {answers}, so these are missing values."),
    "label": (
        "dhs-level-from-label",
        "In '{label}', the level of {answers} follows the file's label, and differs from that of DHS's standard code.",
    ),
    "nines": ("dhs-unlabelled-missing-code", "In '{label}', {answers} has no label, and is read as a missing answer."),
}


@dataclass(frozen=True)
class OpenedRecode:
    """One survey's recode with its design, before an outcome is derived."""

    recode: pd.DataFrame
    """The file's own columns."""
    table: pd.DataFrame
    """The same rows, with the `variables` parameter applied."""
    options: RecodeOptions
    design: pd.DataFrame
    strata: list[str]
    is_selected: pd.Series
    """The value of `where`: a nullable boolean."""
    is_duplicate: pd.Series
    """Marks the rows that `duplicates` drops."""
    findings: list[Finding]

    @property
    def where_exclusions(self) -> dict[str, pd.Series]:
        return {
            "outside the selected subpopulation": (~self.is_selected).fillna(False).astype(bool),
            "missing a value that defines the subpopulation": self.is_selected.isna(),
        }


@dataclass(frozen=True)
class Sample:
    """One survey, or a pool of surveys, prepared for analysis."""

    records: pd.DataFrame
    """Every row of the design, with `weight`, `cluster`, `stratum`, the variables, and the mask `studied`."""
    recode: pd.DataFrame
    candidates: list[str]
    """The variables that vary among the studied rows and can be modelled."""
    variables: Mapping[str, RecodeVariable]
    left_out: dict[str, int]
    remarks: list[str]
    findings: list[Finding]
    strata: list[str]
    answers: pd.DataFrame
    unusable: dict[str, str]

    @cached_property
    def studied_records(self) -> pd.DataFrame:
        return self.records[self.records["studied"]]

    @property
    def codebook(self) -> Codebook:
        return codebook_of(self.records)

    def check_dropped_covariates(self, names: Iterable[str]) -> list[Finding]:
        """Report each of `names` that is unusable or not recorded. A constant one needs no adjustment."""
        findings = []
        for name in names:
            if name in self.unusable or name not in self.records or self.studied_records[name].isna().all():
                message = f"'{self.codebook.label(name)}' was not available, so the models were not adjusted for it."
                findings.append(Finding("dhs-covariate-dropped", "warning", name, message, self.unusable.get(name, "")))
        return findings

    def exclude_candidates(self, reasons: Mapping[str, str]) -> Sample:
        """Return a copy in which the variables in `reasons` are not candidates."""
        candidates = [name for name in self.candidates if name not in reasons]
        return replace(self, candidates=candidates, unusable=self.unusable | dict(reasons))


def open_recode(
    recode: pd.DataFrame,
    options: RecodeOptions,
    strata: Iterable[str] | None = None,
    is_single_survey: bool = False,
    strata_rules: Iterable[Mapping[str, Any]] = (),
) -> OpenedRecode:
    """Derive the design and apply `options`. `strata_rules` take precedence over those of `dhs_variables.yml`."""
    if recode.empty:
        raise InputError("The file has no rows.")
    if not recode.index.is_unique:
        recode = recode.reset_index(drop=True)
    findings = [] if is_single_survey else check_single_survey(recode)
    is_duplicate = pd.Series(False if options.duplicates == "keep" else find_duplicate_records(recode), recode.index)
    if options.duplicates == "drop" and not find_identifier_columns(recode):
        raise InputError(
            "`duplicates` cannot be 'drop' for this file: it lacks DHS's identifiers (such as caseid and bidx), so "
            "duplicates cannot be distinguished from twins."
        )
    if options.duplicates is None and is_duplicate.any():
        message = (
            f"{is_duplicate.sum():,} of this file's {len(recode):,} rows repeat an earlier row, identifiers included. "
            "Set `duplicates` to 'drop' or 'keep'."
        )
        findings.append(Finding("dhs-duplicate-records", "error", "", message))
    raise_errors(findings)
    strata_columns = choose_strata(recode, as_list(strata), [*strata_rules, *load_dhs_settings()["strata"]], findings)
    table = options.apply(recode)
    is_selected = options.select_rows(table)
    if not is_selected.any():
        raise InputError("No row of this file satisfies `where`.")
    design = derive_design(recode, strata_columns, findings)
    return OpenedRecode(recode, table, options, design, strata_columns, is_selected, is_duplicate, findings)


def build_sample(
    opened: OpenedRecode,
    outcomes: pd.DataFrame,
    variables: Mapping[str, RecodeVariable],
    invalid: Mapping[str, pd.Series],
    ineligible: Mapping[str, pd.Series],
) -> Sample:
    """Join the design, `outcomes` and `variables`, and count the exclusions.

    `invalid` and `ineligible` map a reason to a mask. Invalid rows are removed; ineligible ones stay in the design.
    """
    records = outcomes.join(opened.design)
    if reserved := [name for name in variables if name in [*records, "studied", "survey"]]:
        raise InputError(f"The variable name {format_list(reserved)} is reserved. Choose another name.")
    lacks_design = ~(records["weight"] > 0) | records["cluster"].isna()
    invalid = {"duplicate record": opened.is_duplicate, **invalid, "no sampling weight or cluster": lacks_design}
    is_studied = pd.Series(True, records.index)
    left_out = {}
    for reason, mask in {**invalid, **ineligible}.items():
        if count := int((is_studied & mask).sum()):
            left_out[reason] = count
            is_studied &= ~mask

    present = {name: each for name, each in variables.items() if set(each.sources) <= set(opened.recode.columns)}
    derived = pd.DataFrame({name: _derive_variable(each, opened) for name, each in present.items()}, records.index)
    codebook = _build_codebook(variables, opened.table)
    studied = derived[is_studied]
    level_counts = studied.nunique()
    varying = {name: each for name, each in present.items() if level_counts[name] > 1}
    answers = _tabulate_answers(varying, opened.recode, studied)
    unusable = {name: reason for name, each in varying.items() if (reason := _check_phase(each, opened.recode))}
    is_valid = ~pd.concat(invalid, axis=1).any(axis=1)
    records = pd.concat([records.assign(studied=is_studied), derived], axis=1)[is_valid]
    remarks = [
        *codebook_of(opened.recode).notes,
        *_describe_single_cluster_strata(records),
        *_describe_unused_variables(variables, level_counts, codebook),
        *_describe_changed_values(varying, opened, studied, codebook),
    ]
    raise_errors(opened.options.check_special_codes(opened.table, is_studied))
    findings = opened.findings + _check_answers(answers[~answers["variable"].isin(list(unusable))], codebook)
    findings += [
        Finding("dhs-phase-unknown", "warning", name, f"'{codebook.label(name)}' was not used.", reason)
        for name, reason in unusable.items()
    ]
    return Sample(
        records=with_codebook(records, codebook),
        recode=opened.recode,
        candidates=[name for name in varying if name not in unusable],
        variables=variables,
        left_out=left_out,
        remarks=remarks,
        findings=findings,
        strata=opened.strata,
        answers=answers,
        unusable=unusable,
    )


def build_subpopulation_design(records: pd.DataFrame) -> SurveyDesign:
    """Return the design of all `records`, restricted to the studied ones."""
    return SurveyDesign.from_clusters(records["cluster"], records["stratum"]).select_rows(records["studied"].to_numpy())


def _derive_variable(variable: RecodeVariable, opened: OpenedRecode) -> pd.Series:
    if not variable.entry:
        return variable.derive(opened.recode)
    if variable.uses_file_labels:
        return apply_file_labels(opened.table, variable.entry)
    return as_categories(opened.table[[variable.entry]])[variable.entry]


def _build_codebook(variables: Mapping[str, RecodeVariable], table: pd.DataFrame) -> Codebook:
    """The user's entry takes precedence over the listed variable, and that over the file."""
    source = codebook_of(table)
    codebook = Codebook(labels={"survey": "Survey", "cluster": "Primary sampling unit", "mother": "Mother"})
    for name, variable in variables.items():
        key = variable.entry or variable.column
        entry_label = source.labels.get(key) if variable.entry else None
        codebook.labels[name] = entry_label or variable.label or source.label(key)
        if reference := source.references.get(variable.entry, variable.reference):
            codebook.references[name] = reference
        if key in source.units:
            codebook.units[name] = source.units[key]
        if key in source.steps:
            codebook.steps[name] = source.steps[key]
    return codebook


def _tabulate_answers(
    variables: Mapping[str, RecodeVariable], recode: pd.DataFrame, studied: pd.DataFrame
) -> pd.DataFrame:
    rows = [
        (name, *row)
        for name, variable in variables.items()
        for row in variable.tabulate_answers(recode, studied[name]).itertuples(index=False)
    ]
    return pd.DataFrame(rows, columns=["variable", "level", "answer", "count", "basis"])


def _check_phase(variable: RecodeVariable, recode: pd.DataFrame) -> str:
    if variable.phase_8 and get_phase(recode) is None and variable.column not in codebook_of(recode).values:
        return "Its codes changed in phase 8, and this file has neither their labels nor its phase. Add v000 to it."
    return ""


def _check_answers(answers: pd.DataFrame, codebook: Codebook) -> list[Finding]:
    findings = []
    for (name, basis), rows in answers[answers["basis"] != "code"].groupby(["variable", "basis"], sort=False):
        code, template = _ANSWER_FINDINGS[basis]
        message = template.format(label=codebook.label(name), answers=format_list(rows["answer"]))
        findings.append(Finding(code, "warning", name, message))
    return findings


def _describe_single_cluster_strata(records: pd.DataFrame) -> list[str]:
    cluster_counts = records.groupby("stratum")["cluster"].nunique()
    count = (cluster_counts[records["stratum"][records["studied"]].unique()] == 1).sum()
    return [f"Strata with only one cluster, which is centred on the overall mean: {count}."] if count else []


def _describe_unused_variables(names: Iterable[str], level_counts: pd.Series, codebook: Codebook) -> list[str]:
    remarks = []
    for level_count, state in enumerate(["Not recorded", "Constant"]):
        if labels := [codebook.label(name) for name in names if level_counts.get(name, 0) == level_count]:
            remarks.append(f"{state} in this sample, so not used: {format_list(labels, _MAX_LISTED_VARIABLES)}.")
    return remarks


def _describe_changed_values(
    variables: Mapping[str, RecodeVariable], opened: OpenedRecode, studied: pd.DataFrame, codebook: Codebook
) -> list[str]:
    is_studied = opened.recode.index.isin(studied.index)
    remarks = [
        f"Values of '{name}' in the file that are {change}: {count:,}."
        for name, changes in codebook_of(opened.table).tidied.items()
        for change, count in changes.items()
    ]
    counts = []
    for name, variable in variables.items():
        is_recorded = np.all([pd.notna(opened.recode[column].array)[is_studied] for column in variable.sources], axis=0)
        if not variable.inputs and (count := (is_recorded & studied[name].isna().to_numpy()).sum()):
            counts.append(f"{codebook.label(name)}, {count:,}")
    if counts:
        remarks.append(f"Special or out-of-range codes that were set to missing: {'; '.join(counts)}.")
    return remarks
