"""The models on which a caller may have one of their runs done again."""

from collections.abc import Collection
from typing import Literal

from aiservice.chat.model import ChatModel, chat_model, resolve_model
from aiservice.core.errors import DefinitionError, did_you_mean


class OtherModels:
    def __init__(self, given: Collection[ChatModel | str] | Literal["any"] = ()) -> None:
        if given != "any" and (isinstance(given, str) or not isinstance(given, Collection)):
            raise DefinitionError('models= takes a list of models, such as ["openai:gpt-6-luna"], or "any".')
        self.takes_any = given == "any"
        listed = [] if self.takes_any else [resolve_model(each, "models=") for each in given]
        self._listed = {model.name: model for model in listed}
        self.names = [*self._listed]
        if len(self._listed) < len(listed):
            raise DefinitionError("models= has two models of one name. Leave one out.")

    def named(self, name: str) -> ChatModel:
        if name not in self._listed and not self.takes_any:
            raise DefinitionError(f"model: {name[:100]!r} is not in models=. {did_you_mean(name[:100], self.names)}")
        return self._listed.get(name) or chat_model(name)
