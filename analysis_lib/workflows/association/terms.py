"""What the manuscript calls a study's outcome, measure, models and comparisons."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...data.dtypes import is_categorical
from ...evaluate.estimate import Estimate
from ...report.effects import ABBREVIATIONS
from ...report.formatting import capitalise_first, format_comparison, format_ratio
from ...report.terms import (
    describe_competing_event,
    describe_outcome,
    introduce_groups,
    introduce_level,
    join_labels,
    name_variable,
)
from ...survival.follow_up import format_period, get_time_unit
from .options import ADJUSTED, CRUDE
from .study import Study

# More adjustment variables than this are counted in a sentence, and named in the Methods and the footnotes.
MAX_LISTED_IN_TEXT = 5
_MAX_LISTED = 200


@dataclass(frozen=True)
class Terms:
    study: Study

    @property
    def outcome(self) -> str:
        return describe_outcome(self.study.cohort)

    @property
    def competing_event(self) -> str:
        return describe_competing_event(self.study.cohort)

    @property
    def exposure(self) -> str:
        return self.name_variable(str(self.study.exposure))

    @property
    def units(self) -> str:
        """The plural noun for a row."""
        return self.study.cohort.unit_name

    @property
    def risk(self) -> str:
        """What a probability of the outcome is called."""
        if self.study.cohort.time is not None:
            return "cumulative incidence"
        return "prevalence" if self.study.options.study_design == "cross-sectional" else "risk"

    @property
    def measure(self) -> str:
        return f"{self.risk} ratio" if self.study.measure == "risk-ratio" else self.study.measure.replace("-", " ")

    @property
    def qualified_measure(self) -> str:
        return self.measure if self.study.cohort.competing is None else f"cause-specific {self.measure}"

    @property
    def abbreviation(self) -> str:
        return ABBREVIATIONS[self.measure]

    @property
    def is_ratio(self) -> bool:
        return self.study.measure != "mean-difference"

    @property
    def time_unit(self) -> str:
        options = self.study.options
        cohort = self.study.cohort
        return get_time_unit(replace(cohort, time_name=options.person_time or cohort.time_name), options.time_unit)

    def describe_period(self, start: float) -> str:
        """Such as " by 5 years", or nothing if the outcome has no time."""
        horizon = self.study.horizon
        return "" if horizon is None else f" {format_period(start, horizon, self.time_unit)}"

    def get_label(self, name: str) -> str:
        return self.study.cohort.codebook.label(name)

    def name_variable(self, name: str) -> str:
        return name_variable(name, self.study.cohort.codebook)

    def introduce_level(self, name: str, level: str) -> str:
        """A group of the variable `name` as it follows an estimate."""
        cohort = self.study.cohort
        column = cohort.X[name]
        if not is_categorical(column) and column.nunique() > 2 and level.lstrip("-")[:1].isdigit():
            return f"at {level} {cohort.codebook.units.get(name, '')}".strip()
        return introduce_level(name, level, self._get_levels(name), cohort.codebook)

    def introduce_groups(self, name: str, clause: str) -> str:
        """Start a sentence whose `clause` uses `introduce_level`."""
        return introduce_groups(name, self._get_levels(name), self.study.cohort.codebook, clause)

    def _get_levels(self, name: str) -> list[str]:
        column = self.study.cohort.X[name]
        return list(map(str, column.cat.categories)) if is_categorical(column) else []

    def list_variables(self, names: Iterable[str], max_count: int = _MAX_LISTED) -> str:
        return join_labels(self.study.cohort, list(names), max_count)

    def list_confounders(self, variables: Iterable[str], max_count: int = _MAX_LISTED) -> str:
        return self.list_variables((name for name in variables if name != self.study.exposure), max_count)

    def name_model(self, model: str) -> str:
        return capitalise_first(model)

    def format_column_header(self, model: str, statistic: str = "") -> str:
        """Such as "Adjusted OR (95% CI)" or, with the `statistic` "p", "Adjusted p"."""
        separator = "" if model in (CRUDE, ADJUSTED) else ":"
        return f"{self.name_model(model)}{separator} {statistic or f'{self.abbreviation} (95% CI)'}"

    def describe_comparison(self, table: pd.DataFrame, index: int) -> str:
        """A row of an effect table as "yes vs no", or as its step."""
        row = table.loc[index]
        references = table.loc[table["is_reference"] & (table["variable"] == row["variable"]), "level"]
        return f"{row['level']} vs {references.iloc[0]}" if len(references) else format_comparison(row["level"])

    def get_format(self, estimates: Iterable[Estimate]) -> str:
        return "ratio" if self.is_ratio else choose_decimal_format(estimates)

    def format_effect(self, effect: Estimate) -> str:
        """With its interval and, for a difference, the outcome's unit."""
        if self.is_ratio:
            return format_ratio(effect)
        unit = self.study.cohort.codebook.units.get(self.study.cohort.outcome, "")
        return format_with_unit(effect, choose_decimal_format([effect]), unit)

    def list_abbreviations(self, *others: str) -> str:
        measure = "incidence rate ratio" if self.abbreviation == "IRR" else self.measure
        return "; ".join(sorted(["CI, confidence interval", f"{self.abbreviation}, {measure}", *others])) + "."

    def describe_models(self) -> list[str]:
        """A footnote for each adjusted model."""
        if self.study.exposure is None:
            return ["Adjusted estimates are from one model of all the variables listed."] * bool(
                self.study.adjusted_models
            )
        return [
            f"{'Adjusted' if model == ADJUSTED else f'{self.name_model(model)}: adjusted'} for "
            f"{self.list_confounders(variables)}."
            for model, variables in self.study.adjusted_models.items()
        ]


def introduce_comparison(comparison: str) -> str:
    """As it follows an estimate: "for yes vs no", or "per 10 years"."""
    return comparison if comparison.startswith("per ") else f"for {comparison}"


def choose_decimal_format(estimates: Iterable[Estimate], min_decimals: int = 0) -> str:
    """A format in which the narrowest interval's width has two significant digits."""
    width = min((each.high - each.low for each in estimates if each.high > each.low), default=1.0)
    return f",.{max(min_decimals, 1 - int(np.floor(np.log10(width))))}f"


def format_with_unit(estimate: Estimate, spec: str, unit: str) -> str:
    """Such as "3.4 kg (95% CI 2.5 to 4.3)"."""
    value, separator, interval = estimate.text(spec, "95% CI ").partition(" (")
    return f"{value}{f' {unit}' if unit and np.isfinite(estimate.value) else ''}{separator}{interval}"
