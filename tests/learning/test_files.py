"""Files of cases as people save them."""

import csv
import json
from dataclasses import dataclass
from typing import Protocol

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from aiservice import AiServices, Case, CaseFile, DefinitionError
from aiservice.evals import compare, evaluate
from aiservice.testing import ScriptedModel
from tests.learning.kit import Triage

CASES = [
    Case("Refund, please", Triage(topic="billing", urgent=True, order=7)),
    Case("007", Triage(topic="login")),
]


def triage(text: str) -> Triage:
    return Triage(topic="login")


def read(function, cases):
    return [(each.case, each.input, each.expected) for each in evaluate(function, cases).attempts]


def written(folder, name, content):
    if isinstance(content, list):
        book = Workbook()
        for row in content:
            book.active.append(row)
        book.save(folder / name)
    else:
        (folder / name).write_bytes(content.encode())
    return folder / name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", 'text,topic,urgent,order\n"Refund, please",billing,true,7\n007,login,false,\n'),
        (
            "excel.CSV",
            "\ufeffCases;;;\r\n\r\nText;TOPIC;Urgent;Order\r\nRefund, please;Billing ;TRUE;7\r\n;;;\r\n007;LOGIN;;\r\n",
        ),
        ("notes.tsv", "order\tnote\turgent\ttopic\tinput\n7\tx\tyes\tbilling\tRefund, please\n\t\tno\tlogin\t007\n"),
        (
            "whole.csv",
            'input,expected\n"Refund, please","{""topic"":""billing"",""urgent"":true,""order"":7}"\n'
            '007,"{""topic"":""login""}"',
        ),
        (
            "book.xlsx",
            [
                ["Cases"],
                [],
                [None, "text", "topic", "urgent", "order"],
                [None, "Refund, please", "billing", True, 7],
                [],
                [None, "007", "login", False],
            ],
        ),
        (
            "whole.jsonl",
            '\ufeff{"input": "Refund, please", "expected": {"topic": "billing", "urgent": true, "order": 7}}'
            '\r\n\r\n{"input": {"text": "007"}, "expected": {"topic": "login"}}',
        ),
        (
            "fields.jsonl",
            '{"text": "Refund, please", "topic": "billing", "urgent": true, "order": 7}\n'
            '{"text": "007", "topic": "login", "order": null}',
        ),
    ],
)
def test_each_form_of_a_file_gives_the_cases_of_the_list(tmp_path, name, content):
    assert read(triage, written(tmp_path, name, content)) == read(triage, CASES)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'Title\n\ntext,topic,urgent,order\n"a\nb",login,,\n\nc,logon,,\n', "line 7: topic cannot be 'logon'"),
        ("a.csv", "text, topic, urgent, order\n\na, login, no, 1\n\nb, login, maybe, 1\n", "line 5: urgent cannot be"),
        (
            "a.xlsx",
            [["Title"], [], ["text", "topic", "urgent", "order"], ["a", "login"], [], ["b"]],
            "row 6: topic is empty",
        ),
        (
            "a.jsonl",
            '\n{"input": "a", "expected": {"topic": "login", "urgnet": true}}',
            "line 2: expected has no field 'urgnet'",
        ),
        ("a.jsonl", '{"input": "a", "expected": {"topic": "login"}}\n{"input": "b"}', "line 2: it has no expected"),
        ("a.csv", "text,topic,urgent,order\n,login,,\n", "line 2: it has no text"),
        ("a.csv", "text,topic,urgnet,order\na,login,,\n", "no column 'expected' or 'urgent'"),
        ("a.csv", "body,expected\na,b\n", "no column 'text'.*body, expected"),
        ("a.csv", "text,Text,expected\na,a,b\n", "several columns called 'text'"),
        ("a.csv", "text,expected\n", "no cases"),
        ("a.csv", "", "is empty"),
    ],
)
def test_a_misfit_is_refused_with_its_row_before_any_call(tmp_path, name, content, message):
    class Desk(Protocol):
        def triage(self, text: str) -> Triage: ...

    with pytest.raises(DefinitionError, match=message), ScriptedModel() as model:
        evaluate(AiServices.create(Desk, model).triage, written(tmp_path, name, content))
    assert model.requests == []


def test_several_parameters_come_from_columns_or_from_one_object(tmp_path):
    @dataclass
    class Reply:
        text: str

    def reply(text: str, asked_for: list[str], language: str = "en") -> Reply:
        return Reply(text)

    files = [
        written(tmp_path, "a.csv", 'Text,Asked for,language,result_text\nhi,"[""date""]",en,hi\n'),
        written(
            tmp_path,
            "a.jsonl",
            json.dumps({"input": {"text": "hi", "asked_for": ["date"]}, "expected": {"text": "hi"}}),
        ),
    ]
    assert read(reply, files[0]) == read(reply, files[1]) == read(reply, [Case(("hi", ["date"]), Reply("hi"))])


def test_a_function_without_types_is_scored_on_what_the_cells_say(tmp_path):
    assert evaluate(lambda text: len(text), written(tmp_path, "a.csv", "text,expected\nabc,3\nab,3\n")).score == 0.5


def test_another_encoding_is_named_or_refused(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("text,topic,urgent,order\nGebühr,billing,,\n".encode("cp1252"))
    assert evaluate(triage, CaseFile(path, encoding="cp1252")).attempts[0].input == "Gebühr"
    with pytest.raises(DefinitionError, match="Save it as UTF-8"):
        evaluate(triage, CaseFile(path, encoding="utf-8"))


@settings(max_examples=30)
@given(st.lists(st.text('a1 ,;"\n{}=é', min_size=1).filter(str.strip), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_texts_in_a_file_pair_with_the_same_in_a_list(tmp_path_factory, texts, separator):
    def same(text: str) -> str:
        return text.strip()

    with (path := tmp_path_factory.mktemp("cases") / "a.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=separator).writerows([["text", "expected"], *zip(texts, texts, strict=True)])
    comparison = compare(evaluate(same, [Case(text, text.strip()) for text in texts]), report := evaluate(same, path))
    assert (report.score, comparison.cases, comparison.unpaired) == (1, len(texts), 0)


def test_spaces_around_an_expected_cell_do_not_count(tmp_path):
    def capital(country: str) -> str:
        return "Paris"

    assert evaluate(capital, written(tmp_path, "a.csv", "country,expected\nFrance,Paris \nFR, Paris\n")).score == 1


def test_a_row_needs_no_expected_value_if_no_scorer_does(tmp_path):
    path = written(tmp_path, "a.csv", "text,expected\nab,2\nabc,\n")

    def length(text: str) -> int:
        return len(text)

    assert [each.expected for each in evaluate(length, path, [lambda value: value > 1]).attempts] == [2, None]
    with pytest.raises(DefinitionError, match="line 3: expected is empty"):
        evaluate(length, path)


def test_without_types_a_spreadsheets_truth_and_numbers_are_understood(tmp_path):
    path = written(tmp_path, "a.csv", "text,expected\na,TRUE\nb,2.0\nc,FALSE\n")
    report = evaluate(lambda text: {"a": True, "b": 2, "c": True}[text], path)
    assert [each.score for each in report.attempts] == [1, 1, 0]
