import math

import pytest

from analysis_lib.evaluate import Estimate
from analysis_lib.report.formatting import (
    decapitalise_label,
    format_measurement,
    format_p_clause,
    format_percent,
    format_quartiles,
    format_ratio,
)


@pytest.mark.parametrize(
    ("ratio", "expected"),
    [
        ((1.5, 1.2, 1.9), "1.50 (1.20 to 1.90)"),
        ((0.9971, 0.9942, 0.9999), "0.997 (0.994 to 1.000)"),
        ((0.0042, 0.0011, 0.016), "0.0042 (0.0011 to 0.0160)"),
        ((0.12, 0.004, 0.9), "0.120 (0.004 to 0.900)"),
        ((1.00002, 1.00001, 1.00003), "1.00002 (1.00001 to 1.00003)"),
        ((42.1, 1e-9, 1e12), "42.10 (<0.001 to >10,000)"),
        ((250.4, 31.2, math.inf), "250 (31.20 to ∞)"),
        ((math.nan,), "not estimable"),
    ],
)
def test_ratio_has_enough_digits(ratio, expected):
    assert format_ratio(Estimate(*ratio), "") == expected


def test_estimate_gets_the_digits_that_distinguish_it_from_its_limits():
    assert Estimate(0.33, 0.29, 0.38).text(".1f") == "0.33 (0.29 to 0.38)"
    assert Estimate(0.99991, 0.99987, 0.99994).text(".1%") == "99.991% (99.987% to 99.994%)"
    assert Estimate(1.5, 1.2, 1.9).text(".2f") == "1.50 (1.20 to 1.90)"


def test_small_percentage_does_not_round_to_zero():
    assert [format_percent(value) for value in (0, 0.00042, 0.00999, 0.045, 1)] == [
        "0.0%", "0.042%", "1.0%", "4.5%", "100.0%",
    ]  # fmt: skip


def test_year_has_no_thousands_separator():
    assert [format_measurement(value) for value in (1987.2, 25_300, 0.5, 61.27, 120)] == [
        "1987", "25,300", "0.5", "61.3", "120",
    ]  # fmt: skip


def test_p_clause():
    assert [format_p_clause(p) for p in (1e-9, 0.0123, 0.316, 0.999)] == [
        "p < 0.001", "p = 0.012", "p = 0.32", "p > 0.99",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("label", "expected"),
    [("Post-ERCP pancreatitis", "post-ERCP pancreatitis"), ("Child-Pugh class",) * 2, ("HIV-RNA",) * 2],
)
def test_label_in_a_sentence_keeps_abbreviations_and_eponyms(label, expected):
    assert decapitalise_label(label) == expected


def test_ratio_whose_interval_excludes_one_does_not_print_one():
    assert format_ratio(Estimate(0.684, 0.47, 0.997), "") == "0.684 (0.470 to 0.997)"
    assert format_ratio(Estimate(0.684, 0.47, 1.003), "") == "0.68 (0.47 to 1.00)"


@pytest.mark.parametrize(
    ("quartiles", "expected"),
    [
        ([(10, 10.6, 11.1), (10, 10.5, 11)], ["10.6 (10.0 to 11.1)", "10.5 (10.0 to 11.0)"]),
        ([(0, 1, 2)], ["1 (0 to 2)"]),
        ([(0.01, 0.05, 120)], ["0.05 (0.01 to 120.00)"]),
        ([(1990, 1995, 2001)], ["1995 (1990 to 2001)"]),
    ],
)
def test_quartiles_of_a_row_have_the_same_decimals(quartiles, expected):
    assert format_quartiles(quartiles) == expected
