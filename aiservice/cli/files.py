"""`aiservice ingest` and `graph`."""

from typing import Any

import click

from aiservice.cli.targets import load_target


@click.command("ingest")
@click.argument("folders", metavar="FOLDER...", nargs=-1, required=True, type=click.Path(exists=True))
@click.option("--into", "url", default="sqlite:///knowledge.db", show_default=True, help="The repository's URL.")
@click.option("--embeddings", default="local", show_default=True, help="vendor:name, local, or none for keywords only.")
@click.option("--name", default="knowledge", show_default=True, help="The repository's name within its database.")
@click.option("--encoding", help="Of the text files that are not UTF-8. By default it is guessed.")
@click.option("--ocr", metavar="MODEL", help="The vendor:name of a model that reads scanned pages.")
def ingest_command(folders: tuple[str, ...], url: str, embeddings: str, name: str, **loading: Any) -> None:
    """Load, split and embed the files that have changed, and remove those that are gone."""
    from aiservice.rag import Repository

    failed = False
    with Repository(url, embeddings=None if embeddings.lower() == "none" else embeddings, name=name) as repository:
        for folder in folders:
            click.echo(report := repository.ingest(folder, **loading))
            failed = failed or bool(report.failed)
    raise SystemExit(int(failed))


@click.command("graph")
@click.argument("name", metavar="TARGET")
@click.option("--run", metavar="RUN_ID", help="Mark the nodes that this stored run has finished.")
def graph_command(name: str, run: str | None) -> None:
    """Print the graph of a flow or a team as Mermaid text."""
    target = load_target(name)
    if not hasattr(target := getattr(target, "flow", target), "mermaid"):
        raise click.ClickException(f"{name} has no graph. Name a team or a compiled flow: graph.compile().")
    click.echo(target.mermaid(run) if run else target.mermaid())
