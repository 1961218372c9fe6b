import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from analysis_lib.data import Source, define_cohort
from analysis_lib.evaluate import Estimate
from analysis_lib.report import Report, cite, figures

MARKUP = "=<script>$\\x{$ *a*"


def test_user_text_is_escaped_in_html_figures_and_csv(outputs, tmp_path):
    report = Report()
    report.say(MARKUP)
    report.points([MARKUP])
    report.methods("Text.", heading=MARKUP)
    report.table(pd.DataFrame({MARKUP: [MARKUP]}, [MARKUP]), "t", MARKUP, notes=[MARKUP])
    report.figure(figures.plot_intervals({MARKUP: Estimate(1, 0.5, 2)}, MARKUP, log=True), "f", MARKUP, MARKUP)
    assert all("<script" not in html and "&lt;script" in html for html in outputs)
    assert (tmp_path / "tables/t.csv").read_text().count(f"'{MARKUP}") == 3


def test_figures_are_saved_at_300_dpi_and_as_pdf_without_type_3_fonts(outputs, tmp_path):
    Report().figure(figures.plot_intervals({"a": Estimate(1, 0.5, 2)}, "Ratio"), "f", "A figure.", "Dots.")
    with Image.open(tmp_path / "figures/f.png") as image:
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        assert image.width == 5.5 * 300
    pdf = (tmp_path / "figures/f.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf


@pytest.mark.parametrize("formats", [[], ["png"]])
def test_only_requested_figure_formats_are_rendered(outputs, tmp_path, monkeypatch, formats):
    monkeypatch.setenv("COMPENDIUM_FIGURE_FORMATS", " ".join(formats))
    report = Report()
    report.figure(figures.plot_intervals({"a": Estimate(1, 0.5, 2)}, "Ratio"), "f", "A figure.", "Dots.")
    assert [path.name for path in tmp_path.glob("figures/*")] == [f"f.{suffix}" for suffix in formats]
    assert len(outputs) == len(formats)
    assert report.refer_to("f") == "Figure 1"


def test_record_is_plain_json_and_simulated_results_are_marked(outputs, tmp_path):
    report = Report()
    report.table(pd.DataFrame({"AUC": [Estimate(0.812, 0.7, 0.9), Estimate(np.nan)]}), "t", "Scores.")
    report.results(auc=Estimate(np.float64(0.8), 0.7, 0.9), slope=Estimate(np.nan), rows=np.int64(3))
    report.warn(f"Few deaths {cite('cox1972')}.", advice="Set `predictors`.")
    report.close()
    assert all(text in outputs[0] for text in ("Table 1", "Simulated data.", "0.81 (0.70", "not estimable"))
    record = json.loads((tmp_path / "results.json").read_text())
    assert [record["results"][key] for key in ("auc_low", "slope", "rows")] == [0.7, None, 3]
    assert record["warnings"] == ["Few deaths (Cox 1972). Set `predictors`."]
    assert (tmp_path / "tables/estimates.csv").read_text() == "name,value,low,high\nauc,0.8,0.7,0.9\nslope,,,\n"


def test_non_ascii_csv_has_a_byte_order_mark(outputs, tmp_path):
    Report().csv(pd.DataFrame({"Région": ["≥65"]}), "t")
    assert (tmp_path / "tables/t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert pd.read_csv(tmp_path / "tables/t.csv").to_dict("list") == {"Région": ["≥65"]}


def test_cohort_records_findings_and_states_the_parameters(outputs, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.normal(60, 9, 300).round(1), "stay": random.normal(6, 1, 300).round(1)})
    table["died"] = random.integers(0, 2, 300)
    table.loc[0, "stay"] = 4000
    table.loc[1:3, "age"] = 150
    variables = {"age": {"range": [18, 110]}, "older": {"expression": "age > 65"}}
    options = {"where": "stay > 4", "variables": variables, "duplicates": "drop", "unit_name": "patients"}
    cohort = define_cohort(Source(table, "a.csv", ""), outcome="died", **options)
    report = Report()
    report.cohort(cohort)
    assert not any("warning" in html for html in outputs)
    report.answer("The answer.")
    assert "warning" in outputs[-1]
    report.close()
    record = json.loads((tmp_path / "results.json").read_text())
    assert [(finding["code"], finding["column"]) for finding in record["findings"]] == [("extreme-value", "stay")]
    assert record["warnings"][0].startswith(record["findings"][0]["message"])
    methods = " ".join(block.text for block in report.manuscript.methods["Data source and participants"])
    for phrase in (
        "patients with stay above 4",
        "as age above 65",
        "above 110",
        "were removed",
        "(n = 3 ",
    ):
        assert phrase in methods
