import json

import docx
import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

from analysis_lib.data import read_table, write_table
from analysis_lib.data.design import SurveyDesign
from analysis_lib.data.dhs import columns_needed
from analysis_lib.data.dhs_variables import choose_variables
from analysis_lib.data.simulate.kdhs import simulate
from analysis_lib.errors import InputError
from analysis_lib.evaluate.group_tests import compare_groups
from analysis_lib.evaluate.inequality import wealth_inequality
from analysis_lib.evaluate.meta_analysis import random_effects
from analysis_lib.evaluate.survival_scores import fit_kaplan_meier
from analysis_lib.report.dhs_reading import label_surveys
from analysis_lib.survival import FollowUp, fit_cox, fit_frailty
from analysis_lib.workflows.child_mortality.plan import build_plan

pytestmark = pytest.mark.filterwarnings("ignore:.*weights are not integers")
NEEDED = columns_needed(choose_variables())


@pytest.fixture(scope="module")
def files():
    sizes = {"a.dta": (2500, 6), "b.sav": (4000, 8), "c.csv": (3000, 7)}
    tables = {
        name: simulate(rows, rows, NEEDED, False, phase=phase, all_births=True, settings={"mortality": phase / 3})
        for name, (rows, phase) in sizes.items()
    }
    return tables | {"a.dta": tables["a.dta"].assign(b4=tables["a.dta"].b4.mask(tables["a.dta"].index % 50 == 0))}


@pytest.fixture(scope="module")
def run(run_study, files, tmp_path_factory):
    directory = tmp_path_factory.mktemp("surveys")
    for name, table in files.items():
        write_table(table, directory / name)
    model = {"covariates": ["sex", "b0", "residence"], "interactions": ["sex", "residence"], "by": "sex"}
    return run_study("child-mortality", data=directory, age="infant", frailty="mother", **model)


@pytest.fixture(scope="module")
def births(files):
    """Every birth, with equal total weight for each survey's recent ones."""
    table = pd.concat(files, names=["survey"]).reset_index()
    ago = table.v008 - table.b3
    died = table.b7 < 12
    weight = table.v005 / table.v005.where(ago < 60).groupby(table.survey).transform("sum")
    time = (table.b7.fillna(ago) + 0.5).clip(upper=12)
    groups = {"boy": table.b4 == 1, "twin": table.b0 > 0, "urban": table.v025 == 1}
    units = {name: table.groupby(["survey", name]).ngroup() for name in ("v021", "v022", "caseid")}
    return table.assign(
        ago=ago, died=died, w=3000 * weight, time=time, used=(ago < 60) & table.b4.notna(), **groups, **units
    )


def read_result_table(run, name, keys=1):
    return pd.read_csv(
        run.folder / f"tables/{name}.csv", index_col=list(range(keys)), keep_default_na=False
    ).sort_index()


def fit_lifelines_cox(rows, names, weights="w"):
    rows = rows[rows.used][["time", "died", "survey", *names, *filter(None, [weights])]]
    return CoxPHFitter().fit(rows, "time", "died", weights_col=weights, strata="survey").hazard_ratios_


def compute_neonatal_rate(rows, first, last):
    """Per 1,000, in the period from `last` to `first` months ago. The cohorts at its ends count half."""
    risk_weight = rows.w * (rows.ago.between(first + 2, last) + 0.5 * rows.ago.isin([first + 1, last + 1]))
    deaths = risk_weight + (0.5 * rows.w * (rows.ago == 1) if first == 0 else 0)
    return pytest.approx(1000 * deaths[rows.b7 == 0].sum() / risk_weight.sum())


def test_rates_match_direct_computation(run, births):
    assert run.results["results"]["neonatal_per_1000"] == compute_neonatal_rate(births, 0, 60)
    assert read_result_table(run, "rates").iloc[:, 0]["Neonatal"] == compute_neonatal_rate(births, 0, 60)
    assert read_result_table(run, "rates_by_survey").Neonatal["b"] == compute_neonatal_rate(
        births.query("survey == 'b.sav'"), 0, 60
    )
    assert read_result_table(run, "rates_by_group", 2).Neonatal["Sex", "boy"] == compute_neonatal_rate(
        births[births.boy], 0, 120
    )
    assert read_result_table(run, "rates_by_period").Neonatal["5 to 9"] == compute_neonatal_rate(births, 60, 120)


def test_sample_tables_match_direct_counts(run, births):
    used, recent = births[births.used], births[births.ago < 60]
    assert (run.results["results"]["surveys"], run.results["results"]["clusters"]) == (3, recent.v021.nunique())
    assert read_result_table(run, "surveys").Deaths.tolist() == recent.groupby("survey").died.sum().tolist()
    flow = read_result_table(run, "flow").Births
    assert (flow["In the file"], flow["Analysed"]) == (len(births), len(used))
    assert read_result_table(run, "missing").iloc[:, 0]["Sex"].startswith(f"{recent.b4.isna().sum()} (")
    assert read_result_table(run, "levels", 2).loc["Sex", "boy"].item() == "male"
    dead = used[used.died]
    cell = f"{dead.boy.sum()} ({np.average(dead.boy, weights=dead.w):.1%})"
    assert read_result_table(run, "table_one", 2).loc["Sex", "boy"].iloc[1] == cell
    alive = 1.0
    for month in np.arange(0.5, 12):
        at_risk = used[used.boy & (used.time >= month)]
        alive *= 1 - np.average(at_risk.died & (at_risk.time == month), weights=at_risk.w)
    assert read_result_table(run, "risks", 2)["Risk by 12 months"]["Sex", "boy"] == pytest.approx(1000 * (1 - alive))


