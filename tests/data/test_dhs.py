import numpy as np
import pandas as pd
import pytest

from analysis_lib.data import Codebook, codebook_of, read_table, with_codebook, write_table
from analysis_lib.data.checks.findings import FindingsError
from analysis_lib.data.dhs import columns_needed, prepare_survey
from analysis_lib.data.dhs_options import RecodeOptions
from analysis_lib.data.dhs_variables import choose_variables
from analysis_lib.data.simulate.kdhs import simulate
from analysis_lib.errors import InputError
from analysis_lib.survival import mortality_rates
from analysis_lib.workflows.child_mortality.plan import Plan

NEEDED = columns_needed(choose_variables())


@pytest.fixture(scope="module")
def recode():
    return simulate(3000)


def list_codes(survey):
    return [finding.code for finding in survey.findings]


def make_births(**columns):
    """A neonatal death, a living toddler, a death at seven years, and a living ten-year-old."""
    base = {"b3": [1390, 1380, 1280, 1280], "b5": [0, 1, 0, 1], "b7": [0, np.nan, 84, np.nan], "v008": 1400}
    return pd.DataFrame(base | columns)


def test_time_is_age_at_death_or_at_interview_and_ends_at_five():
    survey = prepare_survey(make_births(), years_before_survey=15)
    assert survey.children.time.tolist() == [0.5, 20.5, 60, 60]
    assert survey.children.died.tolist() == [True, False, False, False]
    assert prepare_survey(make_births(b19=[10, 19, np.nan, np.nan])).children.time.tolist() == [0.5, 19.5]


def test_older_births_count_for_rates_but_not_for_models():
    survey = prepare_survey(make_births())
    assert (len(survey.births), len(survey.children), survey.has_older_births) == (4, 2, True)
    assert survey.left_out == {"born 5 years or more before the interview": 2}


def test_first_birth_is_a_level_and_other_missing_intervals_are_not():
    table = make_births(bord=[1, 2, 2, 3], b0=[0, 2, 0, 0], b11=[np.nan, np.nan, np.nan, 23])
    intervals = prepare_survey(table).births.birth_interval.astype(object).fillna("blank")
    assert intervals.tolist() == ["first birth", "first birth", "blank", "under 24 months"]


def test_special_codes_depend_on_the_variable():
    births = prepare_survey(make_births(v115=[996, 998, 45, 999], v438=[9996, 1500, 1600, 9999])).births
    assert births.time_to_water.cat.codes.tolist() == [0, -1, 1, -1]
    assert births.mother_height.cat.codes.tolist() == [-1, 1, 0, -1]


def test_thirty_minutes_to_water_is_in_the_shorter_level():
    births = prepare_survey(make_births(v115=[29, 30, 31, 996])).births
    assert births.time_to_water.cat.codes.tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize(
    "levels",
    [
        {"young": [10, 20], "old": [20, 30]},
        {"inner": [15, 16], "outer": [10, 30]},
        {"ends": [[10, 12], [25, 30]], "middle": [13, 25]},
        {"reversed": [20, 10]},
    ],
)
def test_overlapping_or_reversed_ranges_are_rejected(levels):
    with pytest.raises(InputError, match="`extra_variables`"):
        choose_variables({"first_birth": {"column": "v212", "levels": levels}})


def test_variable_field_can_be_overridden(recode):
    extra = {"wealth": {"reference": "richest"}, "b11": {"levels": {"short": [1, 35], "other": [[0, 0], [36, 500]]}}}
    survey = prepare_survey(recode, choose_variables(extra))
    assert survey.references["wealth"] == "richest"
    assert survey.births.wealth.equals(prepare_survey(recode).births.wealth)
    assert (survey.births.birth_interval == "short").sum() == (recode.b11 < 36).sum()


def test_mistyped_column_is_reported_and_stops_a_paper(recode):
    survey = prepare_survey(recode, choose_variables(["v1511"]))
    assert ("dhs-unknown-column", "v1511") in [(finding.code, finding.column) for finding in survey.findings]
    with pytest.raises(InputError, match=r"'v1511'.*dhs-unknown-column"):
        Plan(survey.variables, RecodeOptions(), ["sex"], [], [], []).restrict_to(survey)


