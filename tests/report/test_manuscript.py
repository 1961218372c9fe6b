import docx
import numpy as np
import pandas as pd
import pytest
import yaml

from analysis_lib import PROJECT
from analysis_lib.evaluate import Estimate
from analysis_lib.report import Report, cite, figures, show_checklist
from analysis_lib.report.bibliography import format_bibliography, load_bibliography
from analysis_lib.report.blocks import AuthorPrompt, Heading, Paragraph
from analysis_lib.report.formatting import format_count_pair
from analysis_lib.report.manuscript import merge_labels

FRAME = pd.DataFrame({"n": [1, 2]}, pd.Index([2017, 2018], name="Year"))


def summarise_blocks(blocks):
    return [getattr(block, "label", None) or block.text for block in blocks]


@pytest.fixture
def report(outputs):
    report = Report()
    report.set_outline("Risk of death", ["table_one", "effects"], [])
    report.table(FRAME, "sample_size", "Sample size.")
    report.table(FRAME, "table_one", "Characteristics.", notes=["A footnote."])
    report.write_results(f"We analysed 3 ({report.refer_to('table_one')}).", heading="Participants")
    report.table(FRAME, "effects", "Effects.")
    report.table(FRAME, "equation", "Equation.")
    report.verbatim("y = x")
    report.write_results(f"It rose {cite('gray1988')} ({report.refer_to('effects', 'absent')}).", heading="Effects")
    report.say("Set `folds`.")
    report.methods(f"We fitted {cite('fine1999', 'cox1972', 'efron1977')}.", heading="Models")
    report.methods("None.", heading="Missing data")
    report.methods(f"Again {cite('cox1972')}.", heading="Models")
    report.write_abstract("Methods", "A cohort.")
    report.write_abstract("Results", "It rose.")
    report.answer("Open `model.json`.")
    report.warn("Few deaths.", advice="Set `predictors`.")
    return report


def test_sections_are_in_journal_order(report):
    sections = report.manuscript.assemble()
    expected = ["Abstract", "Introduction", "Methods", "Results", "Discussion", "Declarations", "References"]
    assert list(sections) == ["", *expected, "Supplement"]
    assert [(type(block), block.run_in_heading) for block in sections["Abstract"]] == [
        (AuthorPrompt, "Background"),
        (Paragraph, "Methods"),
        (Paragraph, "Results"),
        (AuthorPrompt, "Conclusions"),
    ]
    assert sections["Discussion"][1:] == [Heading("Limitations"), Paragraph("Few deaths.")]


def test_table_order_and_supplement_numbering(report):
    sections = report.manuscript.assemble()
    assert summarise_blocks(sections["Results"]) == [
        "Participants",
        "We analysed 3 (Table 1).",
        "Table 1",
        "Effects",
        "It rose [4] (Table 2).",
        "Table 2",
        "Further details are given in Tables S1 and S2.",
    ]
    assert summarise_blocks(sections["Supplement"]) == ["Table S1", "Table S2", "y = x"]
    with pytest.raises(KeyError, match="absent"):
        report.refer_to("absent")


def test_references_are_numbered_in_reading_order(report, outputs):
    sections = report.manuscript.assemble()
    assert summarise_blocks(sections["Methods"]) == [
        "Models",
        "We fitted [1–3].",
        "Again [2].",
        "Missing data",
        "None.",
    ]
    [references] = sections["References"]
    assert [item.split()[0] for item in references.items] == ["Fine", "Cox", "Efron", "Gray"]
    assert any("(Fine and Gray 1999; Cox 1972; Efron 1977)" in html for html in outputs)
    with pytest.raises(KeyError, match="nobody2000"):
        cite("nobody2000")


def test_book_lists_every_reference():
    assert sum(len(text.splitlines()) for text in format_bibliography().values()) == len(load_bibliography())


def test_word_file_has_page_numbers_attached_notes_and_no_software_advice(report, tmp_path):
    report.close()
    document = docx.Document(tmp_path / "manuscript.docx")
    assert 'w:instr="PAGE"' in document.sections[0].footer._element.xml
    assert not any("`" in paragraph.text for paragraph in document.paragraphs)
    table = document.tables[0]
    assert [row.cells[0].text for row in table.rows] == ["Year", "2017", "2018"]
    assert table.rows[-1].cells[0].paragraphs[0].paragraph_format.keep_with_next
    assert table._tbl.getnext().text == "A footnote."


