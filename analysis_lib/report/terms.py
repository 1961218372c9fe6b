"""What a manuscript calls a cohort's outcome and groups."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ..data import Codebook, Cohort
from .formatting import capitalise_first, decapitalise_label, format_count, join_words

# These say nothing to a reader unless the column's label or the level's name accompanies them.
_UNINFORMATIVE_LEVEL = re.compile(r"yes|no|true|false|y|n|-?\d+( or -?\d+)*|one of \d+ values", re.IGNORECASE)
_UNINFORMATIVE_LABEL = re.compile(
    r"(status|outcome|event)(_\w+|\d+)?|(vital|survival) status|class|label|target|result|type|y|cens\w*",
    re.IGNORECASE,
)
_DEATH = re.compile(r"death|died|dead|deceased", re.IGNORECASE)
_MAX_LABEL_LENGTH = 70
_AFFIRMATIVE_LEVEL = re.compile(r"yes|true|y|1", re.IGNORECASE)
# As `evaluate.subgroups` names the groups of a continuous variable.
_QUANTILE_GROUP = re.compile(r"(up to|over) [-\d.]+(, up to [-\d.]+)?")


def has_usable_label(column: str, codebook: Codebook) -> bool:
    """A question or a list of codes cannot stand in a sentence."""
    label = codebook.label(column)
    return bool(codebook.labels.get(column)) and len(label) <= _MAX_LABEL_LENGTH and not re.search("[:?]", label)


def name_variable(column: str, codebook: Codebook, keeps_parentheses: bool = False) -> str:
    """A column's label as it stands in a sentence, without its unit, or else its name."""
    if not has_usable_label(column, codebook):
        return column
    label = codebook.label(column)
    if not (keeps_parentheses or label.endswith(f"({column})")):
        label = re.sub(r"(?<=.) \([^()]*\)$", "", label)
    return decapitalise_label(label)


def describe_outcome(cohort: Cohort) -> str:
    """The event as a noun phrase: its column's label, its level's name, or both if each is informative.

    A column's name or a cell's text may be any part of speech, so it is quoted, which makes a noun of it.
    """
    if cohort.outcome_type != "binary":
        return _name_outcome_column(cohort)
    return _name_event(cohort) or f"the event {_locate_code(cohort, cohort.event_name)}"


def is_outcome_named(cohort: Cohort) -> bool:
    """Whether `describe_outcome` gives a term, and not a quoted name or code."""
    return "“" not in describe_outcome(cohort)


def describe_competing_event(cohort: Cohort) -> str:
    return _name_level(cohort, cohort.competing_name) or "the competing event"


def get_outcome_groups(cohort: Cohort) -> dict[str, np.ndarray]:
    """Column heading -> row mask, for the event, any competing event, and the rest."""
    is_event = cohort.y == 1
    is_competing = np.zeros_like(is_event) if cohort.competing is None else cohort.competing.astype(bool)
    event, other = _name_groups(cohort)
    groups = {event: is_event}
    if is_competing.any():
        groups[_name_group(cohort, cohort.competing_name) or "Competing event"] = is_competing
    if (is_other := ~is_event & ~is_competing).any():
        groups[other if cohort.time is None else "Censored without an event"] = is_other
    return groups


def introduce_level(column: str, level: str, levels: Collection[str], codebook: Codebook) -> str:
    """One of `levels` as it follows an estimate: "with diabetes", "at values over 30 kg", "in group 2"."""
    if _is_yes_or_no(column, levels, codebook):
        return f"{'with' if level.casefold() == 'yes' else 'without'} {name_variable(column, codebook)}"
    if _QUANTILE_GROUP.fullmatch(level):
        return f"at values {level.replace(', ', ' and ')} {codebook.units.get(column, '')}".strip()
    return f"in group {level}" if level.isdigit() else f"in the “{level}” group"