def test_hazard_ratios_match_lifelines(run, births):
    names = ["boy", "twin", "urban"]
    assert float(read_result_table(run, "hazard_ratios", 2)["Adjusted HR"]["Sex", "boy"]) == pytest.approx(
        fit_lifelines_cox(births, names).boy, 1e-4
    )
    product = fit_lifelines_cox(births.assign(both=births.boy & births.urban), [*names, "both"])
    within = read_result_table(run, "interaction_1", 2)["Adjusted HR"]
    assert float(within["urban", "boy"]) == pytest.approx(product.boy * product.both, 1e-4)
    fit = fit_cox(births, "time", "died", names, "w", "v021", "v022", subpopulation="used", baselines="survey")
    assert read_result_table(run, "cox_terms").shape[0] == 4
    assert read_result_table(run, "proportional_hazards")["Chi-squared"]["Sex"] == pytest.approx(
        fit.ph_test().chisq["boy"]
    )
    follow_up = FollowUp.read(births[births.used], "time", "died")
    frailty = fit_frailty(follow_up, names, "caseid", baselines="survey")
    assert run.results["results"]["frailty_variance"] == pytest.approx(frailty.variance.value, 0.01)
    shown = float(read_result_table(run, "frailty", 2)["Without frailty"]["Sex", "boy"])
    assert shown == pytest.approx(fit_lifelines_cox(births, names, None).boy, 0.01)


def test_survey_estimates_and_meta_analysis_match_direct_fits(run, births):
    name = "Sex: boy (vs girl)"
    own = []
    for _, rows in births.groupby("survey"):
        fit = fit_cox(rows, "time", "died", ["boy", "twin", "urban"], "w", "v021", "v022", subpopulation="used")
        own.append(fit.summary.loc["boy", ["coef", "se"]].tolist())
    np.testing.assert_allclose(
        read_result_table(run, "hazard_ratios_by_survey", 2).loc[name][["coef", "se"]], own, 1e-5
    )
    summary = np.exp(random_effects(*np.transpose(own)).mean.high)
    assert read_result_table(run, "meta_analysis")["Random effects high"][name] == pytest.approx(summary, 1e-4)
    recent = births.query("survey == 'c.csv' and ago < 60").sort_values("v191")
    rank = ((recent.w.cumsum() - recent.w / 2) / recent.w.sum()).groupby(recent.v191).transform("mean")
    index = 2 * np.average(rank, weights=recent.w * recent.died) - 1
    assert read_result_table(run, "inequality")["Concentration index"]["c"] == pytest.approx(index, abs=1e-4)


def test_methods_describe_what_ran(run):
    text = " ".join(paragraph.text for paragraph in docx.Document(run.folder / "manuscript.docx").paragraphs)
    for phrase in (
        "three Demographic",
        "first birthday",
        "same total weight",
        "each mother",
        "sex × residence",
        "(v022)",
    ):
        assert phrase in text
    for heading in ("Abstract", "Missing data", "Sensitivity analyses", "Results", "References", "STROBE"):
        assert heading in text
    assert f"complete-case analyses (n = {run.results['data']['rows']:,})" in text
    assert "`" not in text


def test_surveys_are_labelled_without_suffix_and_every_result_has_a_title(run):
    assert read_result_table(run, "surveys").index.tolist() == ["a", "b", "c"]
    assert read_result_table(run, "inequality").index.tolist() == ["All surveys", "a", "b", "c"]
    names = set(read_result_table(run, "estimates").index) & set(run.results["results"])
    assert {"frailty_variance", "median_hazard_ratio"} <= names <= set(run.results["titles"])


def test_table_one_counts_the_censored(run, births):
    alive = births[births.used & ~births.died]
    assert f"{(alive.time < 12).sum():,} of {len(alive):,}" in run.report


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Kenya 2014.ZIP", "v1.2.csv.gz", "all.dta, KE7"], ["Kenya 2014", "v1.2", "all, KE7"]),
        (["a.dta", "a.sav"], ["a.dta", "a.sav"]),
    ],
)
def test_survey_labels_are_unique(names, expected):
    assert list(label_surveys(names).values()) == expected


