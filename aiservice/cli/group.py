"""The list of commands. Each is imported only when it is run, which keeps `--help` quick."""

from importlib import import_module
from typing import Any

import click

from aiservice.core.errors import AiServiceError

_COMMANDS = {
    "chat": ("calling", "Talk to a service, an agent or a flow."),
    "run": ("calling", "Call it once, and print the result."),
    "runs": ("runs", "List the runs that wait, and answer them."),
    "serve": ("serving", "Serve it over HTTP, with a playground."),
    "mcp": ("serving", "Offer it to an MCP host over standard input and output."),
    "acp": ("serving", "Offer it to an editor over standard input and output."),
    "map": ("bulk", "Call it for each row of a file."),
    "eval": ("evals", "Score it on labelled cases, and compare it with a baseline."),
    "worker": ("bulk", "Work on the bulk jobs of many machines."),
    "ingest": ("files", "Load documents into a repository."),
    "graph": ("files", "Print a flow's graph as Mermaid text."),
    "check": ("check", "Try a model with a dozen small calls."),
}
"""Each one's module, where it is `<name>_command`, and its summary."""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(
            import_module(f"aiservice.cli.{_COMMANDS[cmd_name][0]}"), f"{cmd_name}_command"
        )
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AiServiceError as error:  # These say what to mend. Any other comes from the user's code, with its trace.
            raise click.ClickException(str(error)) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="aiservice")
def cli() -> None:
    """Run and serve services, agents and flows.

    A TARGET is module:name, file.py:name, an agent's Markdown file or a flow's YAML file. A name may go on to a
    method, as in shop.py:support.chat.
    """
