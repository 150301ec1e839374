import argparse
import subprocess

from aiservice.evals import Attempt, EvalReport, compare
from benchmarks import environments

from . import local_answers, with_aiservice
from .tasks import Task, preparation, recorded, task_named

DSPY = "dspy==3.5.1"
OPTIMISERS = "KNNFewShot", "LabeledFewShot"
OURS = {"banking77": ["answer_locally"], "restaurants": ["untuned", "tuned"]}


def run(task: Task, way: str) -> None:
    if way in OPTIMISERS:
        project = environments.ROOT / "pyproject.toml"
        python = environments._environment("dspy", (DSPY, "--editable", f"{environments.ROOT}[local,rag]"), project)
        command = [python, "-m", "benchmarks.learning.with_dspy", task.name, way, str(len(task.tests))]
        subprocess.run(command, cwd=environments.ROOT, check=True)
    elif way == "nearest":
        with_aiservice.nearest_example(task)
    else:
        with_aiservice.main(task, way, given.held_back, given.sample)


def report_of(task: Task, way: str) -> EvalReport:
    lines = enumerate(recorded(task, way))
    return EvalReport(way, [Attempt(str(number), number, scores={"equals": line["right"]}) for number, line in lines])


def show(task: Task, ways: list[str]) -> None:
    ours = OURS[task.name][-1]
    print(f"\n{task.name}, {len(task.tests)} cases\n")
    print(f"| Way | Right | Tokens a case | CPU seconds a case | Tokens and CPU seconds before | `{ours}` against it |")
    print("|---|---|---|---|---|---|")
    for way in (way for way in ways if len(recorded(task, way)) == len(task.tests)):
        lines, (tokens, seconds) = recorded(task, way), preparation(task, way)
        cells = [way, repr(report_of(task, way).score), f"{sum(line['tokens'] for line in lines) / len(lines):,.0f}"]
        cells += [f"{sum(line['seconds'] for line in lines) / len(lines):.3f}", f"{tokens:,} and {seconds:,.0f}", ""]
        if way != ours and recorded(task, ours):
            comparison = compare(report_of(task, way), report_of(task, ours))
            cells[-1] = f"{comparison.verdict}, p = {comparison.p_value:.1g}"
        print(f"| {' | '.join(cells)} |")


parser = argparse.ArgumentParser(prog="python -m benchmarks.learning")
parser.add_argument("--local-answers", action="store_true", help="only what the examples answer without a model")
parser.add_argument("--cases", type=int, help="to test on: by default 100, or all for --local-answers")
parser.add_argument("--tasks", nargs="+", choices=OURS, default=[*OURS])
parser.add_argument("--ways", nargs="*", help="run only these; with none, only show what is recorded")
parser.add_argument("--held-back", type=int, default=40, help="for tune")
parser.add_argument("--sample", type=int, default=32, help="for tune")
given = parser.parse_args()
if given.local_answers:
    count = given.cases or 10_000
    print(local_answers.measure(task_named("banking77", count), local_answers.other_subjects(count)))
for name in () if given.local_answers else given.tasks:
    task, ways = task_named(name, given.cases or 100), ["nearest", *OPTIMISERS, *OURS[name]]
    for way in ways:
        if (given.ways is None or way in given.ways) and len(recorded(task, way)) < len(task.tests):
            run(task, way)
    show(task, ways)
