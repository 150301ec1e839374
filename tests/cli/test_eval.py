from pathlib import Path

import pytest

from aiservice.evals import EvalReport

CODE = """
def good(number: int) -> bool: return number % 2 == 0
def slightly_worse(number: int) -> bool: return number % 2 == 0 or number == 1
def bad(number: int) -> bool: return True
def agrees(value, expected): return value == expected
def broken(value): raise KeyError("x")
"""


@pytest.fixture
def gate(command):
    Path("even.py").write_text(CODE)
    Path("cases.csv").write_text("number,expected\n" + "".join(f"{each},{each % 2 == 0}\n" for each in range(30)))
    assert command("eval", "even.py:good", "cases.csv", "-o", "old.json", "-o", "old.html").exit_code == 0
    return lambda target, *rest, cases="cases.csv": command("eval", target, cases, "--baseline", "old.json", *rest)


def test_only_a_run_that_is_worse_by_the_paired_test_exits_with_1(gate):
    assert EvalReport.load("old.json").score == 1
    assert Path("old.html").read_text().startswith("<!doctype html>")
    level, worse = gate("even.py:slightly_worse"), gate("even.py:bad", "-o", "new.json")
    assert (level.exit_code, worse.exit_code) == (0, 1)
    assert "Unclear: -3.3 points" in level.stdout
    assert "could have missed a drop of up to 29.0 points" in level.stdout
    assert "Worse: -50.0 points" in worse.stdout
    assert EvalReport.load("new.json").score == 0.5


def test_whatever_leaves_no_verdict_exits_with_2(gate, command):
    Path("other.csv").write_text("number,expected\n100,true\n")
    Path("wrong.csv").write_text("number,expected\n1,true\nx,true\n")
    Path("crash.py").write_text("1 / 0")
    for result, message in [
        (gate("even.py:good", cases="wrong.csv"), "wrong.csv, line 3: number cannot be 'x'"),
        (gate("even.py:good", cases="other.csv"), "has scored none of the cases"),
        (gate("even.py:good", "--scorer", "even.py:agrees"), "same scorers"),
        (gate("even.py:good", "-o", "old.json"), "would replace the baseline"),
        (gate("even.py:good", "-o", "no/new.json"), "folder that exists"),
        (gate("even.py:god"), "Did you mean 'good'"),
        (gate("crash.py:good"), "ZeroDivisionError"),
        (command("eval", "even.py:good", "cases.csv", "--scorer", "even.py:broken"), "The scorer broken failed"),
    ]:
        assert (result.exit_code, message in result.output) == (2, True), result.output
