"""Too many tools to show: the model is given a search, and is shown what it has found."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import log
from typing import Any

from aiservice.core.model import Request, Schema
from aiservice.runtime.interceptors import Proceed
from aiservice.tools.bound import BoundTool
from aiservice.tools.toolbox import RunTools

_NAME = "search_tools"
_NO_MATCH = "No tool matches. Try other words."
_FOUND_AT_ONCE, _MOST_SHOWN = 8, 32


class ToolSearch:
    """What is loaded is read from the conversation, so it holds over turns and through a resume."""

    def __init__(self, run_tools: RunTools) -> None:
        """Adds its tool to those of the run."""
        self._hidden = {name for name, tool in run_tools.tools.items() if not tool.options.get("always_visible")}
        schemas, name = tuple(each for each in run_tools.schemas if each.name in self._hidden), _NAME
        while name in run_tools.tools:
            name += "_"

        async def search(query: str) -> str:
            """Find tools by keywords for what they do. Many exist that you are not shown until you have found them."""
            lines = [f"{each.name}: {' '.join(each.description.split())[:200]}" for each in _index(schemas).best(query)]
            return "\n".join(lines) or _NO_MATCH

        run_tools.tools[name] = tool = BoundTool(search, {"name": name, "idempotent": True})
        run_tools.schemas.insert(0, tool.schema)
        self.name = name

    async def around_model(self, request: Request, proceed: Proceed) -> Any:
        if (forced := request.settings.get("tool_choice")) in self._hidden:  # It keeps its place for the turn.
            self._hidden.remove(forced)
        loaded: list[str] = []
        searches: set[str | None] = set()
        for message in request.messages:
            loaded += [call.name for call in message.tool_calls]
            searches.update(call.id for call in message.tool_calls if call.name == self.name)
            if message.role == "tool" and message.tool_call_id in searches:
                loaded += reversed(re.findall(r"(?m)^([\w-]+):", message.text))
        loaded = [name for name in loaded if name in self._hidden]
        shown = {*list(dict.fromkeys(reversed(loaded)))[:_MOST_SHOWN]}
        tools = [each for each in request.tools if each.name in shown or each.name not in self._hidden]
        found_at = {name: at for at, name in enumerate(dict.fromkeys(loaded))}
        tools.sort(key=lambda tool: found_at.get(tool.name, -1))  # New ones come last.
        return await proceed(replace(request, tools=tools))


class ToolIndex:
    """Ranks by BM25. A name counts twice."""

    def __init__(self, schemas: Sequence[Schema]) -> None:
        self._schemas = schemas
        texts = [
            _words(" ".join([each.name, each.name, each.description, *each.json.get("properties", ())]))
            for each in schemas
        ]
        usual = sum(map(len, texts)) / (len(texts) or 1) or 1
        self._weights: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for number, words in enumerate(texts):
            for word, times in Counter(words).items():
                self._weights[word][number] = times / (times + 0.3 + 0.9 * len(words) / usual)

    def best(self, query: str) -> list[Schema]:
        scores: defaultdict[int, float] = defaultdict(float)
        for word in set(_words(query)):
            found = self._weights.get(word, {})
            for number, weight in found.items():
                scores[number] += weight * log(1 + (len(self._schemas) - len(found) + 0.5) / (len(found) + 0.5))
        return [self._schemas[number] for number in sorted(scores, key=lambda n: (-scores[n], n))[:_FOUND_AT_ONCE]]


_index = lru_cache(maxsize=8)(ToolIndex)


def _words(text: str) -> list[str]:
    """Apart at underscores and capitals, without common endings. Scripts without spaces go by character."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[\u3040-\u9fff])|(?=[\u3040-\u9fff])", " ", text).casefold()
    stems = (
        re.sub(r"(?<=\w{3})(ings?|ie[sd]|e[sd]?|ys?|(?<!u)s)$", "", each) for each in re.findall(r"[^\W_]+", spaced)
    )
    return [re.sub(r"([a-z])\1$", r"\1", stem) for stem in stems]  # "shipping" has a letter more than "ship".
