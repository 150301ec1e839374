"""Agents from Markdown files: a YAML head between two lines of `---`, and then the instructions."""

import os
from pathlib import Path
from typing import Any

from aiservice.agents.agent import Agent, added_up
from aiservice.agents.toolsets.skills import Skills, read_markdown
from aiservice.chat.model import ChatModel
from aiservice.core.errors import DefinitionError
from aiservice.registry import Registry
from aiservice.service.wiring import resolved
from aiservice.templates import literal
from aiservice.yaml_text import YamlMapping


def load_agent(
    path: str | os.PathLike[str],
    model: ChatModel | str | None = None,
    registry: Registry | None = None,
    **keywords: Any,
) -> Agent[Any]:
    """The agent that a Markdown file describes. Its head has `name`, `description`, `model`, `tools` and `skills`.

    Args:
        model: For a file that names none.
        registry: Has the tools that the file names, and may have its model.
        keywords: Those of `Agent`.
    """
    head, body = read_markdown(file := Path(path))
    head.check_keys(["name", "description", "model", "tools", "skills"])
    tools: list[object] = []
    try:
        key = "tools"
        tools += resolved({key: _names(head, key)}, registry or Registry(), "it")[key]
        if folders := _names(head, key := "skills"):
            tools.append(Skills(*(file.parent / each for each in folders)))
        key = "model"
        model = resolved({key: head.text(key)}, registry, "it")[key] if head.text(key) else model
        # The file's text is no template.
        given = added_up({"tools": tools, "description": literal(head.text("description"))}, keywords)
        return Agent(head.text("name", file.stem), model, literal(body), **given)
    except DefinitionError as error:
        raise head.error(key, str(error).removeprefix("it: ")) from None


def _names(head: YamlMapping, key: str) -> list[str]:
    given = head.get(key) or []
    if not isinstance(given, list | str) or not all(isinstance(each, str) for each in given):
        raise DefinitionError(f"{key} takes a list of names, as in [one, other].")
    return [each.strip() for each in (given.split(",") if isinstance(given, str) else given) if each.strip()]
