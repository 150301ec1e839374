"""`aiservice runs`."""

from collections import Counter
from dataclasses import asdict

import click

from aiservice.cli.arguments import inject_option, injected, model_option, pairs
from aiservice.cli.targets import load_target
from aiservice.cli.terminal import Terminal, harmless, shown_request
from aiservice.core.errors import Paused
from aiservice.core.ids import Scope
from aiservice.core.jsontext import JsonObject, as_text
from aiservice.core.pauses import Deny, PausedRun
from aiservice.runtime.journal.stored_run import Unchecked
from aiservice.runtime.sync.channel import run_sync
from aiservice.schema.shapes import legal_name
from aiservice.serve.access import Binding
from aiservice.serve.callers import Caller
from aiservice.serve.chats import typed_answer


class _Owner(Caller):
    """Whoever can open the store acts in any scope of it."""

    @property
    def scope(self) -> Scope:
        return self.name


@click.command("runs")
@click.argument("target")
@click.option("--approve", multiple=True, metavar="REQUEST", help="Approve the request with this id.")
@click.option("--deny", multiple=True, metavar="REQUEST", help="Deny it.")
@click.option("--reason", default="", help="What the model is told of a denial.")
@click.option("--answer", multiple=True, callback=pairs, metavar="REQUEST=VALUE", help="Answer a question.")
@click.option("--continue", "run_id", metavar="RUN_ID", help="Go on with a run that has its answers, but failed.")
@click.option("--check", is_flag=True, help="Replay them all, and list those that this code could not resume.")
@click.option("--json", "as_json", is_flag=True, help="List them as JSON, a run a line.")
@inject_option
@model_option
def runs_command(
    target: str,
    approve: tuple[str, ...],
    deny: tuple[str, ...],
    reason: str,
    answer: dict[str, str],
    run_id: str | None,
    check: bool,
    as_json: bool,
    inject: dict[str, str],
) -> None:
    """List the runs that wait, of all callers. Given answers, go on with those runs and print their results."""
    binding = Binding(load_target(target), injects=True)
    if check:
        if approve or deny or answer or run_id:
            raise click.UsageError("--check writes nothing, so it takes no answers.")
        raise SystemExit(run_sync(lambda _: _check(binding, injected(binding.endpoints.values(), inject), as_json)))
    runs = run_sync(lambda _: _waiting(binding))
    if not (approve or deny or answer or run_id):
        _list(runs, as_json)
        return
    if both := {*approve} & {*deny}:
        raise click.UsageError(f"{both.pop()} is both approved and denied.")
    verdicts: JsonObject = dict.fromkeys(approve, True) | dict.fromkeys(deny, Deny(reason))
    requests = {each.id: each for _, run in runs for each in run.requests}
    for id in (*verdicts, *answer):
        if id not in requests or (requests[id].question is None) != (id in verdicts):
            kind = "approval" if id in verdicts else "question"
            raise click.ClickException(f"No {kind} waits under the id {id}. To list them: aiservice runs {target}")
    if run_id and run_id not in [run.run_id for _, run in runs]:
        raise click.ClickException(f"No run waits under the id {run_id}. To list them: aiservice runs {target}")
    answers = verdicts | {id: typed_answer(text, requests[id]) for id, text in answer.items()}
    _go_on(binding, runs, answers, run_id, injected(binding.endpoints.values(), inject), target)


def _go_on(
    binding: Binding,
    runs: list[tuple[Scope, PausedRun]],
    answers: JsonObject,
    run_id: str | None,
    trusted: JsonObject,
    target: str,
) -> None:
    status = 0
    for owner, run in runs:
        if (own := {each.id: answers[each.id] for each in run.requests if each.id in answers}) or run.run_id == run_id:
            endpoint = binding.endpoint(legal_name(run.method))
            with Terminal(binding, _Owner(owner, True, trusted)) as terminal:
                try:
                    terminal.finish(endpoint, terminal.resumed(run.run_id, own), streams=False, asks=False)
                except Paused as paused:
                    status = terminal.leave_waiting(endpoint, target, paused)
    raise SystemExit(status)


async def _check(binding: Binding, trusted: JsonObject, as_json: bool) -> int:
    counts = Counter[str]()
    async for owner, run, error in binding.check(trusted):
        verdict = "ok" if error is None else "unchecked" if isinstance(error, Unchecked) else "fails"
        counts[verdict] += 1
        if error and as_json:
            click.echo(as_text({**asdict(run), "owner": owner, "verdict": verdict, "cause": str(error)}))
        elif error:
            lead = "cannot be checked" if verdict == "unchecked" else "cannot be resumed"
            click.echo(harmless(f"{run.run_id}  {run.method}  {owner or '-'}  {lead}: {error}"))
    click.echo(f"{counts['ok']} can be resumed, {counts['fails']} cannot, {counts['unchecked']} not checked.", err=True)
    if others := await binding.other_names():
        click.echo(harmless(f"Runs also wait under other names, and were not checked: {', '.join(others)}."), err=True)
    return int(counts["fails"] > 0)


async def _waiting(binding: Binding) -> list[tuple[Scope, PausedRun]]:
    runs = [each for owner in await binding.owners() for each in await binding.waiting(_Owner(owner))]
    return sorted(runs, key=lambda each: each[1].created)


def _list(runs: list[tuple[Scope, PausedRun]], as_json: bool) -> None:
    if not runs:
        click.echo("No run waits.", err=True)
    for owner, run in runs:
        if as_json:
            click.echo(as_text({**asdict(run), "owner": owner}))
            continue
        since = f"{run.created.astimezone():%Y-%m-%d %H:%M}"
        click.secho(harmless(f"{run.run_id}  {run.method}  {owner or '-'}  since {since}"), bold=True)
        for request in run.requests:
            click.echo(f"  {request.id}  {shown_request(request)}")