def test_neonatal_analysis_of_one_region_without_wealth_score(run_study, tmp_path):
    table = simulate(6000, columns=NEEDED, phase=8).drop(columns="v191")
    write_table(table, tmp_path / "kr.parquet")
    options = {"region": "Rift Valley (5)", "age": "neonatal", "frailty": None, "extra_variables": "water"}
    run = run_study("child-mortality", data=tmp_path / "kr.parquet", **options)
    assert run.results["data"]["events"] == ((table.v024 == 5) & (table.b7 == 0)).sum()
    surveys = read_result_table(run, "surveys")
    assert surveys.index.tolist() == [table.v000.iloc[0]] and "Share of weight" not in surveys
    assert "water" in run.results["predictors"]
    assert [run.results["results"][key] for key in ("concentration_index", "frailty_variance")] == [None, None]
    assert "more parameters than its deaths support" in " ".join(run.results["warnings"])
    assert {0, 1, 30} <= set(pd.read_csv(run.folder / "tables/curves.csv").days) <= set(range(31))


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"interactions": [["sex", "water"]]}, "`interactions` names 'water'"),
        ({"interactions": [["sex", "b4"]]}, "two different"),
        ({"by": "toilet"}, "`by` names 'toilet'"),
        ({"covariates": ["sx"]}, "Did you mean 'sex'"),
    ],
)
def test_plan_is_validated_before_reading_files(options, phrase):
    with pytest.raises(InputError, match=phrase):
        build_plan(**options)


def test_model_births_recode_gives_published_rates(run_study, shared_data):
    run = run_study("child-mortality", data=shared_data / "dhs/ZZBR62DT.zip")
    results = run.results["results"]
    # DHS's published rates, and R's concentration index.
    rates = [results[f"{name}_per_1000"] for name in ("neonatal", "infant", "under5")]
    assert rates == pytest.approx([37.892, 88.539, 150.096], abs=5e-4)
    assert results["concentration_index"] == pytest.approx(0.0244586, abs=1e-7)
    assert "932 deaths: 627 of the 633 deaths" in run.report
    assert {1, 12, 60} <= set(pd.read_csv(run.folder / "tables/curves.csv").months) <= {*range(25), 36, 48, 60}


def test_library_matches_r_on_model_births_recode(shared_data):
    in_r = json.loads((shared_data.parent / "reference/dhs_paper.json").read_text())
    table = read_table(shared_data / "dhs/ZZBR62DT.zip", columns=NEEDED)
    ago = table.v008 - table.b3
    table = table.assign(
        time=(table.b7.fillna(ago) + 0.5).clip(upper=60), died=table.b7 < 60, w=table.v005 / 1e6, recent=ago < 60,
        boy=1 * (table.b4 == 1), multiple=1 * (table.b0 > 0), urban=1 * (table.v025 == 1),
        wealth=pd.Categorical(table.v190.astype(str)),
    )  # fmt: skip
    three = ["boy", "multiple", "urban"]
    recent = table[table.recent]

    def fit(names, rows=table, **options):
        return fit_cox(rows, "time", "died", names, "w", "v021", "v022", **{"subpopulation": "recent"} | options)

    infant = table.assign(died=table.b7 < 12, time=table.time.clip(upper=12))
    fits = {
        "crude_boy": fit(["boy"]),
        "crude_wealth": fit(["wealth"], references={"wealth": "3"}),
        "adjusted": fit(three),
        "interaction": fit(["boy", "urban", "multiple"], interactions=[("boy", "urban")]),
        "infant": fit(three, infant),
        "own_baseline_by_region": fit(three, baselines="v024"),
    }
    for name, result in fits.items():
        for column in ("coef", "se"):
            assert result.summary[column].tolist() == pytest.approx(list(in_r[name][column].values()), abs=1e-5)
    wald = in_r["crude_wealth"]["wald"]
    assert fits["crude_wealth"].joint_tests().iloc[0].tolist() == pytest.approx([wald["F"], 4, wald["p"]], abs=1e-5)

    design = SurveyDesign.from_clusters(table.v021, table.v022).select_rows(table.recent.to_numpy())
    died = recent.died.to_numpy()
    weights = recent.w.to_numpy()
    test = compare_groups(recent.wealth, died, weights, design)
    expected = in_r["rao_scott_died_by_wealth"]
    assert [test.statistic, *test.df, test.p] == pytest.approx(
        [expected["F"], *expected["df"], expected["p"]], abs=1e-5
    )
    index = wealth_inequality(died, recent.v191.to_numpy(), weights, design).concentration_index
    assert index.value == pytest.approx(in_r["concentration_index_of_died_by_v191"], abs=1e-7)
    alive = [
        fit_kaplan_meier(rows.time, rows.died, rows.w).survival.loc[:12].iloc[-1]
        for _, rows in recent.groupby("multiple")
    ]
    assert alive == pytest.approx(in_r["kaplan_meier_at_12_months_by_multiple"], abs=1e-6)

    expected = in_r["meta_analysis_of_multiple_over_regions"]
    summary = random_effects(expected["coef"], expected["se"])
    assert [*vars(summary.mean).values(), summary.tau2] == pytest.approx(
        [expected[key] for key in ("pooled", "low", "high", "tau2")], abs=1e-5
    )