def introduce_groups(column: str, levels: Collection[str], codebook: Codebook, clause: str) -> str:
    """Start a sentence whose `clause` uses `introduce_level`, naming the variable unless the levels do."""
    if _is_yes_or_no(column, levels, codebook):
        return capitalise_first(clause)
    return f"By {name_variable(column, codebook)}, {clause}"


def join_labels(cohort: Cohort, names: Sequence[str], max_count: int = 20) -> str:
    """These columns' labels as they stand in a sentence, or their number if there are over `max_count`."""
    if len(names) > max_count:
        return format_count(len(names), "variables")
    return join_words(name_variable(name, cohort.codebook) for name in names)


def _is_yes_or_no(column: str, levels: Collection[str], codebook: Codebook) -> bool:
    return {level.casefold() for level in levels} == {"no", "yes"} and has_usable_label(column, codebook)


def _get_level(cohort: Cohort, name: str) -> str:
    """A cohort names a coded level with its column, as in "died = 1"."""
    return name.removeprefix(f"{cohort.outcome} = ")


def _name_outcome_column(cohort: Cohort) -> str:
    name = name_variable(cohort.outcome, cohort.codebook)
    if cohort.outcome_type == "binary" and _DEATH.fullmatch(name):
        return "death"
    return name if has_usable_label(cohort.outcome, cohort.codebook) else f"“{name}”"


def _name_level(cohort: Cohort, name: str) -> str:
    """A level as a noun phrase, or "" if it is only a code."""
    level = _get_level(cohort, name)
    if _UNINFORMATIVE_LEVEL.fullmatch(level):
        return ""
    if _DEATH.fullmatch(level):
        return "death"
    return decapitalise_label(level) if cohort.outcome in cohort.codebook.values else f"“{level}”"


def _name_event(cohort: Cohort) -> str:
    """The event as a noun phrase, or "" if nothing but its code is known."""
    column = _name_outcome_column(cohort)
    level = _get_level(cohort, cohort.event_name)
    level_name = _name_level(cohort, cohort.event_name)
    is_labelled = has_usable_label(cohort.outcome, cohort.codebook)
    # With a competing event, the levels name the events and the label only says that the column is a status.
    has_competing = cohort.competing is not None and cohort.competing.any()
    if _UNINFORMATIVE_LABEL.fullmatch(column.strip("“”")) or has_competing:
        return level_name
    if level_name and not is_labelled and (cohort.time is not None or cohort.outcome in cohort.codebook.values):
        return level_name
    is_redundant = level_name == column or level.casefold() in (column.casefold(), cohort.outcome.casefold())
    if is_redundant or _AFFIRMATIVE_LEVEL.fullmatch(level):
        return column
    if level_name:
        return f"{column} ({decapitalise_label(level)})"
    return f"{column} ({_format_code(level)})" if is_labelled else ""


def _format_code(level: str) -> str:
    return f"coded “{level}”" if level.isalpha() else f"coded {level}"


def _locate_code(cohort: Cohort, name: str) -> str:
    return f"{_format_code(_get_level(cohort, name))} in “{name_variable(cohort.outcome, cohort.codebook)}”"


def _name_group(cohort: Cohort, name: str) -> str:
    level = _get_level(cohort, name)
    return "" if _UNINFORMATIVE_LEVEL.fullmatch(level) else capitalise_first(level)


def _name_groups(cohort: Cohort) -> tuple[str, str]:
    """The headings of those with and without the event: the levels' names, or else the column's with each value."""
    event, other = (_name_group(cohort, name) for name in (cohort.event_name, cohort.other_name))
    outcome = _name_event(cohort)
    if event:
        return event, other if other not in ("", event) else "All others"
    if outcome == "death":
        return "Died", "Did not die"
    if outcome and _AFFIRMATIVE_LEVEL.fullmatch(_get_level(cohort, cohort.event_name)):
        return capitalise_first(outcome), f"No {outcome}"
    column = capitalise_first(_name_outcome_column(cohort))
    event, other = (_get_level(cohort, name) for name in (cohort.event_name, cohort.other_name))
    return f"{column} {_format_code(event)}", f"{column} {_format_code(other)}"
