import numpy as np
import pytest

from analysis_lib.data.design import SurveyDesign, compute_effective_size, scale_fitting_weights
from analysis_lib.errors import InputError

ROW = np.arange(120)
X, WEIGHT, PSU = np.c_[np.sin(ROW), ROW % 7], 1 + ROW % 5, ROW // 10


def compute_means_and_influence():
    means = WEIGHT @ X / WEIGHT.sum()
    return means, (X - means) * (WEIGHT / WEIGHT.sum())[:, None]


# R 4.5, survey 4.5: SE(svymean(~a + b, svydesign(~psu, strata, weights = ~w))), and degf.
@pytest.mark.parametrize(
    ("strata", "errors", "df"), [(None, [0.07417868, 0.16660773], 11), (PSU % 3, [0.08148436, 0.18196741], 9)]
)
def test_errors_and_degrees_of_freedom_are_rs(strata, errors, df):
    design = SurveyDesign.from_clusters(PSU, strata)
    assert np.sqrt(design.compute_covariance(compute_means_and_influence()[1]).diagonal()) == pytest.approx(
        errors, abs=1e-7
    )
    assert (design.degrees_of_freedom, design.compute_residual_df(3)) == (df, df - 2)


def test_case_control_case_weights_sum_to_case_count():
    is_case = ROW < 30
    scaled = scale_fitting_weights(np.where(is_case, 0.001, 0.5), is_case)
    assert (scaled[is_case].sum(), scaled[-1] / scaled[0]) == pytest.approx((30, 500))
    assert compute_effective_size([1, 1, 2]) == pytest.approx(16 / 6)


@pytest.mark.parametrize(
    ("groups", "strata", "parameter"),
    [
        ([1, np.nan, 2], None, "`groups`"),
        (["a", None, "b"], None, "`groups`"),
        ([1, 2, 3], [1, None, 1], "`strata`"),
        ([1, 2, 3], [1, 2], "`strata`"),
    ],
)
def test_missing_or_misaligned_identifiers_are_refused(groups, strata, parameter):
    with pytest.raises(InputError, match=parameter):
        SurveyDesign.from_clusters(groups, strata)


@pytest.mark.parametrize("weight", [1, 0.1, 1e200, 1 / 3])
def test_effective_size_of_equal_weights_is_exactly_their_count(weight):
    assert [compute_effective_size(np.full(count, weight)) for count in range(200)] == list(range(200))
