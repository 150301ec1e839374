import csv
import datetime
import importlib.util
import itertools
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bulk.scenarios import Provider, interrupted
from tests.needs import need

FULL = bool(os.environ.get("AISERVICE_TEST_FULL"))


@pytest.fixture(autouse=True)
def provider(monkeypatch, tmp_path):
    need(importlib.util.find_spec("click"), "needs the `cli` extra")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    with Provider() as provider:
        monkeypatch.setenv("MOCK", provider.url)
        monkeypatch.setenv("LEDGER", "ledger")
        monkeypatch.delitem(sys.modules, "tests.bulk.jobs", raising=False)
        yield provider


@pytest.fixture
def openpyxl():
    need(importlib.util.find_spec("openpyxl"), "needs the `excel` extra")
    return importlib.import_module("openpyxl")


def run(target, source, *options, output="out.csv", status=0):
    from click.testing import CliRunner

    from aiservice.cli.group import cli

    arguments = ["map", f"tests.bulk.jobs:{target}", str(source), "-o", str(output), *options]
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def save(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


def rows(name="out.csv"):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_the_output_has_the_inputs_columns_then_a_records_fields_and_a_second_run_pays_nothing(provider):
    save("in.csv", "id,Text,said\n007,Hello,x\n12345678901234567890,Hi,1.50\n")
    for _ in range(2):
        assert "2/2" in run("desk.note", "in.csv")
        assert rows() == [
            ["id", "Text", "said", "result_said", "letters", "tags", "error"],
            ["007", "Hello", "x", "Hello", "5", '["a"]', ""],
            ["12345678901234567890", "Hi", "1.50", "Hi", "2", '["a"]', ""],
        ]
    assert sorted(provider.asked) == ["Hello", "Hi"]


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffid,text\r\n007,"a, b"\r\n',
        "id;text\n007;a, b\n",
        "sep=;\nid;text\n007;a, b\n",
        "id\ttext\n007\ta, b",
        'id, text\n007, "a, b"\n',
        'Text\nExported by, Ada\n\nid,text\n,\n007,"a, b"\n\nid,text\n',
        'id,text,,\r007,"a, b",,\r',
        ',id,text\n,007,"a, b"\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_same_result(text):
    run("same", save("in.csv", text))
    assert rows() == [["id", "text", "result", "error"], ["007", "a, b", "a, b", ""]]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_an_encoding_is_found_and_told(encoding, caplog):
    run("same", save("in.csv", "Preis;text\r\nCrème brûlée;4,50 €\r\n", encoding))
    assert rows()[1] == ["Crème brûlée", "4,50 €", "4,50 €", ""]
    assert f"in.csv is read as {encoding}" in caplog.text


def test_a_merged_cell_holds_for_each_of_its_rows(openpyxl):
    book = openpyxl.Workbook()
    for row in [["Complaints"], ["region", "text"], ["North", "late"], [None, "broken"], [], ["South", "lost"]]:
        book.active.append(row)
    for cells in ("A1:B1", "A3:A5", "B4:B5"):
        book.active.merge_cells(cells)
    book.save("in.xlsx")
    run("same", "in.xlsx")
    assert [row[:2] for row in rows()[1:]] == [["North", "late"], ["North", "broken"], ["South", "lost"]]


def test_a_single_column_needs_no_quotes():
    run("same", save("in.csv", "text\na, b; c\n"))
    assert rows()[1] == ["a, b; c", "a, b; c", ""]


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("in.csv", "id,body\n1,text\n2,b\n", "no column 'text'.*id, body.*--column text="),
        ("in.csv", "id,text\n1,a\n2,a, b\n", "line 3: it has more values"),
        ("in.csv", 'id,text\n1,"a\n2,b\n', "line 2: its quotes"),
        ("in.csv", "text,text\na,b\n", "2 columns called"),
        ("in.csv", "text\n\x81\xff" + "\1\2" * 20, "--encoding cp1252"),
        ("in.csv", "\n", "is empty"),
        ("in.jsonl", '{"text": "a"}\n[1]\n', "line 2 is not a JSON object"),
        ("in.xls", "text\na\n", "Save it as one of those"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_before_anything_is_paid_for(name, text, told, provider):
    assert re.search(told, run("desk.say", save(name, text, "latin-1"), status=1))
    assert (provider.asked, Path("out.csv").exists()) == ([], False)


def test_cells_become_their_parameters_types_or_say_why_not():
    lines = ["No.;count;price;tags", '007;3;0.10;["a"]', "010;12.0;;", "x;many;;", "x;1.000;;", "x;1;1.500;", ";;;;"]
    save("in.csv", "\n".join(lines), "utf-16")
    told = run("typed", "in.csv", "--column", "code=no", "--encoding", "utf-16", status=1)
    assert "The first: DefinitionError: count cannot be 'many'" in told
    results = [row[-2] or row[-1] for row in rows()[1:]]
    assert results[:2] == ["('007', 3, Decimal('0.10'), ['a'])", "('010', 12, Decimal('1'), None)"]
    assert ["may mark thousands" in each for each in results[2:]] == [False, True, True]
    run("typed", save("in.csv", "code\n007\n"), "--set", "count=5")
    assert rows()[1][1].startswith("('007', 5,")


def test_a_row_that_lacks_one_of_the_required_values_fails():
    assert "The row has no code." in run("typed", save("in.csv", "code,count\n ,3\n"), status=1)


def test_a_date_that_could_be_read_two_ways_is_not_guessed():
    run("weekday", save("in.csv", "day\n2024-03-01\n3/1/2024\n45352\n86400\n"), status=1)
    assert [row[1] or row[2][-23:] for row in rows()[1:]] == ["5", *["Write it as 2024-01-31."] * 3]


def test_a_long_number_in_json_lines_reaches_a_decimal_whole():
    run("typed", save("in.jsonl", '{"code": "a", "count": 1, "price": 12345678901234567.89}'))
    assert "Decimal('12345678901234567.89')" in rows()[1][-2]


def test_json_lines_keep_their_values_exactly():
    line = '{"text": 12345678901234567890, "price": 1.10, "deep": {"a": [0.10, null, "007"]}, "none": null'
    run("same", save("in.jsonl", f'{line}}}\n\n{{"text": "é\u2028"}}\n'), output="out.jsonl")
    assert Path("out.jsonl").read_text("utf-8") == (
        f'{line}, "result": "12345678901234567890", "error": null}}\n'
        '{"text": "é\u2028", "result": "é\u2028", "error": null}\n'
    )


@settings(max_examples=25)
@given(st.lists(st.text(st.characters(codec="utf-8"), min_size=1).map("<{}>".format), min_size=1, max_size=8))
@pytest.mark.slow
def test_text_comes_through_every_format_unchanged(openpyxl, texts):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{n}.{ending}") for n, ending in enumerate(["jsonl", "csv", "xlsx", "tsv", "jsonl"])]
        files[0].write_text("".join(json.dumps({"text": each}) + "\n" for each in texts))
        for source, output in itertools.pairwise(files):
            run("same", source, "--store", "sqlite:///:memory:", output=output)
        last = [json.loads(line) for line in files[-1].read_bytes().split(b"\n")[:-1]]
    assert [(each["text"], each["result"]) for each in last] == list(zip(texts, texts, strict=True))


def test_text_that_looks_like_a_formula_stays_text(openpyxl):
    risky, numbers = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx"], ["-5", "+4930123", "-1.5e3"]
    save("in.csv", "\n".join(["=id,text", *(f'1,"{each}"' for each in risky + numbers)]))
    run("same", "in.csv")
    assert rows()[0][0] == "'=id"
    assert [row[1:3] for row in rows()[1:]] == [[f"'{each}"] * 2 for each in risky] + [[each] * 2 for each in numbers]
    run("same", "in.csv", output="out.xlsx")
    cells = [row[2] for row in openpyxl.load_workbook("out.xlsx").active.iter_rows(min_row=2)]
    assert [(cell.value, cell.data_type) for cell in cells] == [(each, "s") for each in risky + numbers]


def workbook(openpyxl, **sheets):
    book = openpyxl.Workbook()
    for title, lines in sheets.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line)
    return book


def test_excel_values_come_out_as_they_went_in(openpyxl):
    cells = [7, "007", "12345678901234567890", 0.1, datetime.datetime(2024, 1, 2), True]
    book = workbook(openpyxl, notes=[["Read me"]], data=[["March"], [], ["text", *"abcde"], cells])
    book["data"]["A4"].number_format = "000"
    book.save("in.xlsx")
    run("same", "in.xlsx")
    assert rows()[1] == ["007", "007", "12345678901234567890", "0.1", "2024-01-02", "true", "007", ""]
    run("same", "in.xlsx", output="out.xlsx")
    written = openpyxl.load_workbook("out.xlsx").active[2]
    assert ([cell.value for cell in written], written[0].number_format) == ([*cells, "007", None], "000")


def test_excel_files_that_are_ambiguous_say_so(openpyxl):
    workbook(openpyxl, one=[["text"], ["a"]], two=[["text"], ["=A1"]]).save("in.xlsx")
    assert "--sheet" in run("same", "in.xlsx", status=1)
    assert "formula in A2 has never been worked out" in run("same", "in.xlsx", "--sheet", "two", status=1)
    assert "no Excel workbook" in run("same", save("text.xlsx", "text\na\n"), status=1)
    assert "longer than an Excel cell" in run(
        "same", save("in.csv", "text\n" + "a" * 200_000), output="o.xlsx", status=1
    )
    run("same", "in.xlsx", "--sheet", "one")
    assert rows()[1] == ["a", "a", ""]


def test_a_folders_files_are_text_media_or_paths(provider):
    for name in ("in/b.txt", "in/a/c.md", "in/.hidden"):
        Path("in").mkdir(exist_ok=True)
        save(name, f"\ufeffof {name}")
    run("desk.say", "in")
    assert rows() == [["file", "result", "error"], ["a/c.md", "re: of in/a/c.md", ""], ["b.txt", "re: of in/b.txt", ""]]
    for text in ("one", "three"):
        run("size", Path(save("sizes/a", text)).parent)
        assert rows()[1] == ["a", str(len(text)), ""]
    run("desk.look", Path(save("photos/a.png", "\x89PNG", "latin-1")).parent)
    assert rows()[1] == ["a.png", "re: image_url", ""]


def test_a_cell_names_a_file_only_for_a_path_and_that_is_known_by_what_it_holds(provider):
    save("in.csv", "path,photo\na.png,a.png\n")
    for text in ("one", "three"):
        save("a.png", text)
        run("size", "in.csv")
        assert rows()[1][2] == str(len(text))
    assert "Give the folder" in run("desk.look", "in.csv", status=1)
    assert provider.asked == []


def test_a_value_that_is_its_only_columns_name_is_a_row():
    run("same", save("in.csv", "text\na\ntext\nb\n"))
    assert [row[1] for row in rows()[1:]] == ["a", "text", "b"]


def test_digits_can_answer_a_question_that_asks_for_text():
    id = re.search(r"--answer (\S+)=", run("asking", save("in.csv", "text\na\n"), status=1))[1]
    run("asking", "in.csv", "--answer", f"{id}=12345")
    assert rows()[1] == ["a", "12345", ""]


def test_the_output_never_replaces_the_input():
    Path("link.csv").symlink_to(save("in/in.csv", "text\na\n"))
    Path("hard.csv").hardlink_to("in/in.csv")
    for source, output in [("in/in.csv", each) for each in ("in/../in/in.csv", "link.csv", "hard.csv")]:
        assert "would replace the input" in run("same", source, output=output, status=1)
    assert "would replace the input" in run("same", "in", output="in/in.csv", status=1)
    assert rows("in/in.csv") == [["text"], ["a"]]


def test_a_job_that_stops_leaves_the_old_output_as_it_was():
    save("out.csv", "old")
    assert "answered 401" in run("desk.say", save("in.csv", "text\na\nstatus 401\n"), status=1)
    assert "used up" in run("desk.say", save("in.csv", "text\na\nb\n"), "--max-cost", "0.015", status=1)
    assert rows() == [["old"]]
    assert not list(Path().glob(".*"))


def test_failed_and_paused_rows_are_written_and_a_pause_can_be_answered():
    save("in.csv", "id,text\n1,small\n2,large\n3,status 400\n4,\n")
    assert "3 of 4 rows" in run("desk.order", "in.csv", status=1)
    _, done, paused, failed, empty = (row[-2] or row[-1] for row in rows())
    assert (done, empty) == ("re: small", "ValueError: The row has no text.")
    assert "answered 400" in failed
    id = re.fullmatch(r'Paused: May book run with {"text":"large"}\? \(--answer (\S+)=...\)', paused)[1]
    assert "2 of 4 rows" in run("desk.order", "in.csv", "--answer", f"{id}=true", status=1)
    assert (rows()[2][2], Path("ledger").read_text()) == ("re: large", "small\nlarge\n")


def test_a_dry_run_writes_no_output(provider):
    told = run("desk.say", save("in.csv", "text\n" + "a\n" * 100), "--dry-run", "--sample", "4")
    assert "100 items would take about 10,000 tokens, at $1.10" in told
    assert (len(provider.asked), Path("out.csv").exists()) == (4, False)


def test_a_target_that_names_no_model_takes_that_of_the_option(provider, monkeypatch):
    for name, value in {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "x", "AISERVICE_MODEL": ""}.items():
        monkeypatch.setenv(name, value)
    run("modelless", save("in.csv", "input\na\n"), "--model", "openai:test")
    assert rows()[1] == ["a", "re: a", ""]


def test_a_service_of_several_methods_needs_one_named():
    assert "desk.say" in run("desk", save("in.csv", "text\na\n"), status=1)


@pytest.mark.timeout(1200 if FULL else 120)
@pytest.mark.slow
def test_a_job_that_is_interrupted_and_killed_gives_each_item_once():
    assert interrupted(*() if FULL else (200, 4))["tools cut off"] <= 8 * (20 if FULL else 4)