@pytest.mark.parametrize(
    "arguments", [{"years_before_survey": 0}, {"years_before_survey": "5"}, {"variables": ["sex"]}, {"strata": "v9"}]
)
def test_invalid_argument_is_rejected(recode, arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        prepare_survey(recode, **arguments)


def test_repeated_labels_stay_apart_and_missing_codes_are_no_level():
    labels = Codebook(values={"v130": {1: "other", 2: "other", 98: "Don't know"}})
    religion = prepare_survey(with_codebook(make_births(v130=[1, 2, 98, 99]), labels)).births.religion
    assert religion.cat.categories.tolist() == ["other (1)", "other (2)"]
    assert religion.isna().sum() == 2


def test_results_are_invariant_to_calendar(recode):
    nepali = recode.assign(**{name: recode[name] + 681 for name in ("b3", "v008", "v011")})
    ours = prepare_survey(recode).births
    theirs = prepare_survey(nepali).births
    pd.testing.assert_frame_equal(mortality_rates(ours), mortality_rates(theirs))
    pd.testing.assert_frame_equal(*(births.drop(columns=["born", "interviewed"]) for births in (ours, theirs)))


def test_unusable_rows_are_counted(recode):
    first_death = recode.b7.first_valid_index()
    spoilt = recode.assign(b7=recode.b7.mask(recode.index == first_death), v005=recode.v005 * (recode.index < 2997))
    survey = prepare_survey(spoilt.drop(columns="b6"))
    assert list(survey.left_out.values()) == [1, 3]
    assert len(survey.births) == 2996


def test_absent_columns_are_reported(recode):
    survey = prepare_survey(recode.drop(columns=["v190", "v022", "v023", "v005"]).assign(v106=np.nan))
    assert {"wealth", "education"}.isdisjoint(survey.covariates())
    assert list_codes(survey) == ["dhs-no-strata", "dhs-no-weights"]
    for label in ("Household wealth", "Mother's education"):
        assert label in " ".join(survey.remarks)


@pytest.mark.parametrize("region", ["Nairobi", " nairobi", 8, "8", "Nairobi (8)"])
def test_region_by_label_or_code_is_subpopulation(recode, region):
    survey = prepare_survey(recode, region=region)
    assert (survey.region, len(survey.children), len(survey.births)) == ("Nairobi", (recode.v024 == 8).sum(), 3000)
    assert "residence" not in survey.covariates()


def test_unknown_region_error_lists_regions(recode):
    with pytest.raises(InputError, match=r"Rift Valley \(5\)"):
        prepare_survey(recode, region="Mombasa")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["HV001", "HV005"], "household recode"),
        (["hv001", "hvidx"], "household members' recode"),
        (["V008", "B3$01"], "women's recode"),
        (["v008", "b3_01"], "women's recode"),
        (["age", "sex"], "no DHS recode"),
    ],
)
def test_other_files_are_refused_by_name(tmp_path, columns, message):
    write_table(pd.DataFrame(np.eye(2), columns=columns), tmp_path / "other.sav")
    with pytest.raises(InputError, match=message):
        prepare_survey(read_table(tmp_path / "other.sav", columns=NEEDED))


@pytest.mark.parametrize("leak", ["b7", "V206", "v218", "hw70", "m5", "s501", "s401"])
def test_added_leak_is_rejected_unless_allowed(recode, leak):
    with pytest.raises(InputError, match=f"'{leak.lower()}'"):
        prepare_survey(recode, choose_variables([leak]))
    survey = prepare_survey(recode, choose_variables([leak]), allow=[leak])
    assert leak.lower() in survey.candidates
    assert [finding.column for finding in survey.findings] == [leak.lower()]


def test_variables_can_be_added_and_excluded(recode):
    extra = {"head": {"column": "V151", "levels": {"man": ["0", "0"], "woman": [1, 9]}}, "m18": None, "v157": None}
    survey = prepare_survey(recode, choose_variables(extra, exclude=["v190", "sex"]))
    assert survey.covariates(["head", "v157", "B0"]) == ["head", "v157", "multiple_birth"]
    assert "size_at_birth" in survey.variables
    assert {"size_at_birth", "wealth", "sex"}.isdisjoint(
        [*prepare_survey(recode, choose_variables(None, ["wealth", "b4"])).candidates]
    )
    with pytest.raises(InputError, match="not a listed variable"):
        survey.covariates(["v206"])


def test_measurement_with_special_codes_needs_range(recode):
    table = recode.assign(s900=np.where(recode.index % 9, recode.index % 50, 996))
    table = with_codebook(table, Codebook(values=codebook_of(recode).values | {"s900": {996: "not measured"}}))
    with pytest.raises(InputError, match="special codes, '996'"):
        prepare_survey(table, choose_variables("s900"))
    assert prepare_survey(table, choose_variables({"x": {"column": "s900", "range": [0, 900]}})).births.x.max() == 49


def test_stata_and_spss_recodes_agree(shared_data):
    tables = [read_table(shared_data / f"dhs/ZZKR62{file_format}.zip", columns=NEEDED) for file_format in ("DT", "SV")]
    stata, spss = map(prepare_survey, tables)
    assert tables[0].shape[1] < 60
    assert (len(stata.children), stata.children.died.sum()) == (5968, 633)
    pd.testing.assert_frame_equal(stata.births, spss.births)


@pytest.mark.slow
def test_known_leaks_in_model_recode_are_rejected(shared_data):
    leaks = set(pd.read_csv(shared_data.parent / "reference/dhs_outcome_leaks.csv").column)
    assert not leaks & {column for variable in choose_variables().values() for column in variable.sources}
    table = read_table(shared_data / "dhs/ZZKR62DT.zip")
    varying = {name for name in leaks if table[name].nunique() > 1}
    extra = {f"x_{name}": {"column": name, "range": [0, 9999]} for name in varying}
    with pytest.raises(FindingsError) as error:
        prepare_survey(table, choose_variables(extra))
    assert {finding.column for finding in error.value.findings} == varying
