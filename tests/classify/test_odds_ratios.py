import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from analysis_lib.classify import SplineLogistic, odds_ratios
from analysis_lib.data import Codebook, with_codebook
from analysis_lib.errors import InputError

PREDICTORS = ["age", "smokes", "site"]
# R 4.5.3 with survey 4.5, on survey(): the odds ratio and its limits for age, smokes, head and leg, then the
# Wald test of site. glm with confint.default; svyglm with confint and regTermTest.
IN_R = {
    "plain": [1.04616, 1.0342, 1.05826, 1.94372, 1.47959, 2.55345,
        2.82823, 2.12286, 3.76798, 0.813065, 0.560209, 1.18005, 1.80208e-14],
    "clinic": [1.04616, 1.03227, 1.06025, 1.94372, 1.50404, 2.51195,
        2.82823, 1.99018, 4.01919, 0.813065, 0.55994, 1.18062, 1.74162e-06],
    "weight": [1.04499, 1.03211, 1.05803, 1.92298, 1.42957, 2.58669,
        2.7055, 1.97819, 3.70023, 0.80257, 0.535582, 1.20265, 3.3003e-11],
    "clinic, weight, region": [1.04499, 1.02857, 1.06167, 1.92298, 1.45757, 2.53701,
        2.7055, 1.83014, 3.99956, 0.80257, 0.514974, 1.25078, 1.28972e-05],
}  # fmt: skip


def simulate_survey(rows=1200):
    random = np.random.RandomState(5)  # Its stream never changes, so R's figures stay true.
    people = pd.DataFrame({"age": random.normal(50, 12, rows).round(), "smokes": 1 * (random.rand(rows) < 0.3)})
    people["site"] = pd.Categorical(random.choice(["arm", "head", "leg"], rows, p=[0.5, 0.3, 0.2]))
    people["clinic"] = np.arange(rows) % 24
    log_odds = (
        (people.age - 75) / 20
        + 0.7 * people.smokes
        + (people.site == "head")
        + random.normal(0, 0.5, 24)[people.clinic]
    )
    people["y"] = 1 * (random.rand(rows) < expit(log_odds))
    return people.assign(region=people.clinic % 4, weight=random.uniform(1, 6, rows).round(1))


def extract_ratios(table, column="Odds ratio"):
    return np.array([[ratio.value, ratio.low, ratio.high] for ratio in table[column]])


@pytest.fixture
def people():
    return simulate_survey()


@pytest.mark.parametrize("design", IN_R)
def test_ratios_intervals_and_tests_equal_r(people, design):
    parts = {name: people[name].to_numpy() if name in design else None for name in ("clinic", "weight", "region")}
    table = odds_ratios(
        people[PREDICTORS], people.y, parts["clinic"], parts["weight"], strata=parts["region"], per_unit=True
    )
    assert list(table.index.get_level_values(1)) == ["per 1", "1 vs 0", "head vs arm", "leg vs arm"]
    assert [*extract_ratios(table).ravel(), table.p.iloc[-1]] == pytest.approx(IN_R[design], rel=1e-4)


def test_crude_ratio_matches_cross_product_and_woolf_interval(people):
    cells = pd.crosstab(people.smokes, people.y).to_numpy()
    ratio = cells[0, 0] * cells[1, 1] / cells[0, 1] / cells[1, 0]
    error = np.sqrt((1 / cells).sum())
    result = extract_ratios(odds_ratios(people[PREDICTORS], people.y, crude=True), "Crude")[1]
    assert result == pytest.approx(ratio * np.exp(np.array([0, -1.959964, 1.959964]) * error), rel=1e-5)


def test_numbers_compare_their_quartiles_and_get_splines_on_request(people):
    X = people[PREDICTORS].assign(age=people.age.mask(people.index % 5 < 2))
    high, low = X.age.quantile([0.75, 0.25], interpolation="nearest")
    linear = odds_ratios(X, people.y)
    assert linear.index[0] == ("age", f"{high:g} vs {low:g}")
    per_year = odds_ratios(X, people.y, per_unit=True)
    assert extract_ratios(linear)[0] == pytest.approx(extract_ratios(per_year)[0] ** (high - low))
    assert linear.attrs["curves"] == {}
    curve = odds_ratios(X, people.y, model=SplineLogistic()).attrs["curves"]["age"]
    truth = (np.array(curve["values"]) - curve["against"]) / 20
    assert np.log([ratio.value for ratio in curve["ratios"]]) == pytest.approx(truth, abs=0.6)


