"""How DHS files were read and sampled, as every report on them states it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data import MIN_REPORTED_COUNT, Codebook, Source, codebook_of
from ..data.dhs_options import RecodeOptions
from ..data.dhs_pool import SurveyWeights
from ..data.dhs_recode import get_design_column, get_phase, get_survey_code, resolve_design_column
from ..data.dhs_sample import Sample
from ..data.dhs_variables import MISSING_LEVEL
from ..data.io.unpack import FORMATS
from .bibliography import cite
from .expression_text import describe_condition, resolve_column
from .formatting import decapitalise_label, format_count, format_count_and_percent, join_words
from .preparation_text import describe_variable
from .record import PARTICIPANTS, Report
from .tables import tabulate_missing_values

METHODS_HEADINGS = (PARTICIPANTS, "Outcome", "Variables", "Missing data", "Statistical analysis")
# In the name of one of a stacked file's surveys, a comma follows the file's name.
_FILE_SUFFIX = re.compile(rf"({'|'.join(map(re.escape, [*FORMATS, '.zip', '.gz']))})+(?=$|, )", re.IGNORECASE)
_WEIGHT_RULES = {
    "equal": "each survey had the same total weight",
    "births": "each survey's total weight was proportional to its sample size",
}


def format_strata(strata: list[str]) -> str:
    return " by ".join(strata) or "none"


def label_surveys(names: Iterable[str]) -> dict[str, str]:
    """Survey name -> its label: a file's name without its suffix, unless two surveys would then share a label."""
    labels = {name: _FILE_SUFFIX.sub("", name) for name in names}
    return labels if len(set(labels.values())) == len(labels) else {name: name for name in labels}


def show_levels(report: Report, sample: Sample, names: Iterable[str]) -> None:
    """Tabulate the file's answers in each level. An answer whose level differs between surveys names them."""
    rows = {}
    survey_labels = label_surveys(sample.answers.get("survey", []))
    for name in names:
        answers = sample.answers[sample.answers["variable"] == name]
        for level in dict.fromkeys([*(sample.variables[name].levels or {}), *answers["level"], MISSING_LEVEL]):
            in_level = answers[answers["level"] == level]
            is_rare = in_level.groupby("answer")["count"].transform("sum") < MIN_REPORTED_COUNT
            if not is_rare.all():
                labels = [
                    answer
                    if (answers["answer"] == answer).sum() == len(group) or "survey" not in group
                    else f"{answer} (in {join_words(group['survey'].map(survey_labels))})"
                    for answer, group in in_level[~is_rare].groupby("answer", sort=False)
                ]
                rows[sample.codebook.label(name), level] = "; ".join(labels + ["rarer answers"] * bool(is_rare.any()))
    if rows:
        note = f"Answers given in fewer than {MIN_REPORTED_COUNT} records are not named."
        table = pd.Series(rows, name="Recorded answers").rename_axis(["Variable", "Level"]).to_frame()
        report.table(table, "levels", "Recorded answers in each level of the covariates.", notes=[note])


