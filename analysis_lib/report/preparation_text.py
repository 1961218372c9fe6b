"""The derived variables and the changed values of a data set, in sentences for the Methods."""

from collections import defaultdict

from ..data import Codebook, Cohort
from ..data.columns import format_value
from ..data.recoding import format_interval_labels
from ..data.variables import Variable
from .expression_text import describe_expression, name_source, resolve_column
from .formatting import join_words
from .terms import join_labels

_MAX_COLUMNS_LISTED = 8
_BELOW_LIMIT = "below a detection limit, read as the limit"
_OUT_OF_RANGE = "outside the stated range, set to missing"
# A change in `Codebook.tidied` -> its sentence. The others concern only a file's notation, and are on the page alone.
_CHANGES = {
    "with a missing-value code, set to missing": "Values of {} coded as unknown were treated as missing",
    "undefined, set to missing": "Values of {} that could not be calculated were treated as missing",
    _BELOW_LIMIT: "Values of {} below the detection limit were replaced by the limit",
    "above an upper limit, read as the limit": "Values of {} above the measurable range were replaced by its limit",
    "recoded to their level's most frequent spelling": "Variant spellings of the categories of {} were merged",
}


def describe_preparation(cohort: Cohort) -> list[str]:
    """The derived variables, and the number of values that each convention or parameter changed."""
    codebook = cohort.codebook
    sentences = [
        sentence
        for name, variable in cohort.variables.items()
        for sentence in describe_variable(name, variable, codebook)
    ]
    sources = {name.casefold() for variable in cohort.variables.values() for name in variable.inputs}
    stated_limits = {name for name, variable in cohort.variables.items() if variable.below_limit}
    changes: dict[str, dict[str, int]] = defaultdict(dict)
    for name, counts in codebook.tidied.items():
        if name.casefold() in sources or cohort.aside.get(name) not in ("excluded", "not among the predictors"):
            for change in counts.keys() & _CHANGES.keys():
                if change != _BELOW_LIMIT or name not in stated_limits:
                    changes[change][name] = counts[change]
    for change, template in _CHANGES.items():
        if counts := changes[change]:
            labels = join_labels(cohort, list(counts), _MAX_COLUMNS_LISTED)
            sentences.append(f"{template.format(labels)}{_format_change_count(sum(counts.values()))}.")
    return sentences


def describe_variable(name: str, variable: Variable, codebook: Codebook) -> list[str]:
    """An entry of `variables`. `codebook` has the labels of the variable and of its sources."""
    name = resolve_column(name, codebook)
    label = name_source(name, codebook)
    unit = f" {codebook.units[name]}" if name in codebook.units else ""
    counts = codebook.tidied.get(name, {})
    sentences = []
    if variable.expression is not None:
        subject = f"{label} ({unit.strip()})" if unit else label
        sentences.append(f"We defined {subject} as {describe_expression(variable.expression, codebook)}.")
    if variable.cuts and variable.source:
        source = resolve_column(variable.source, codebook)
        source_unit = f" {codebook.units[source]}" if source in codebook.units else ""
        categories = format_interval_labels(variable.cuts)
        if variable.levels:
            pairs = zip(variable.levels, categories, strict=True)
            listed = join_words((f"“{level}” ({interval}{source_unit})" for level, interval in pairs), "or")
        else:
            listed = join_words(categories, "or") + source_unit
        sentences.append(f"We defined {label} by categorising {name_source(source, codebook)} as {listed}.")
    if variable.range:
        limits = zip(("below", "above"), variable.range, strict=True)
        if outside := [f"{direction} {format_value(limit)}" for direction, limit in limits if limit is not None]:
            count = _format_change_count(counts.get(_OUT_OF_RANGE, 0))
            sentences.append(f"Values of {label} {join_words(outside, 'or')}{unit} were treated as missing{count}.")
    if variable.below_limit:
        replacement = "half the limit" if variable.below_limit == "half" else "the limit"
        count = _format_change_count(counts.get(_BELOW_LIMIT, 0))
        sentences.append(f"Values of {label} below the detection limit were replaced by {replacement}{count}.")
    return sentences


def _format_change_count(count: int) -> str:
    """Values are counted before any row is excluded."""
    return f" (n = {count:,} in the full data set)" if count else ""
