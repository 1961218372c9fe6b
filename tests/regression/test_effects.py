import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from analysis_lib.data import Codebook, with_codebook
from analysis_lib.regression import GLM, ModelData, build_design_info, estimate_effects, pool_results
from analysis_lib.regression.comparisons import compute_round_quantiles
from analysis_lib.regression.design_info import OTHER_LEVELS

COVARIATES = ["site", "age", "smokes"]


def estimate(table, covariates=COVARIATES, outcome="died", family="binomial", terms=None, firth=False, **options):
    data = ModelData.read(table, outcome, covariates, family=family).drop_incomplete()
    return estimate_effects(GLM(data, firth).fit, data, build_design_info(data, **terms or {}), **options)


def test_crude_and_adjusted_ratios_use_the_same_rows(patients):
    patients.loc[patients.index % 4 == 0, "age"] = np.nan
    effects = estimate(patients)
    long = effects.to_long().set_index(["model", "variable", "level"])
    complete = patients.dropna()
    for model, formula in {"crude": "died ~ site", "adjusted": "died ~ site + age + smokes"}.items():
        expected = smf.logit(formula, complete).fit(disp=False)
        row = [*np.exp([expected.params.iloc[2], *expected.conf_int().iloc[2]]), expected.pvalues.iloc[2]]
        assert_allclose(long.loc[model, "site", "leg"], row, rtol=1e-6)
    assert list(long) == ["estimate", "low", "high", "p"]
    site = effects.table.query("variable == 'site'")
    assert (
        site[["rows", "events"]].to_numpy().tolist()
        == complete.groupby("site", observed=True).died.agg(["size", "sum"]).to_numpy().tolist()
    )
    assert_allclose(site["joint_p"], expected.wald_test(np.eye(5)[1:3], scalar=True).pvalue)
    assert len(effects.data) == effects.adjusted.nobs == len(complete)


def test_codebook_gives_units_references_and_steps(patients):
    codebook = Codebook(units={"age": "years"}, references={"site": "leg", "smokes": "1"}, steps={"age": 5})
    table = estimate(with_codebook(patients, codebook)).table.set_index("level")
    default = estimate(patients).table.set_index("level")
    assert table.index.tolist() == ["leg", "arm", "head", "per 5 years", "1", "0"]
    expected = default["coef"][["leg", "per 1", "1"]] * [-1, 5, -1]
    assert_allclose(table["coef"][["arm", "per 5 years", "0"]], expected)


def test_modifiers_are_fitted_separately(patients):
    effects = estimate(patients, interactions=[["smokes", "site"], ["smokes", "age"]])
    modifiers = effects.to_modifiers()
    by_site = smf.logit("died ~ site + age + site:smokes", patients).fit(disp=False)
    assert_allclose(modifiers[["low", "high"]][:3], np.exp(by_site.conf_int()[-3:]), rtol=1e-6)
    by_age = smf.logit("died ~ site + age * smokes", patients).fit(disp=False)
    ages = modifiers["level"][3:].str.removeprefix("at ").astype(float)
    assert_allclose(ages, patients.age.quantile([0.25, 0.5, 0.75]), atol=0.1)
    assert_allclose(np.log(modifiers["estimate"][3:]), by_age.params["smokes"] + ages * by_age.params["age:smokes"])
    assert_allclose(modifiers["p_interaction"][3:], by_age.pvalues["age:smokes"])


def test_spline_recovers_nonlinear_effect_and_tests_linearity():
    x, z, noise = np.random.default_rng(0).uniform(-2, 2, (3, 5000))
    table = pd.DataFrame({"x": x, "z": z, "y": x**2 + z + noise})
    effects = estimate(table, ["x", "z"], "y", "gaussian", {"curves": ["x", "z"], "n_knots": 5})
    curve = effects.curves["x"]
    assert_allclose(curve["estimate"], curve.index**2 - curve["base"] ** 2, atol=0.15)
    assert effects.nonlinearity_p["x"] < 1e-9 < 0.01 < effects.nonlinearity_p["z"]
    assert effects.table["estimate"].iloc[1] == pytest.approx(2, abs=0.15)


def test_missing_estimate_reports_cause(patients):
    table = patients.assign(
        spared=1 * ((patients.died == 0) & (patients.index < 50)),
        shock=np.where((patients.died == 1) & (patients.index < 50), "yes", "no"),
        months=12 * patients.age,
        constant=3,
    )
    covariates = [*COVARIATES, "spared", "shock", "months", "constant"]
    notes = estimate(table, covariates).table.groupby("variable")["note"].last().str.removeprefix("not estimable: ")
    expected = {"spared": "no events", "shock": "only events", "constant": "does not vary", "site": "", "smokes": ""}
    assert notes.to_dict() == expected | dict.fromkeys(["age", "months"], "collinear with other terms")
    penalised = estimate(table, ["spared", "shock"], firth=True).to_long()
    assert penalised[["estimate", "low", "high", "p"]].notna().all(axis=None)


def test_rare_levels_and_values_are_not_named(patients):
    site = patients.site.cat.add_categories("ear").mask(patients.index < 4, "ear")
    table = patients.assign(site=site, dose=np.where(patients.index == 9, 4321, 0))
    effects = estimate(table, ["site", "dose"], terms={"pool_rare": True}).table
    assert effects["level"].tolist() == ["arm", "head", "leg", OTHER_LEVELS, "0", OTHER_LEVELS]
    assert effects.loc[effects["level"] == OTHER_LEVELS, "estimate"].isna().all()


def test_imputed_data_sets_share_one_design(patients):
    observed = patients.assign(age=patients.age.mask(patients.index % 3 == 0))
    data = ModelData.read(observed, "died", COVARIATES, family="binomial")
    design_info = build_design_info(data, curves=["age"])
    imputed = [observed.fillna({"age": pd.Series(np.roll(patients.age, shift))}) for shift in range(1, 4)]
    models = [GLM(ModelData.read(table, "died", COVARIATES, family="binomial")) for table in imputed]
    pooled = estimate_effects(lambda info: pool_results([each.fit(info) for each in models]), data, design_info)
    separate = [estimate_effects(model.fit, data, design_info).table for model in models]
    coef, se = (np.array([table[column] for table in separate]) for column in ("coef", "se"))
    assert_allclose(pooled.table["coef"], coef.mean(axis=0))
    assert_allclose(pooled.table["se"] ** 2, (se**2).mean(axis=0) + 4 / 3 * coef.var(axis=0, ddof=1))
    assert 0 < pooled.nonlinearity_p["age"] < 1


def test_quartiles_that_many_rows_share_are_still_round():
    values = np.repeat([1.2000122, 2.3999023, 3.0, 3.5996094, 4.7998047], 20)
    data = ModelData.from_arrays(pd.DataFrame({"albumin": values}), np.arange(100) % 2, family="binomial")
    assert compute_round_quantiles(data, "albumin", (0.25, 0.75)) == pytest.approx([2.4, 3.6], abs=1e-9)
