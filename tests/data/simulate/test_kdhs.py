import numpy as np
import pandas as pd
import pytest

from analysis_lib.data import own_settings
from analysis_lib.data.dhs import columns_needed, prepare_survey
from analysis_lib.data.dhs_stacking import split_surveys
from analysis_lib.data.dhs_variables import choose_variables
from analysis_lib.data.simulate import child_mortality
from analysis_lib.data.simulate.kdhs import simulate
from analysis_lib.survival import fit_cox

NEEDED = columns_needed(choose_variables())


@pytest.fixture(scope="module")
def recode():
    return simulate(seed=3)


def test_size_matches_paper(recode):
    nairobi = recode[recode.v024 == 8]
    assert (recode.shape, (recode.b5 == 0).sum()) == ((20_964, 1099), 871)
    assert (len(nairobi), (nairobi.b5 == 0).sum()) == (532, 34)


def test_recode_has_siblings_neonatal_deaths_and_heaping(recode):
    deaths = recode.b7.value_counts()
    assert recode.caseid.duplicated(keep=False).mean() > 0.5
    assert deaths[0] > deaths.sum() / 3
    assert deaths[12] > 2 * max(deaths[11], deaths[13])
    assert (recode.b7.dropna() <= (recode.v008 - recode.b3)[recode.b5 == 0]).all()
    assert recode.groupby("v021")[["v005", "v022"]].nunique().eq(1).all(axis=None)


def test_recode_has_outcome_leaks(recode):
    dead = recode[recode.b5 == 0]
    assert (recode.v201 - recode.v218 == recode.v206 + recode.v207).all()
    assert (dead.v206.where(dead.b4 == 1, dead.v207) >= 1).all()
    assert dead[["hw2", "h3", "b8"]].isna().all(axis=None)
    assert recode.loc[recode.b5 == 1, ["hw2", "h3", "b8"]].notna().all(axis=None)


def test_choosing_columns_changes_no_value(recode):
    some = simulate(seed=3, columns=lambda name: name in ("b7", "h3", "v463a"))
    pd.testing.assert_frame_equal(some, recode[list(some)])
    assert some.shape[1] == 3


@pytest.mark.slow
def test_hazard_ratios_match_settings():
    true = own_settings("kdhs")["hazard_ratios"]
    survey = prepare_survey(simulate(200_000, 1, NEEDED))
    design = {"cluster": "cluster", "references": survey.references, "by_age": ["multiple_birth"]}
    summary = fit_cox(survey.births, "time", "died", [*true, "region"], **design).summary.query("variable != 'region'")
    expected = [
        ratio
        for name, levels in true.items()
        for level in summary.query("variable == @name").level.unique()
        for ratio in np.ravel(levels[level])[:3]
    ]
    assert (np.abs(summary.coef - np.log(expected)) < 3.3 * summary.se).all()


def test_births_recode_only_adds_older_births():
    recent, every = simulate(1000, 2, NEEDED), simulate(1000, 2, NEEDED, all_births=True)
    is_recent = every.v008 - every.b3 < 60
    assert is_recent.mean() < 0.6
    pd.testing.assert_frame_equal(every[is_recent].reset_index(drop=True), recent, check_dtype=False)


def test_stacked_surveys_differ_in_phase_and_mortality():
    surveys = split_surveys(child_mortality.simulate(3000, 1, NEEDED))
    assert list(surveys) == ["XA6 2011", "XA7 2017", "XB7 2016", "XC7 2018", "XD8 2022"]
    assert (surveys["XB7 2016"].b5 == 0).mean() > 1.5 * (surveys["XC7 2018"].b5 == 0).mean()
    assert {survey.v021.min() for survey in surveys.values()} == {1}
