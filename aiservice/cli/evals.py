"""`aiservice eval`."""

import traceback
from pathlib import Path
from typing import Any

import click

from aiservice.cli.arguments import model_option
from aiservice.cli.targets import load_target
from aiservice.core.errors import AiServiceError, DefinitionError
from aiservice.service.interface import methods_of

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("eval")
@click.argument("target")
@click.argument("cases", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--baseline", type=click.Path(exists=True, dir_okay=False), help="A report in JSON to compare with.")
@click.option("-o", "--output", multiple=True, type=_FILE, help="A .json or .html file. It may be repeated.")
@click.option("--scorer", multiple=True, metavar="FILE.py:NAME", help="It may be repeated.  [default: equality]")
@click.option("--repeat", type=click.IntRange(1), default=1, help="How often each case is called.")
@click.option("--sheet", help="Of an Excel file, if several fit.")
@click.option("--encoding", help="Of the cases, if it is not UTF-8. By default it is guessed.")
@click.option("--concurrency", type=click.IntRange(1), help="The most calls at once.  [default: 16]")
@click.option("--max-cost", type=click.FloatRange(0), metavar="DOLLARS", help="Stop once it has cost more.")
@click.option("--max-tokens", type=click.IntRange(0), help="Stop once it has used more.")
@click.option("--job", help="With a name and a store, the same command goes on where it stopped.")
@click.option("--store", metavar="URL", help="For the job.  [default: the target's]")
@click.option("--temporal", metavar="ADDRESS", help="Have workers make the calls.")
@model_option
def eval_command(target: str, cases: Path, **given: Any) -> None:
    """Score TARGET on the labelled cases of a CSV, Excel or JSON Lines file.

    The exit status is 1 only if it is worse than the baseline by the paired test. It is 2 if there is no verdict, as
    when a file is wrong or a scorer fails.
    """
    try:
        status = _evaluate(target, cases, given)
    except KeyboardInterrupt:
        status = 130
    except (AiServiceError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        status = 2
    except Exception:  # Python's own status for it would pass for a verdict.
        click.echo(traceback.format_exc(), err=True)
        status = 2
    raise SystemExit(status)


def _evaluate(target: str, cases: Path, given: dict[str, Any]) -> int:
    from aiservice import CaseFile, Limits
    from aiservice.bulk.jobs import Keywords
    from aiservice.evals import EvalReport, compare
    from aiservice.evals.comparison import check_scorers
    from aiservice.evals.evaluation import Evaluation
    from aiservice.evals.report import check_report_path
    from aiservice.runtime.sync.channel import run_sync

    baseline = given["baseline"] and EvalReport.load(given["baseline"])
    for output in map(check_report_path, given["output"]):
        if baseline and output.exists() and output.samefile(given["baseline"]):
            raise DefinitionError(f"The output {output} would replace the baseline. Write it elsewhere.")
    function = load_target(target)
    if len(names := [*methods_of(function)]) > 1:
        raise DefinitionError(
            f"{target} has several methods. Choose from: {', '.join(f'{target}.{n}' for n in names)}."
        )
    keywords = Keywords(
        concurrency=given["concurrency"], job=given["job"], store=given["store"], engine=given["temporal"]
    )
    keywords["limits"] = Limits(cost=given["max_cost"], tokens=given["max_tokens"])
    evaluation = Evaluation(
        getattr(function, names[0]) if names else function, [*map(load_target, given["scorer"])], keywords
    )
    checked = evaluation.read(CaseFile(cases, given["sheet"], given["encoding"]))
    if baseline:
        check_scorers(baseline, evaluation.scorer_names)
        if baseline.by_case().keys().isdisjoint(each.key for each in checked):
            raise DefinitionError(f"The baseline has scored none of the cases in {cases}. Make a new one with -o.")
    report = run_sync(lambda _: evaluation.run(checked * given["repeat"]))
    for output in given["output"]:
        report.save(output)
    click.echo(report)
    if report.errors:
        return 2
    if baseline:
        click.echo(f"\n{(comparison := compare(baseline, report))}")
        return int(comparison.verdict == "worse")
    return 0