def test_notebook_without_an_outline_keeps_its_answer_and_tables_in_the_main_text(outputs, tmp_path):
    report = Report()
    text = "=<script> <w:p/> & \ue000x\ue001 \x01"
    index = pd.MultiIndex.from_tuples([("a", "x"), ("a", text), ("b", text)], names=["Outer", "Inner"])
    report.table(pd.DataFrame({"AUC": [Estimate(0.812, 0.7, 0.9), Estimate(np.nan), 1200]}, index), "t", text)
    report.table(FRAME, "u", "Not for the journal.", manuscript=False)
    report.table(pd.DataFrame([["a long word"] * 14], columns=[f"Measurement{n}" for n in range(14)]), "wide", "Wide.")
    report.figure(figures.plot_intervals({"a": Estimate(1, 0.5, 2)}, "Ratio"), "f", "A figure.", "Dots.")
    report.methods("We did this.")
    report.answer("We found that.")
    report.close()
    document = docx.Document(tmp_path / "manuscript.docx")
    assert [[cell.text for cell in row.cells] for row in document.tables[0].rows] == [
        ["Outer", "Inner", "AUC"],
        ["a", "x", "0.81 (0.70\xa0to\xa00.90)"],
        ["", text[:-1], "not estimable"],
        ["b", text[:-1], "1,200"],
    ]
    paragraphs = {paragraph.text for paragraph in document.paragraphs}
    assert paragraphs >= {"A title", "Results. We found that.", "We did this.", "Table 2. Wide. Simulated data."}
    assert (len(document.tables), len(document.inline_shapes)) == (2, 1)
    assert [page.page_width > page.page_height for page in document.sections] == [False, True, False]


def test_crowded_table_leaves_room_for_a_percentage(outputs, tmp_path):
    report = Report()
    sentence = "a few short words " * 5
    report.table(pd.DataFrame({"a": [sentence], "b": [sentence], "c": [sentence], "I": ["74%"]}), "t", "Crowded.")
    report.close()
    # Times at 9 points: a digit is 0.5 em and the sign 0.833. Word pads a cell by 5.4 points on each side.
    assert docx.Document(tmp_path / "manuscript.docx").tables[0].columns[-1].width.pt > 9 * 1.833 + 2 * 5.4


@pytest.mark.parametrize(
    ("guideline", "item_count", "table_one_item", "missing_data_item"),
    [("tripod_ai", 52, "20b", "11"), ("strobe", 34, "14a", "12c")],
)
def test_checklist_references_only_existing_items(
    report, tmp_path, guideline, item_count, table_one_item, missing_data_item
):
    show_checklist(report, guideline, {"2": ["effects", "absent"]})
    locations = pd.read_csv(tmp_path / f"tables/{guideline}.csv", index_col="Item")["Answered in"]
    assert len(locations) == item_count
    assert list(locations[[table_one_item, missing_data_item, "2"]]) == ["Table 1", "Methods (Missing data)", "Table 2"]
    items = yaml.safe_load((PROJECT / "data" / f"{guideline}.yml").read_bytes())
    assert all(len(entry) in (3, 4) for entry in items.values())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See Table 2, Table S1 and Figure 1.", "See Tables 2 and S1 and Figure 1."),
        ("(Table 2 and Figure 2)", "(Table 2 and Figure 2)"),
        ("It is in Table 1 and Table 2 gives more.", "It is in Table 1 and Table 2 gives more."),
    ],
)
def test_labels_of_one_type_are_cited_together(text, expected):
    assert merge_labels(text) == expected


def test_page_sets_parameters_as_code_and_does_not_repeat_a_run_in_heading(outputs):
    report = Report()
    report.methods("First.", heading="Data")
    report.methods("Second.", heading="Data")
    report.warn("A limitation.", advice="Set `measure`, not `<b>`.")
    assert ["Data." in html for html in outputs] == [True, False, False]
    assert "<code>measure</code>, not `&lt;b&gt;`" in outputs[-1]


def test_csv_splits_a_pair_of_counts_that_a_spreadsheet_would_read_as_a_date(outputs, tmp_path):
    cells = [format_count_pair(3, 44), format_count_pair(1200, 3000), "–"]
    report = Report()
    report.table(pd.DataFrame({"Events/n": cells}, pd.Index(["1-2", "b", "c"], name="Level")), "t", "Counts.")
    assert [row[1] for row in report.blocks[-1].rows] == ["3/44", "1,200/3,000", "–"]
    saved = pd.read_csv(tmp_path / "tables/t.csv").dropna()
    assert saved.to_dict("list") == {"Level": ["1-2", "b"], "Events": [3, 1200], "n": [44, 3000]}
