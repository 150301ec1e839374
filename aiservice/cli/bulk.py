"""`aiservice map` and `aiservice worker`."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from aiservice.cli.arguments import model_option, pairs
from aiservice.cli.targets import load_target
from aiservice.core.errors import DefinitionError, require_extra
from aiservice.serve.chats import typed_answer
from aiservice.service.interface import methods_of


def _functions(target: str) -> dict[str, Any]:
    """A service stands for its methods."""
    loaded = load_target(target)
    return {f"{target}.{name}": getattr(loaded, name) for name in methods_of(loaded)} or {target: loaded}


@click.command("map")
@click.argument("target")
@click.argument("source", metavar="INPUT", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="A .csv, .tsv, .xlsx or .jsonl.")
@click.option("--column", multiple=True, callback=pairs, metavar="PARAMETER=COLUMN", help="Where their names differ.")
@click.option("--set", "constants", multiple=True, callback=pairs, metavar="PARAMETER=VALUE", help="For every row.")
@click.option("--sheet", help="Of an Excel file, if several fit.")
@click.option("--encoding", help="Of the input, if it is not UTF-8. By default it is guessed.")
@click.option("--concurrency", type=click.IntRange(1), help="The most rows at once.  [default: 16; on Temporal, 1024]")
@click.option("--dry-run", is_flag=True, help="Run only a sample, and estimate the cost of all. It writes no output.")
@click.option("--sample", type=click.IntRange(1), default=20, show_default=True, help="The rows of a dry run.")
@click.option("--max-cost", type=click.FloatRange(0), metavar="DOLLARS", help="Stop once the job has cost more.")
@click.option("--max-tokens", type=click.IntRange(0), help="Stop once the job has used more.")
@click.option("--answer", multiple=True, callback=pairs, metavar="ID=VALUE", help="For a row that has paused.")
@click.option("--job", help="Its name in the store.  [default: the output's name, without its ending]")
@click.option("--version", help="With another one, every row runs anew.")
@click.option("--keep-results", is_flag=True, help="Go on although the target's source has changed.")
@click.option("--store", metavar="URL", help="[default: the target's, or else a SQLite file beside the output]")
@click.option("--temporal", metavar="ADDRESS", help="Have workers run the rows.")
@click.option(
    "--batch", is_flag=True, help="Use the vendor's batch API: half the price, and up to a day for each step."
)
@click.option("--progress/--no-progress", default=None, help="[default: on a terminal]")
@model_option
def map_command(target: str, source: Path, output: Path, **given: Any) -> None:
    """Call TARGET for each row of a CSV, Excel or JSON Lines file, or each file of a folder.

    Columns fill parameters by name. The output has the input's columns, then the results, then `error`. Running the
    same command again continues the job. The exit status is 1 if any row failed or paused.
    """
    from aiservice import InProcessStore, Limits, bulk
    from aiservice.bulk.progress import draw
    from aiservice.bulk.target import Target
    from aiservice.cli.tables.columns import Columns
    from aiservice.cli.tables.writing import check_output, write_table

    if len(functions := _functions(target)) > 1:
        raise DefinitionError(f"{target} has several methods. Choose from: {', '.join(functions)}.")
    if output.resolve().is_relative_to(source.resolve()) or (output.exists() and output.samefile(source)):
        raise DefinitionError(f"The output {output} would replace the input, or be part of it. Write it elsewhere.")
    [function] = functions.values()
    called, store = Target(function), given["store"]
    if store is None and isinstance(called.storage.store, InProcessStore) and not given["temporal"]:
        store = f"sqlite:///{output.absolute().with_suffix('.job.db')}"
    columns = Columns(called, source, given["column"], given["constants"], given["encoding"], given["sheet"])
    total = sum(1 for _ in columns.table.rows())  # This also finds a broken row before anything is paid for.
    check_output(output, total)
    reports: list[bulk.Progress] = []
    is_drawn = sys.stderr.isatty() if given["progress"] is None else given["progress"]

    def report(progress: bulk.Progress) -> None:
        reports[:] = [progress]
        if is_drawn:
            draw(progress)

    keywords: Any = {
        "concurrency": given["concurrency"],
        "job": given["job"] or output.stem,
        "store": store,
        "version": given["version"],
        "keep_results": given["keep_results"],
        "key": columns.key,
        "arguments": columns.arguments,
        "answers": {id: partial(typed_answer, text) for id, text in given["answer"].items()},
        "limits": Limits(cost=given["max_cost"], tokens=given["max_tokens"]),
        "progress": report,
        "total": total,
        "engine": given["temporal"],
        "batch": given["batch"],
    }
    if given["dry_run"]:
        estimate = bulk.estimate(function, columns.table.rows(), sample=given["sample"], **keywords)
        click.echo("\n".join([str(estimate), *{f"Such as: {each.error}" for each in estimate.sample if each.error}]))
        return
    first_error = ""

    def row(item: bulk.Item[Any, Any]) -> Any:
        nonlocal first_error
        cells = columns.row(item)
        first_error = first_error or cells[-1] or ""
        return cells

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # As docker, Kubernetes and systemd stop a job.
    try:
        with bulk.map(function, columns.table.rows(), **keywords) as items:
            write_table(output, columns.output, map(row, items))
    except KeyboardInterrupt:
        click.echo("\nStopped. Run the same command again to go on.", err=True)
        raise SystemExit(130) from None
    except OSError as error:
        raise click.ClickException(f"Cannot write {output}: {error}. Mend that, and run the command again.") from None
    finally:
        signal.signal(signal.SIGTERM, before)
    click.echo(f"Wrote {output}" + ("." if is_drawn else f": {reports[0]}"), err=True)
    if unfinished := reports[0].failed + reports[0].paused:
        raise click.ClickException(
            f"{unfinished:,} of {total:,} rows have no result; the column {columns.output[-1]!r} says why. "
            f"The same command tries only those again.\nThe first: {first_error}"
        )


@click.command("worker")
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option("--temporal", required=True, metavar="ADDRESS", help="Such as localhost:7233.")
@click.option("--concurrency", type=click.IntRange(1), default=16, show_default=True, help="The most items at once.")
@click.option("--store", metavar="URL", help="The one that the jobs use.  [default: the target's]")
@model_option
def worker_command(targets: tuple[str, ...], temporal: str, concurrency: int, store: str | None) -> None:
    """Run the items that jobs send through Temporal for these targets, and for no others.

    After Ctrl-C or SIGTERM it takes no more, and has 30 seconds to finish what it holds.
    """
    require_extra("temporal", "aiservice worker", "temporalio")
    from aiservice.bulk.worker import work

    functions = {name: each for target in targets for name, each in _functions(target).items()}

    async def main() -> None:
        if (task := asyncio.current_task()) and os.name == "posix":
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        ready = partial(click.echo, f"Working on {', '.join(functions)}.", err=True)
        await work(functions.values(), temporal, concurrency=concurrency, store=store, ready=ready)

    with suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(main())
