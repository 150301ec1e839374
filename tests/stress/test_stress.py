"""The quick forms of the soak, the fuzzers and the trial of limits."""

import json
import re
import subprocess
import sys
from random import Random

import pytest

from tests.needs import need
from tests.serve.kit import ROOT, needs
from tests.servers import SERVERS, find_program
from tests.stress.mutations import mutated
from tests.stress.parsers import TARGETS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they read /proc and fork")


def run(module, *arguments):
    command = [sys.executable, "-m", f"tests.stress.{module}", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=110)


@pytest.mark.slow
def test_a_short_soak_finds_all_that_was_sabotaged_and_nothing_else():
    needs(
        "opentelemetry.sdk", "numpy", "scipy", "Stemmer", "uvicorn", "vcr", *(each.module for each in SERVERS.values())
    )
    for server in SERVERS.values():
        need(find_program(server.program), f"set AISERVICE_TEST_SERVERS to the folder of {server.program}")
    done = run("soak", "--minutes=0", "--jobs=22", "--share=2", "--sabotage")
    assert done.returncode == 1 and '"failures"' in done.stdout, done.stderr
    failures = json.loads(done.stdout.splitlines()[-1])["failures"]
    # So few jobs of a kind may all meet a fault.
    kinds = {each.partition(":")[0] for each in failures} - {"never succeeded"}
    assert kinds == {
        *(f"{name} grew" for name in ("memory", "objects", "blocks", "threads", "tasks", "sockets", "files")),
        *(f"key in {place}" for place in ("log", "error", "event", "span", "cassette", "store")),
        *("turn lost", "turn stored twice", "paid twice", "wrong outcome", "alarm"),
    }, done.stderr
    assert [each for each in failures if not re.search(r"(?i)sabotage|grew:|never succeeded", each)] == []


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.slow
async def test_a_parser_gives_only_documented_errors_for_changed_input(name, tmp_path):
    target, random = TARGETS[name](tmp_path), Random(0)
    seeds = [each async for each in target.seeds()]
    for seed in seeds * (150 // len(seeds)):
        await target.run(mutated(seed, target.modules_for(seed), random))


@pytest.mark.slow
def test_atheris_is_guided_by_the_parsers_code(tmp_path):
    pytest.importorskip("atheris")
    done = run("fuzz", "partial-json", f"--folder={tmp_path}", "-runs=100", "-seed=1")
    assert done.returncode == 0 and "Done 100 runs" in done.stderr, done.stderr
    assert int(re.findall(r"cov: (\d+)", done.stderr)[-1]) > 100


@pytest.mark.slow
def test_each_limit_on_size_allows_its_own_value_and_refuses_one_more():
    done = run("limits", "--quick")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("refused") == 12
