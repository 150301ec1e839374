"""A method's examples: which of them a call is shown, and whether they can answer it alone."""

import threading
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from aiservice.chat.embeddings import EmbeddingModel, embedding_model
from aiservice.core.decision import Decision
from aiservice.core.errors import DefinitionError, require_extra
from aiservice.core.ids import Scope
from aiservice.core.media import media_within
from aiservice.learning.cases import Cases, CheckedCase, field_types, read_cases
from aiservice.output.decision import labels_in, without_decision
from aiservice.output.typed import Output, TypedOutput
from aiservice.runtime.inputs import InputParameters
from aiservice.runtime.journal.storage import RunStorage
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.sync.channel import run_sync
from aiservice.runtime.sync.threads import to_thread
from aiservice.runtime.values import digest, plain_data
from aiservice.templates import parts_of

MOST_FIXED, NEAREST = 16, 8


@dataclass(frozen=True)
class Examples:
    """For `examples=`, where the defaults will not do."""

    cases: Cases
    nearest: int | None = None
    """How many a call is shown. By default that is all of up to 16, and 8 of more."""
    embeddings: EmbeddingModel | str = "local"
    """What tells which are nearest."""


class ShownExample(NamedTuple):
    text: str
    answer: str
    group: str


def group_of(text: str) -> str:
    """Inputs that differ only in letter case, spacing and the way that Unicode writes a letter are one input."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _texts_within(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    for each in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from _texts_within(each)


class ExampleInputs(InputParameters):
    """A method's parameters without the trusted ones, whose values are never part of an example."""

    def __init__(self, method: Runnable) -> None:
        self._all = InputParameters(method)
        trusted = method.trusted_names & self._all.parameters.keys()
        super().__init__(method, partial(method, **dict.fromkeys(trusted)))

    def arguments(self, input: Any) -> dict[str, Any]:
        has_trusted = isinstance(input, tuple) and len(input) > len(self.parameters)
        given = self._all.arguments(input) if has_trusted else super().arguments(input)
        return {name: value for name, value in given.items() if name in self.parameters}

    def input_of(self, arguments: Mapping[str, Any]) -> Any:
        own = {name: value for name, value in arguments.items() if name in self.parameters}
        if len(self.parameters) > 1 or not own:
            return own
        # In a file, a record with a field of its parameter's name would be read as the arguments.
        return own if self.first in field_types(self.hint(self.first)) else own[self.first]

    def texts(self, arguments: Mapping[str, Any]) -> dict[str, str]:
        return {name: parts_of(arguments.get(name, each.default))[0] for name, each in self.parameters.items()}

    def text(self, arguments: Mapping[str, Any]) -> str:
        texts = self.texts(arguments)
        return texts[self.first] if len(texts) == 1 else "\n".join(f"{name}: {text}" for name, text in texts.items())


