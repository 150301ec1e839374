"""Fitting texts and turns into a number of tokens."""

from collections.abc import Sequence

from aiservice.core.messages import Message
from aiservice.core.tokens import estimate_tokens, tokens_in
from aiservice.memory import prompts

_WORTH_CUTTING = 500


def fitted(texts: Sequence[str], room: int) -> list[str]:
    """The longest are cut to one length, at which all fit."""
    sizes = list(map(estimate_tokens, texts))
    for number, size in enumerate(sorted(sizes)):
        if size > (longest := room // (len(sizes) - number)):
            pairs = zip(texts, sizes, strict=True)
            return [text[: len(text) * longest // own] + prompts.CUT if own > longest else text for text, own in pairs]
        room -= size
    return list(texts)


def question_and_answer(turn: Sequence[Message], tokens: int | None = None) -> list[Message]:
    """A turn without its steps and its media and, with `tokens`, cut to about that many."""
    tools = ", ".join(dict.fromkeys(call.name for message in turn for call in message.tool_calls))
    asked = " ".join([turn[0].text, *(prompts.MEDIUM_LEFT_OUT.format(name=it.name or it.kind) for it in turn[0].media)])
    answer = turn[-1].text if turn[-1].role == "assistant" else prompts.UNFINISHED
    asked, answer = (asked, answer) if tokens is None else fitted([asked, answer], tokens)
    note = prompts.STEPS_LEFT_OUT.format(tools=tools) if tools else ""
    return [Message.user(asked or "..."), Message.assistant(note + answer or "...")]


def halved(turns: list[list[Message]]) -> list[list[Message]]:
    """For a model that found them too long: without the older half, unless one turn is most of it and can be cut."""
    sizes = [*map(tokens_in, turns)]
    at = sizes.index(largest := max(sizes))
    short = question_and_answer(turns[at], largest // 4)
    if largest > max(sum(sizes) // 2, _WORTH_CUTTING, 2 * tokens_in(short)):
        return [*turns[:at], short, *turns[at + 1 :]]
    return turns[(len(turns) + 1) // 2 :]
