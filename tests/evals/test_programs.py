"""An eval on Temporal, and the example and the benchmark on the embedded model."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from aiservice import bulk
from aiservice.evals import evaluate
from tests.bulk.scenarios import Site
from tests.bulk.test_temporal import temporal  # noqa: F401
from tests.evals import served
from tests.needs import need
from tests.serve.kit import COMMAND, ROOT

pytestmark = pytest.mark.slow


def test_a_worker_keeps_a_scored_case_from_its_examples_and_scorers_get_the_result(temporal):  # noqa: F811
    with Site() as site:
        shared = {"engine": temporal.address, "store": f"sqlite:///{site.folder}/shared.db"}
        site.worker("tests.evals.served:desk", "--temporal", temporal.address, "--store", shared["store"])
        assert [item.value for item in bulk.map(served.desk.say, ["question 0"], **shared)] == ["seen"]
        report = evaluate(served.desk.say, served.CASES, [lambda result, expected: result.text == expected], **shared)
    assert (report.score, report.errors, served.model.requests) == (1, [], [])


@pytest.mark.timeout(900)
def test_the_examples_gate_fails_the_untuned_desk(tmp_path):
    """With AISERVICE_TEST_FULL, it first makes the tuned file and the baseline anew, and passes the tuned desk."""
    need(all(map(importlib.util.find_spec, ["xllamacpp", "onnxruntime"])), "needs the `local` and `rag` extras")
    folder = shutil.copytree(ROOT / "examples/tuned_desk", tmp_path / "desk")

    def run(*command):
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    def evaluated(target, *options):
        return run(*COMMAND, "eval", f"tickets.py:{target}", "cases.xlsx", "--sheet", "Gate", *options)

    run(sys.executable, "make_cases.py").check_returncode()
    if os.environ.get("AISERVICE_TEST_FULL"):
        (folder / "tuned.toml").unlink()
        assert run(sys.executable, "tune_tickets.py").stdout.startswith("Kept: ")
        evaluated("desk", "-o", "baseline.json").check_returncode()
        evaluated("desk", "--baseline", "baseline.json").check_returncode()
    gate = evaluated(
        "untuned", "--baseline", "baseline.json"
    )  # Loading tickets.py also checks that the tuned file fits.
    assert (gate.returncode, "Worse: " in gate.stdout) == (1, True), gate.stderr


def test_the_benchmark_beside_dspy_goes_on_where_it_stopped(tmp_path):
    need(importlib.util.find_spec("xllamacpp"), "needs the `local` extra")
    need(Path(os.environ.get("AISERVICE_TEST_DATA", ""), "labelled").is_dir(), "needs AISERVICE_TEST_DATA")
    (record := tmp_path / "restaurants-untuned.jsonl").write_text('{"right": true, "tokens": 1, "seconds": 1}\n')
    variables = os.environ | {"AISERVICE_BENCH_MODEL": "local:tiny", "AISERVICE_BENCH_RECORDS": str(tmp_path)}
    command = [
        sys.executable,
        "-m",
        "benchmarks.learning",
        "--tasks",
        "restaurants",
        "--ways",
        "untuned",
        "--cases",
        "2",
    ]
    assert "| untuned | " in subprocess.check_output(command, cwd=ROOT, env=variables, text=True)
    assert [json.loads(line)["tokens"] > 100 for line in record.read_text().splitlines()] == [False, True]
