"""Skills, as the Agent Skills specification has them: folders with a `SKILL.md`, read when the model asks."""

import os
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from aiservice.agents import prompts
from aiservice.agents.toolsets.files import Folder, listed
from aiservice.chat.interceptors.tool_search import ToolIndex
from aiservice.core.errors import DefinitionError, ToolError, did_you_mean
from aiservice.core.model import Schema
from aiservice.service.files import read_text
from aiservice.tools.bound import BoundTool
from aiservice.tools.declare import DeclaredToolset, Offer
from aiservice.yaml_text import YamlMapping, read_yaml

_MOST_LISTED = 40
_HEAD = re.compile(r"(\s*)---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


def read_markdown(file: Path) -> tuple[YamlMapping, str]:
    """Its head and its body."""
    text = read_text(file, file)
    if not (match := _HEAD.match(text)):
        raise DefinitionError(
            f"{file}, line 1: it has to begin with its name and description, between two lines of ---."
        )
    first_line = match[1].count("\n") + 2
    head = next(iter(read_yaml(match[2], str(file), first_line)), YamlMapping(str(file), first_line))
    return head, text[match.end() :].strip()


class _Skill(NamedTuple):
    description: str
    file: Path


class Skills(DeclaredToolset):
    """A toolset of skills, which the model reads when it needs them. Until then it sees names and descriptions.

    Each folder is a skill, or holds skills. `approval` is as for `@tool`.

    If there are over 40 skills, the model is given a search in place of the list.
    """

    def __init__(self, *folders: str | os.PathLike[str], approval: Any = False) -> None:
        self._skills: dict[str, _Skill] = {}
        for file in (each for folder in folders for each in _files_in(Folder(folder).root)):
            name, skill = _read(file)
            if (first := self._skills.setdefault(name, skill)).file != file:
                raise DefinitionError(f"{first.file} and {file} are both the skill {name!r}. Leave one out.")
        tools: list[Any] = [self.load_skill, self.read_skill_file]
        if len(self._skills) > _MOST_LISTED:
            self._index = ToolIndex([Schema(name, each.description, {}) for name, each in self._skills.items()])
            tools, instructions = [self.search_skills, *tools], prompts.MANY_SKILLS.format(count=len(self._skills))
        else:
            instructions = prompts.SKILLS + self._shown(list(self._skills))
        bound = [
            BoundTool(each, {"idempotent": True, "always_visible": True}).with_approval(approval) for each in tools
        ]
        self._offer, self.trusted_names = Offer(bound, instructions), bound[0].needs

    def declaration(self) -> object:
        """The skills' names and descriptions. A bulk job is known by these."""
        return [[name, skill.description] for name, skill in self._skills.items()]

    async def offer(self, arguments: Mapping[str, Any]) -> Offer:
        """The list of skills and the tools to read them, for every call."""
        return self._offer

    def _shown(self, names: list[str]) -> str:
        return "\n".join(f"- {name}: {self._skills[name].description}" for name in names)

    def _file(self, name: str) -> Path:
        if name not in self._skills:
            raise ToolError(f"There is no skill {name!r}. {did_you_mean(name, list(self._skills))[:500]}")
        return self._skills[name].file

    def search_skills(self, query: str) -> str:
        """Find skills by keywords for the task."""
        return self._shown([each.name for each in self._index.best(query)]) or "No skill fits."

    def load_skill(self, name: str) -> str:
        """Read a skill's instructions."""
        file = self._file(name)
        others = listed((each for each in Folder(file.parent).paths() if each != file.name), "")
        return read_markdown(file)[1] + (others and f"\n\nIts files, for read_skill_file:\n{others}")

    def read_skill_file(self, name: str, path: str) -> str:
        """Read a file of a skill, by its path within the skill."""
        return Folder(self._file(name).parent).text(path)


def _files_in(folder: Path) -> list[Path]:
    for pattern in ("*", "*/*"):
        if found := sorted(each for each in folder.glob(pattern) if each.name.lower() == "skill.md"):
            return found
    raise DefinitionError(f"Neither {folder} nor a folder in it has a SKILL.md.")


def _read(file: Path) -> tuple[str, _Skill]:
    """Other keys are left alone: skills are shared among programs, many of which add their own."""
    head, _ = read_markdown(file)
    name, description = unicodedata.normalize("NFKC", head.text("name")), " ".join(head.text("description").split())
    if not (re.fullmatch(r"[^\W_]+(-[^\W_]+)*", name) and name == name.lower() and len(name) <= 64):
        raise head.error("name", "a skill needs a `name:` of up to 64 small letters, digits and single hyphens.")
    if name != unicodedata.normalize("NFKC", file.parent.name):
        raise head.error("name", f"a skill's name is that of its folder, {file.parent.name!r}. Rename one of them.")
    if not 0 < len(description) <= 1024:
        raise head.error("description", "a skill needs a `description:` of up to 1,024 characters.")
    return name, _Skill(description, file)