def test_missing_values_cause_no_spurious_effect():
    random = np.random.default_rng(0)
    cause = random.normal(size=20_000)
    y = random.random(20_000) < expit(1.5 * cause - 1)
    X = pd.DataFrame(
        {"cause": cause, "echo": cause + random.normal(size=20_000), "smokes": random.choice(["no", "yes"], 20_000)}
    )
    X.loc[random.random(20_000) < 0.4, "cause"] = np.nan
    X.loc[y & (random.random(20_000) < 0.5), "smokes"] = None
    table = odds_ratios(X, y)
    assert extract_ratios(table)[1:, 0] == pytest.approx(1, abs=0.12)
    assert f"{len(X.dropna()):,} complete cases of 20,000" in table.attrs["remarks"][0]


def test_missing_values_never_get_an_indicator(people):
    X = people[PREDICTORS].assign(packs=(people.index % 7).where(people.smokes == 1))
    complete = X.dropna()
    table = odds_ratios(X, people.y, crude=True)
    expected = odds_ratios(complete, people.y[complete.index], crude=True)
    for column in ("Crude", "Odds ratio"):
        assert extract_ratios(table, column) == pytest.approx(extract_ratios(expected, column), nan_ok=True)
    assert np.isnan(extract_ratios(table.loc["smokes"])).all()
    assert np.isnan(extract_ratios(odds_ratios(X.assign(ward=None, age=np.nan), people.y, crude=True))).all()


def test_reference_is_first_level_not_mode(people):
    X = pd.DataFrame({"anaemia": np.where(people.smokes == 1, "no", "yes")})
    assert odds_ratios(X, people.y).Reference.tolist() == ["no"]
    assert odds_ratios(X, people.y, references={"anaemia": "yes"}).Reference.tolist() == ["yes"]


@pytest.mark.parametrize(
    ("options", "parameter"),
    [
        ({"y": np.arange(1200) % 2 * 9}, "`y`"),
        ({"y": [0, 1]}, "`y`"),
        ({"y": ["no", "yes"] * 600}, "`y`"),
        ({"X": np.zeros((1200, 2))}, "`X`"),
        ({"groups": [1, None] * 600}, "`groups`"),
        ({"groups": [1, 2]}, "`groups`"),
        ({"strata": [1, np.nan] * 600}, "`strata`"),
        ({"weights": [1, -1] * 600}, "`weights`"),
        ({"weights": [1, np.nan] * 600}, "`weights`"),
        ({"curves": ["aeg"]}, "`curves`"),
        ({"curves": ["site"]}, "`curves`"),
        ({"n_knots": 2}, "`n_knots`"),
        ({"model": "logistic"}, "`model`"),
    ],
)
def test_invalid_arguments_are_named(people, options, parameter):
    with pytest.raises(InputError, match=parameter):
        odds_ratios(**{"X": people[PREDICTORS], "y": people.y} | options)


def test_estimates_that_do_not_exist_are_named(people):
    X = people[PREDICTORS].assign(
        ward=np.where((people.y == 0) & (people.clinic < 3), "day", "main"),
        months=people.age * 12,
        carrier=1 * ((people.y == 0) & (people.index < 57)),
        code=(people.index % 200).astype(str),
    )
    table = odds_ratios(X, people.y)
    notes = table.Note.droplevel(1)
    assert notes["carrier"] == "Not estimable: no events"
    assert notes["ward"] == "Not estimable: no events at the reference level"
    assert "too many to list" in notes["code"]
    assert any("'code' are too many" in note for note in table.attrs["remarks"])
    assert notes[["age", "months"]].str.startswith("Not estimable: collinear").all()
    assert list(np.isnan(extract_ratios(table)[:, 0])) == list(table.Note != "")


def test_rare_values_are_suppressed(people):
    site = people.site.cat.add_categories("ear").mask(people.index < 4, "ear")
    text = odds_ratios(
        people[PREDICTORS].assign(site=site, dose=np.where(people.index == 9, 4321, 0)), people.y
    ).to_string()
    assert "(other levels)" in text
    assert "ear" not in text
    assert "4321" not in text


