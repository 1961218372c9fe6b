"""A cohort's selection, design and outcome, in sentences."""

from ..data import Cohort
from ..data.columns import as_list, format_value
from ..data.dtypes import is_categorical
from ..data.expressions import parse_expression
from .expression_text import describe_condition, describe_membership, resolve_column
from .formatting import format_count, format_percent, join_words
from .terms import describe_competing_event, describe_outcome, has_usable_label, is_outcome_named, join_labels

_MIN_CLUSTERS = 15
_MIN_EFFECTIVE_EVENTS = 5
_MAX_NAMES_LISTED = 20


def summarise_cohort(cohort: Cohort, source_name: str, prevalence: float | None = None) -> list[str]:
    """For the page: what the user should check before reading any result."""
    row_count = len(cohort.y)
    is_binary = cohort.outcome_type == "binary"
    event_count = int(cohort.y.sum())
    predictors = f", and {format_count(cohort.X.shape[1], 'predictors')}" if cohort.X.shape[1] else ""
    exclusions = "; ".join(f"{count:,} ({reason})" for reason, count in cohort.left_out.items())
    sentences = [
        f"The analysis uses {row_count:,} {cohort.unit_name} from {source_name}{predictors}.",
        f"The event is “{cohort.event_name}”, which occurred in {event_count:,} "
        f"({format_percent(event_count / row_count)})."
        if is_binary
        else "",
        f"Excluded: {exclusions}." if exclusions else "None was excluded.",
    ]
    if cohort.groups is not None and len(set(cohort.groups)) < _MIN_CLUSTERS:
        sentences.append("With so few clusters, confidence intervals are wide, and some estimates have none.")
    if not is_binary:
        return sentences
    if cohort.weights is not None:
        sentences.append(f"The weighted proportion with the event is {format_percent(cohort.event_share)}.")
        if cohort.effective_events < _MIN_EFFECTIVE_EVENTS:
            sentences.append("The effective number of events is too small for any estimate: check the largest weights.")
    elif prevalence is not None:
        sentences.append("Risks are for the stated prevalence, not for this sample's proportion of events.")
    else:
        sentences.append("No sampling weights are used, so risks describe this sample and not a wider population.")
    return sentences


def describe_selection(cohort: Cohort) -> list[str]:
    """The eligibility criteria and the handling of duplicate or aggregated records."""
    options = cohort.options
    sentences = []
    if options and options.frequency:
        sentences.append(
            f"Aggregated records were expanded by their frequency ({join_labels(cohort, options.frequency)})."
        )
    if options and options.duplicates == "drop":
        sentences.append("Duplicate records were removed.")
    elif options and options.duplicates and cohort.copied_rows:
        sentences.append(f"Records with identical values were taken to represent different {cohort.unit_name}.")
    subset = (options and options.subset) or {}
    criteria = [describe_membership(name, as_list(values), cohort.codebook) for name, values in subset.items()]
    if options and options.where:
        criteria.append(describe_condition(str(options.where), cohort.codebook))
    if criteria:
        sentences.append(f"The analysis was restricted to {cohort.unit_name} with {', and with '.join(criteria)}.")
    total = len(cohort.y) + sum(cohort.left_out.values())
    if cohort.left_out:
        return [*sentences, f"Of {total:,} {cohort.unit_name} in the data set, {len(cohort.y):,} were analysed."]
    return [*sentences, f"All {total:,} {cohort.unit_name} in the data set were analysed."]


def describe_design(cohort: Cohort) -> list[str]:
    """The clusters, strata and sampling weights."""
    sentences = []
    strata = "" if cohort.strata is None else format_count(len(set(cohort.strata)), "strata", "stratum")
    if cohort.groups is not None:
        cluster_count = len(set(cohort.design.cluster))
        if strata:
            sentences.append(f"They came from {cluster_count:,} primary sampling units in {strata}.")
        else:
            defined_by = f", defined by {join_labels(cohort, cohort.options.group)}" if cohort.options else ""
            sentences.append(f"They formed {format_count(cluster_count, 'clusters')}{defined_by}.")
    elif strata:
        sentences.append(f"They were sampled from {strata}.")
    if cohort.weights is not None:
        sentences.append(
            f"Sampling weights were applied; the effective number of events was {cohort.effective_events:,.0f}."
            if cohort.outcome_type == "binary" and cohort.y.any()
            else "Sampling weights were applied."
        )
        if zero_count := int((cohort.weights == 0).sum()):
            sentences.append(f"Those with a weight of zero (n = {zero_count:,}) did not contribute to any estimate.")
    return sentences


def request_labels(cohort: Cohort) -> str:
    """A prompt for the author that lists the columns whose names stand in the text, or "" if there is none."""
    names = [*cohort.X, *(name for variable in cohort.variables.values() for name in variable.inputs)]
    if options := cohort.options:
        names += [*(options.subset or {}), *(parse_expression(str(options.where)).columns if options.where else [])]
        names += options.frequency + ([] if options.strata else options.group)
    columns = dict.fromkeys(resolve_column(name, cohort.codebook) for name in names)
    unlabelled = [column for column in columns if not has_usable_label(column, cohort.codebook)]
    if not unlabelled:
        return ""
    if len(unlabelled) > _MAX_NAMES_LISTED:
        unlabelled[_MAX_NAMES_LISTED - 1 :] = [f"{len(unlabelled) - _MAX_NAMES_LISTED + 1:,} others"]
    return f"Where a column's name is not a term that readers know, replace it throughout: {join_words(unlabelled)}."


def request_level_names(cohort: Cohort) -> str:
    """A prompt for the author that lists the variables whose categories are numeric codes, or ""."""
    coded = [
        name
        for name, column in cohort.X.items()
        if (is_categorical(column) or column.nunique() == 2)
        and name not in cohort.codebook.values
        and all(format_value(level).isdigit() for level in column.dropna().unique())
    ]
    if not coded:
        return ""
    return f"Name any categories that appear as numeric codes: {join_labels(cohort, coded, _MAX_NAMES_LISTED)}."


def request_outcome_definition(cohort: Cohort) -> str:
    """The prompt for the author under the heading of the outcome."""
    prompt = "Say how and when the outcome was assessed."
    if is_outcome_named(cohort):
        return prompt
    return f"{prompt} Replace {describe_outcome(cohort)} with the outcome's name throughout, the title included."


def describe_outcome_definition(cohort: Cohort) -> list[str]:
    outcome = describe_outcome(cohort)
    if cohort.time is None:
        return [f"The outcome was {outcome}, analysed as a {cohort.outcome_type} variable."]
    clause = ""
    if cohort.competing is not None and cohort.competing.any():
        competing = describe_competing_event(cohort)
        is_named = competing != "the competing event"
        clause = f", with {competing} as a competing event" if is_named else ", allowing for competing events"
    sentences = [f"The outcome was the time to {outcome}{clause}."]
    if cohort.entry is not None:
        sentences.append("Delayed entry (left truncation) was allowed for.")
    return sentences