def show_surveys(
    report: Report, samples: Mapping[str, Sample], pooled: Sample, outcome: str, headings: tuple[str, str], caption: str
) -> None:
    """Tabulate each survey's design. `headings` are those of the counts of rows and of events in column `outcome`."""
    rows = {}
    records = pooled.studied_records
    labels = label_surveys(samples)
    if len(samples) == 1:
        labels = {name: get_survey_code(sample.recode) or labels[name] for name, sample in samples.items()}
    for name, group in records.groupby("survey", observed=True):
        rows[labels[name]] = {
            "Phase": str(get_phase(samples[name].recode) or "–"),
            headings[0]: len(group),
            headings[1]: int(group[outcome].sum()),
            "Clusters": group["cluster"].nunique(),
            "Strata": f"{group['stratum'].nunique():,} ({format_strata(samples[name].strata)})",
            "Share of weight": group["weight"].sum() / records["weight"].sum(),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("Survey")
    if len(samples) == 1:
        table = table.drop(columns="Share of weight")
    notes = ["Counts are unweighted. The variables that define the strata are in parentheses."]
    report.table(table, "surveys", caption, ".1%", notes=notes)


def show_missing_covariates(
    report: Report,
    X: pd.DataFrame,
    groups: Mapping[str, np.ndarray],
    unit_name: str,
    name: str = "missing_values",
    is_imputed: bool = False,
) -> str:
    """Tabulate any missing values of `X`, write the Methods on them, and return a sentence for the Results."""
    incomplete_count = int(X.isna().any(axis=1).sum())
    if not incomplete_count:
        report.methods("No covariate had missing values.", heading="Missing data")
        return ""
    report.table(
        tabulate_missing_values(X, groups),
        name,
        "Missing covariates, by outcome.",
        notes=["Values are unweighted n (%)."],
    )
    report.methods(
        f"The regression models were complete-case analyses (n = {len(X) - incomplete_count:,}); no value was imputed."
        if not is_imputed
        else "",
        "Answers of “don't know” and other special codes in a covariate were treated as missing.",
        heading="Missing data",
    )
    incomplete = format_count_and_percent(incomplete_count, len(X))
    return f"A covariate was missing for {incomplete} of {len(X):,} {unit_name} ({report.refer_to(name)})."


def describe_surveys(source: Source, survey_count: int) -> str:
    """Return a noun phrase such as "three Demographic and Health Surveys"."""
    plural = "simulated surveys" if source.simulated else "Demographic and Health Surveys"
    return format_count(survey_count, plural) if survey_count > 1 else f"a {plural.removesuffix('s')}"


def write_source_methods(
    report: Report, source: Source, samples: Mapping[str, Sample], options: RecodeOptions, *sentences: str
) -> None:
    """Write the Methods on the data source, followed by `sentences` on eligibility and by the user's restrictions."""
    codes = dict.fromkeys(filter(None, (get_survey_code(sample.recode) for sample in samples.values())))
    identified = f" (DHS; survey code{'s' * (len(codes) > 1)} {join_words(codes)})" if codes else " (DHS)"
    if source.simulated:
        identified = ""
    design = f"DHS surveys are cross-sectional, with a stratified two-stage sample of households {cite('croft2023')}."
    codebook = build_source_codebook(next(iter(samples.values())).recode, options)
    criteria = describe_condition(options.where.text, codebook) if options.where else ""
    report.methods(
        f"This was a secondary analysis of {describe_surveys(source, len(samples))}{identified}.",
        "" if source.simulated else design,
        *sentences,
        f"The analysis was restricted to records with {criteria}." if criteria else "",
        {"drop": "Duplicate records were removed.", "keep": "Duplicate records were retained."}.get(
            options.duplicates or "", ""
        ),
        heading=PARTICIPANTS,
    )
    report.prompt_author(
        "For each survey, name the country, the dates of fieldwork and the response rates, and cite its final report.",
        PARTICIPANTS,
    )


def write_variable_methods(
    report: Report, sample: Sample, options: RecodeOptions, covariates: list[str], outcome: str | None = None
) -> None:
    """Write the Methods on the covariates and on the entries of `variables`, except the expression of `outcome`."""
    labels = join_words(decapitalise_label(sample.codebook.label(name)) for name in covariates)
    uses_birth_order = any(sample.variables[name].column in ("order", "interval") for name in covariates)
    report.methods(
        f"The covariates were {labels}." if len(covariates) > 1 else f"The covariate was {labels}." * len(covariates),
        "No data-driven selection was applied." if covariates else "",
        f"{report.refer_to('levels')} lists the recorded answers in each category."
        if "levels" in report.labels
        else "",
        "All children of a multiple birth were given the birth order of the first to be delivered."
        if uses_birth_order
        else "",
        *(
            f"For {decapitalise_label(sample.codebook.label(name))}, “{level}” was a separate category."
            for name in covariates
            if (level := sample.variables[name].not_applicable)
        ),
        *(
            sentence
            for name, entry in options.entries.items()
            if name != outcome or not entry.expression
            for sentence in describe_variable(name, entry, build_source_codebook(sample.recode, options))
        ),
        heading="Variables",
    )
    if covariates:
        report.prompt_author("Say why each covariate was chosen.", "Variables")


def build_source_codebook(recode: pd.DataFrame, options: RecodeOptions) -> Codebook:
    """The labels, units and value labels of all that `where` and `variables` may name."""
    codebook = codebook_of(recode)
    entries = {resolve_column(name, codebook): entry for name, entry in options.entries.items()}
    # A recode's label is often a clause, such as "child is twin", which can stand in a sentence only if it is quoted.
    labels = {name: f"“{label}” ({name})" for name, label in codebook.labels.items() if label}
    labels |= {name: variable.label for name, variable in options.listed.items() if name not in recode}
    return replace(
        codebook,
        labels=labels | {name: entry.label for name, entry in entries.items() if entry.label},
        units=codebook.units | {name: entry.unit for name, entry in entries.items() if entry.unit},
        values=codebook.values | {name: each.levels for name, each in entries.items() if isinstance(each.levels, dict)},
    )


def write_design_methods(
    report: Report, samples: Mapping[str, Sample], pooled: Sample, survey_weights: SurveyWeights
) -> None:
    """Write the Methods on the weights, the clusters and the strata."""
    recodes = [sample.recode for sample in samples.values()]
    weighted_count = sum(get_design_column(recode, "v005") is not None for recode in recodes)
    weighting = f"Estimates used the sampling weights ({resolve_design_column(recodes[0], 'v005')})."
    if not weighted_count:
        weighting = "No sampling weights were available."
    elif weighted_count < len(recodes):
        weighting += " A survey without sampling weights was treated as self-weighting."
    records = pooled.records
    cluster_counts = records.groupby("stratum")["cluster"].nunique()
    strata = join_words(dict.fromkeys(format_strata(each.strata) for each in samples.values() if each.strata), "or")
    units = f"{cluster_counts.sum():,} primary sampling units"
    if cluster_counts.sum() == len(records):
        units = "independent records"
    sentences = [
        weighting,
        f"Variances were estimated by Taylor linearisation {cite('binder1983', 'lumley2004')} over {units}"
        + (f" in {len(cluster_counts):,} strata ({strata})" if strata else "")
        + ("." if records["studied"].all() else ", with the analysed sample treated as a subpopulation."),
        "A stratum with a single primary sampling unit was centred on the overall mean."
        if (cluster_counts == 1).any()
        else "",
    ]
    if len(samples) > 1:
        rule = "the surveys' total weights were in specified proportions"
        if isinstance(survey_weights, str):
            rule = _WEIGHT_RULES[survey_weights]
        sentences.append(f"Each survey kept its own clusters and strata, and weights were rescaled so that {rule}.")
    report.methods(*sentences, "Tests were two-sided, and estimates are given with 95% confidence intervals (CIs).")