def test_too_little_information_gives_no_interval(people):
    X, y = people[PREDICTORS], people.y
    few = odds_ratios(X, y, people.region.to_numpy())
    assert np.isfinite(extract_ratios(few)[:, 0]).all()
    assert np.isnan(extract_ratios(few)[:, 1:]).all()
    assert set(few.Note) == {"No interval: too few clusters"}
    assert few.p.isna().all()
    heavy = odds_ratios(X, y, weights=np.where(people.index == 0, 1e6, 1))
    assert heavy.Note.str.contains("nearly all the weight").all()
    in_one_clinic = odds_ratios(X.assign(pilot=people.clinic == 0), y, people.clinic.to_numpy())
    assert in_one_clinic.Note.iloc[-1] == "No interval: rests on one or two clusters"
    wide = odds_ratios(pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3000))), np.arange(60) % 2)
    assert wide.Note.str.startswith("Not estimable").all() and wide.p.isna().all()


def test_cluster_level_variable_with_few_clusters_gets_wider_interval(people):
    table = odds_ratios(people[PREDICTORS].assign(beds=people.clinic**2), people.y, people.clinic.to_numpy())
    assert list(table.Note.str.startswith("Interval widened")) == [False] * 4 + [True]


def test_terms_that_outnumber_the_groups_keep_their_intervals(people):
    X = people[PREDICTORS].assign(day=(people.index // 24 % 30).astype(str))
    table = odds_ratios(X, people.y, people.clinic.to_numpy())
    assert "with 23 degrees of freedom" in table.attrs["remarks"][-1]
    assert np.isfinite(extract_ratios(table)).all()
    assert table.p.iloc[0] < 0.001
    assert np.isnan(table.p.iloc[-1])


def test_invariant_to_weight_scale_and_zero_weight_rows(people):
    X = people[PREDICTORS]
    y = people.y
    weights = np.where(people.y == 1, 1, 500.0)
    assert extract_ratios(odds_ratios(X, y, weights=weights / 1e6)) == pytest.approx(
        extract_ratios(odds_ratios(X, y, weights=weights))
    )
    halved = odds_ratios(X, y, weights=weights * (people.index < 600))
    assert extract_ratios(halved)[:, 0] == pytest.approx(
        extract_ratios(odds_ratios(X[:600], y[:600], weights=weights[:600]))[:, 0]
    )


def test_crude_ratios_state_their_own_degrees_of_freedom():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"ward": random.choice(list("abcd"), 900), **{f"x{n}": random.normal(size=900) for n in range(4)}})
    table = odds_ratios(X, 1 * (random.random(900) < 0.3), groups=np.arange(900) % 6, crude=True)
    # svyglm leaves six groups less one for each coefficient: 2 for the four wards, and 4 for a number.
    assert "5 degrees of freedom when adjusted, and 2 to 4 when crude. With so few" in table.attrs["remarks"][-1]


def test_declared_missing_codes_are_missing_and_labelled_codes_are_levels():
    rng = np.random.default_rng(0)
    age = rng.normal(60, 10, 800)
    site = rng.integers(1, 4, 800)
    y = 1 * (rng.random(800) < 1 / (1 + np.exp((65 - age) / 10)))
    unknown = np.arange(800) % 20 == 0
    names = {1: "arm", 2: "leg", 3: "neck"}
    coded = pd.DataFrame({"age": np.where(unknown, 999, age), "site": site})
    coded = with_codebook(coded, Codebook(values={"site": names}, missing={"age": [999]}))
    plain = pd.DataFrame({"age": np.where(unknown, np.nan, age), "site": pd.Series(site).map(names)})
    pd.testing.assert_frame_equal(odds_ratios(coded, y), odds_ratios(plain, y))


def test_five_unweighted_events_give_the_cross_product_ratio():
    X = pd.DataFrame({"exposed": np.repeat([1, 0], 50)})
    y = np.isin(np.arange(100), [0, 1, 2, 50, 51]).astype(int)
    assert odds_ratios(X, y)["Odds ratio"].iloc[0].value == pytest.approx((3 * 48) / (47 * 2))