class ExamplePool:
    """All is checked at once. The examples are embedded and learned at the first call that needs that."""

    def __init__(
        self, given: Examples, precision: float | None, method: Runnable, output: Output | None, storage: RunStorage
    ) -> None:
        where, self.given, self.inputs, self.precision = method.where, given, ExampleInputs(method), precision
        if not (given.nearest is None or (type(given.nearest) is int and given.nearest >= 0)):
            raise DefinitionError(f"{where}: nearest= takes a whole number from 0 up, not {given.nearest!r}.")
        if not isinstance(output, TypedOutput | None):
            raise DefinitionError(f"{where}: examples need a return type for the model to write. Drop parser=.")
        self.answer_of = output.as_reply if output else str
        self.labels = labels_in(without_decision(method.returns.value))
        if precision is not None:
            if not (isinstance(precision, float) and 0 < precision < 1):
                raise DefinitionError(f"{where}: answer_locally= takes a share below 1, such as 0.95.")
            if len(self.labels) < 2:
                raise DefinitionError(f"{where}: answer_locally= is for a bool, a Literal or an enum. Return one.")
            require_extra("evals", "answer_locally=", "scipy", "sklearn")
        self.cases: dict[ShownExample, CheckedCase] = {}
        for case in read_cases(given.cases, self.inputs):
            if [*media_within(case.arguments)]:
                raise DefinitionError(f"{where}: an example holds an image, a sound or a file. Examples are text.")
            text = self.inputs.text(case.arguments)
            self.cases.setdefault(ShownExample(text, self.answer_of(case.expected), group_of(text)), case)
        self.examples = [*self.cases]
        self._given_names = {frozenset(case.arguments) for case in self.cases.values()}
        default = len(self.examples) if len(self.examples) <= MOST_FIXED else NEAREST
        self.count = default if given.nearest is None else given.nearest
        self.is_fixed = self.count >= len(self.examples)
        self._model = given.embeddings
        if isinstance(self._model, str) and (precision or not self.is_fixed):
            self._model = embedding_model(self._model)
        if precision or not self.is_fixed:
            require_extra("evals", "Choosing among examples", "numpy")
        self._storage, self._name = storage, method.name
        self._lock, self._is_ready = threading.Lock(), False

    @property
    def fingerprint(self) -> str:
        return digest([self.examples, self.count, self.precision, getattr(self._model, "name", None)])

    @property
    def _embeddings(self) -> EmbeddingModel:
        assert not isinstance(self._model, str)
        return self._model

    def groups_in(self, calls: Iterable[Mapping[str, Any]]) -> set[str]:
        """Those of the examples whose input is among these calls' arguments, or is a text within one of them."""
        inputs: list[Mapping[str, Any]] = []
        for arguments in calls:
            texts = [text for value in arguments.values() for text in _texts_within(plain_data(value))]
            for names in self._given_names:
                if names <= arguments.keys():
                    inputs.append({name: arguments[name] for name in names})
                if len(names) == 1:
                    inputs += [dict.fromkeys(names, text) for text in texts]
        return {group_of(self.inputs.text(each)) for each in inputs}

    def _prepare(self, scope: Scope) -> None:
        from aiservice.learning.vectors import kept_vectors, within_window

        with self._lock:
            if self._is_ready:
                return
            names = [str(getattr(label, "name", label)).replace("_", " ") for label in self.labels]
            texts = [each.text for each in self.examples] + (names if self.precision else [])
            texts = [within_window(self._embeddings, text) for text in texts]
            key = self._storage.key("examples", scope, self._name)
            vectors = run_sync(lambda _: kept_vectors(self._embeddings, texts, self._storage.store, key))
            self._vectors = vectors[: len(self.examples)]
            if self.precision:
                from threadpoolctl import threadpool_limits

                from aiservice.learning.classifier import Classifier

                places = {self.answer_of(label): place for place, label in enumerate(self.labels)}
                labels, groups = [places[each.answer] for each in self.examples], [each.group for each in self.examples]
                with threadpool_limits(1):  # BLAS's threads spin, and on a busy machine take many times as long.
                    self._classifier = Classifier(self._vectors, labels, groups, vectors[len(labels) :], self.precision)
            self._is_ready = True

    async def choose(
        self, text: str, without: set[str], may_answer: bool, scope: Scope
    ) -> Decision[Any] | list[ShownExample]:
        """The answer, or else the examples to show, the nearest last. The groups in `without` play no part."""
        may_answer, order = may_answer and self.precision is not None, range(len(self.examples))
        if may_answer or not self.is_fixed:
            from aiservice.learning.vectors import embedded, nearest_first, within_window

            if not self._is_ready:  # On threads of their own, as they wait for the library's.
                await to_thread(partial(self._prepare, scope), "examples")
            [vector] = await embedded(self._embeddings, [start := within_window(self._embeddings, text)])
            if may_answer and start == text and (answer := self._classifier.answer(vector, without)):
                return Decision(self.labels[answer[0]], answer[1], "examples")
            order = order if self.is_fixed else nearest_first(self._vectors, vector)
        allowed = (self.examples[place] for place in order if self.examples[place].group not in without)
        chosen = [*islice(allowed, self.count)]
        return chosen if self.is_fixed else chosen[::-1]
