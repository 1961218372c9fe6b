"""The title, Methods and Results that both studies of class imbalance write for a user's file."""

from ...classify.compare import ARMS
from ...classify.models import MODELS
from ...classify.summary import Summary
from ...classify.verdicts import Verdicts
from ...data import Cohort
from ...report.bibliography import cite
from ...report.formatting import format_count, format_number, join_words
from ...report.participants import describe_table_one_methods, show_cohort_flow, write_participant_results
from ...report.record import Report
from ...report.terms import describe_outcome
from . import advice

_REFERENCES = {
    "xgboost": "chen2016",
    "random-forest": "breiman2001",
    "extra-trees": "geurts2006",
    "smote": "chawla2002",
    "tomek": "tomek1976",
    "enn": "wilson1972",
    "smote-tomek": "batista2004",
    "smote-enn": "batista2004",
}
_RESULTS_HEADINGS = ("Participants", "Classification", "Discrimination and calibration", "Effect of the corrections")
# The name of a table or figure -> the sentence of the Methods that applies if it was shown.
_OPTIONAL_METHODS = {
    "recalibrated": "Each corrected model was also recalibrated, by an intercept and a slope that were fitted to "
    "training data that had not been resampled.",
    "subgroups": "Uncorrected logistic regression was also assessed within subgroups.",
    "learning_curve": "A learning curve was obtained by refitting logistic regression to random subsamples of the "
    "training data.",
    "importance": "The importance of a predictor was the decrease in AUC when its values were permuted in the test "
    f"data {cite('breiman2001')}.",
    "shap": f"The predictions of XGBoost were also described by SHAP values {cite('lundberg2017')}.",
    "test_ranking": "For external validation, the models were refitted to the whole development cohort and applied to "
    "a separate cohort.",
    "odds_ratios": "Adjusted odds ratios (ORs) were estimated by unpenalised logistic regression in complete cases, "
    "with Wald intervals.",
}


def set_outline(report: Report, cohort: Cohort) -> None:
    title = f"Class imbalance corrections in a prediction model for {describe_outcome(cohort)}"
    tables = ["by_outcome", "calls", "call_summaries", "ranking", "calibration"]
    report.set_outline(title, tables, main_figures=["flow", "curves_logistic", "auc_differences"])
    report.manuscript.results.update({heading: [] for heading in _RESULTS_HEADINGS})
    show_cohort_flow(report, cohort)


def write_manuscript(report: Report, cohort: Cohort, summary: Summary, verdicts: Verdicts) -> None:
    comparison = summary.comparison
    if len(comparison.folds) > 1:
        scheme = f"by {format_number(len(comparison.folds))}-fold cross-validation"
    else:
        scheme = f"in a held-out test set of {len(comparison.folds[0].test):,} {cohort.unit_name}"
    models = join_words(_cite_name(MODELS[key], key) for key in comparison.held_out)
    corrections = join_words(_cite_name(ARMS[key], key) for key in comparison.corrections)
    report.methods(
        "Missing values were replaced by the median or the most frequent category of the training set, with a missing "
        "indicator where they were frequent."
        if cohort.X.isna().any(axis=None)
        else "No predictor had missing values.",
        heading="Missing data",
    )
    in_turn = " in turn" if len(comparison.corrections) > 1 else ""
    has_continuous = (cohort.X.select_dtypes("number").nunique() > 2).any()
    report.methods(describe_table_one_methods())
    report.methods(
        f"We fitted {models} to {format_count(cohort.X.shape[1], 'predictors')}, without correction for class",
        f"imbalance, and then with {corrections}{in_turn}." if corrections else "imbalance.",
        "Logistic regression had a weak ridge penalty",
        f"{cite('lecessie1992')}, and used restricted cubic splines {cite('harrell2015')} for continuous predictors "
        "with enough distinct values."
        if has_continuous
        else f"{cite('lecessie1992')}.",
        "Hyperparameters were fixed in advance. A predicted risk above 50% was classed as an event; the uncorrected",
        "models were also assessed at the threshold that maximised the F1 score. Preprocessing, any correction and",
        "the choice of that threshold used the training data only.",
    )
    report.methods(
        f"Performance was assessed {scheme}{'' if cohort.groups is None else ', with each cluster kept whole'}. We",
        "measured classification, discrimination by the area under the receiver operating characteristic curve (AUC),",
        f"overall performance by the Brier score, and calibration {cite('steyerberg2010', 'goorbergh2022')}, and drew",
        f"decision curves {cite('vickers2006')}. Confidence intervals (CIs) were obtained from a",
        f"{'' if cohort.groups is None else 'cluster '}bootstrap of the test predictions {cite('efron1993')}.",
        advice.RULE if corrections else "",
    )
    report.methods(*(sentence for name, sentence in _OPTIONAL_METHODS.items() if name in report.labels))
    report.write_abstract(
        "Methods",
        f"We compared {format_count(len(comparison.corrections), 'corrections')} for class imbalance with the",
        f"uncorrected data in {len(cohort.y):,} {cohort.unit_name}. Performance, including the area under the",
        f"receiver operating characteristic curve (AUC), was assessed {scheme}.",
    )
    report.write_abstract(
        "Results",
        *advice.describe_headline(summary, verdicts, cohort),
        advice.describe_unreliable_weights(summary, cohort),
        cohort.doubt(verdicts.best_auc),
    )
    write_participant_results(report, cohort, "by_outcome")
    scores = summary.headline
    report.write_results(
        f"With a tuned threshold, uncorrected logistic regression had an F1 score of {scores['f1']:.2f}.",
        f"Classification by every model is shown in {report.refer_to('calls', 'call_summaries')}.",
        heading="Classification",
    )
    report.write_results(
        f"Uncorrected logistic regression had an AUC of {scores['auc']:.3f}.",
        advice.describe_mean_risks(summary, comparison.held_out),
        f"Discrimination and calibration are shown in {report.refer_to('ranking', 'calibration', 'curves_logistic')}.",
        heading="Discrimination and calibration",
    )
    report.write_results(
        *advice.list_findings(verdicts, summary.first_model),
        f"The differences are shown in {report.refer_to('auc_differences', 'differences')}.",
        heading="Effect of the corrections",
    )


def _cite_name(name: str, key: str) -> str:
    return f"{advice.format_in_sentence(name)} {cite(_REFERENCES[key]) if key in _REFERENCES else ''}".strip()
