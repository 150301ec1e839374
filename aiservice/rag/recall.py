"""`Recall`: a long-term memory, which the model searches."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from aiservice.chat.retrieval import Sources
from aiservice.core.documents import RECALLED, Document, Hit
from aiservice.core.errors import DefinitionError, StoreError
from aiservice.core.ids import Scope, Session, session_name
from aiservice.memory.turns import TURN, WHOLE_TURN, StoredTurn, is_rewound, turn_of
from aiservice.rag import prompts
from aiservice.rag.filters import condition_of, hashed
from aiservice.rag.index import Ranking, document_of
from aiservice.rag.ranking import check_k, reranked
from aiservice.rag.repository import Repository
from aiservice.rag.retrievers import SearchTool
from aiservice.runtime.context import RunContext, this_run
from aiservice.runtime.journal.storage import RunStorage
from aiservice.tools.declare import Offer

# These were chosen on half of LoCoMo's conversations. See benchmarks/retrieval/locomo.py.
_CANDIDATES, _SPREADING = 100, 40
_SHARES = {-2: 0.35, -1: 0.2, 0: 1, 1: 0.5, 2: 0.35}
"""How much of a message's score goes to those before and after it. An answer seldom repeats its question's words."""
_LONG_MESSAGE, _LENGTH_POWER = 60, 0.3
"""Up to so many words, a longer message counts for more. "Thanks, Ada!" matches any query about Ada."""


class Recall(SearchTool):
    """For `tools=`. It indexes each turn that the service stores, and lets the model search them.

    It sees the same conversation and, if `across` names a trusted argument, the scope's others with the same value.

    A user's message is indexed as it was passed, without its template. Turns from `add` and `fork` have no user, so
    only their own conversation sees them. The stored `sources` of a turn or a run have a recalled message's title but
    not its text. Past a few thousand messages, SQLite overwrites deleted words only bit by bit, at later writes.
    """

    def __init__(self, repository: Repository, *, across: str | None = None, k: int = 10, name: str = "recall") -> None:
        if not isinstance(repository, Repository):
            raise DefinitionError(f"Recall takes a Repository, not {repository!r:.60}.")
        if not (across is None or (isinstance(across, str) and across.isidentifier())):
            raise DefinitionError(f'Recall: across= takes the name of an argument, such as "user", not {across!r}.')
        check_k(k)
        self._turns, self._across, self._k = repository._view("turns", None), across, k
        self._turns._check_holding()
        super().__init__(self._recall, name, prompts.RECALL)
        self.trusted_names = [across] if across else []

    def declaration(self) -> object:
        """Its tool and its settings. A bulk job is known by these."""
        return [self._tool, self._across, self._k]

    async def offer(self, arguments: Mapping[str, Any]) -> Offer:
        storage, _ = self._visible(run := this_run())  # A call whose user is in doubt is refused before it is sent.
        sources = Sources.of(run)
        if ids := [hit.document.id for hit in sources.hits if RECALLED in hit.document.metadata and not hit.text]:
            turns = self._turns._view("turns", run.call.options.scope)  # The run is being resumed.
            found = await turns._documents(turns._having(ids))
            conversations = _Conversations(storage)
            sources.restore({each.id: each for each in found if await conversations.still_have(each)})
        return await super().offer(arguments)

    async def turns_stored(
        self, key: str, scope: Scope, memory_id: Session, turns: Sequence[StoredTurn], trusted: Mapping[str, Any]
    ) -> None:
        """A service calls this."""
        user = None
        with suppress(DefinitionError):  # A turn of a method that has no user is recalled only in its conversation.
            user = self._user(trusted.get(self._across or ""))
        whose = {"conversation": key, "user": user}
        files = {turn.id: hashed(key, turn.id) for turn in turns}  # As a file's pieces, they are replaced together.
        documents: list[tuple[Document, str | None]] = []
        for turn in turns:
            place = {
                "turn": turn.id,
                "position": turn.position,
                "place": hashed(key, turn.position),
                "at": turn.at.isoformat(),
            }
            for number, message in enumerate(turn.messages):
                text = turn.said if turn.said and not number else message.text
                if message.role in ("user", "assistant") and text.strip():
                    title = {"title": f"{message.role}, {turn.at.day} {turn.at:%B %Y}", RECALLED: True}
                    documents += [
                        (Document(text, f"{files[turn.id]}-{number:06}", title | whose | place), files[turn.id])
                    ]
        digests = {files[turn.id]: hashed(turn.position) for turn in turns}
        await self._turns._view("turns", scope)._write(documents, digests)

    async def turns_dropped(self, key: str, turn_ids: Collection[str] | None) -> None:
        """A service calls this."""
        where: dict[str, Any] = {"conversation": key}
        if turn_ids is not None:
            # By position, as a reply that `add` appended later has another id than the turn that it joined.
            if not (dropped := await self._turns.adocuments(where | {"turn": {"$in": [*turn_ids]}})):
                return
            where["position"] = {"$gte": min(each.metadata["position"] for each in dropped)}
        await self._turns.adelete(where=where)

    def _user(self, value: object) -> str:
        id = getattr(value, "pk", getattr(value, "id", value))
        return hashed(self._across, session_name(id, "Recall", f"the argument {self._across!r}"))

    def _visible(self, run: RunContext) -> tuple[RunStorage, dict[str, Any]]:
        """Where the run's conversations are stored, and the filter for those that it may see."""
        if not ((storage := run.call.storage) and self in storage.followers):
            raise DefinitionError(f"{run.call.name} stores no turns for Recall. Put it in a service's own tools=.")
        own = {"conversation": storage.key("memory", run.call.options.scope, run.transcript.session or "")}
        if not self._across:
            return storage, own
        if self._across not in run.trusted_arguments():
            raise DefinitionError(f"Recall: {run.call.name} has no trusted argument {self._across!r} for across=.")
        return storage, {"$or": [own, {"user": self._user(run.trusted_argument(self._across, "Recall"))}]}

    async def _recall(self, query: str) -> list[Hit]:
        storage, where = self._visible(run := this_run())
        turns = self._turns._view("turns", run.call.options.scope)
        scores = _blended(await turns._rankings(query, turns._within(condition_of(where)), max(_CANDIDATES, self._k)))
        best = [*scores][: max(_SPREADING, self._k)]
        places = {
            hashed(each.metadata["conversation"], each.metadata["position"] + step) for each in best for step in _SHARES
        }
        hits: dict[tuple[str, str], Hit] = {}
        conversations = _Conversations(storage)
        for hit in _spread(scores, await turns.adocuments({"place": {"$in": places}} | where)):
            said = hit.document.metadata["at"], hit.text  # The same in a fork's copy.
            if said not in hits and await conversations.still_have(hit.document):
                hits[said] = hit
            if len(hits) >= self._k * (3 if turns._reranker else 1):
                break
        return (await reranked(turns._reranker, query, [*hits.values()]))[: self._k]


class _Conversations:
    """The index may outlast turns that have expired, or that a service without `Recall` has rewound or deleted."""

    def __init__(self, storage: RunStorage) -> None:
        self._storage = storage
        self._records: dict[str, tuple[int, list[bytes]]] = {}
        """Of each conversation, those that have been read: all from a position on."""

    async def still_have(self, message: Document) -> bool:
        key, position, turn, at = map(message.metadata.__getitem__, ("conversation", "position", "turn", "at"))
        with suppress(StoreError):
            if records := await self._read(key, position):
                stored = turn_of(WHOLE_TURN.decode(records[0]), position)
                is_same = (stored.id, stored.at.isoformat()) == (turn, at)  # Another conversation may have its id now.
                is_expired = self._storage.has_expired(TURN.decode(records[-1]))
                return is_same and not is_expired and not is_rewound(records, turn, position)
        return False

    async def _read(self, key: str, position: int) -> list[bytes]:
        first, records = self._records.get(key, (None, []))
        if first is None or position < first:
            first, records = position, [*await self._storage.store.read(key, position, first), *records]
            self._records[key] = first, records
        return records[position - first :]


def _blended(rankings: list[Ranking]) -> dict[Document, float]:
    """Best first. By scores and not by ranks, as one rare word says more of a short text than its vector does."""
    totals: defaultdict[str, float] = defaultdict(float)
    for ranking in filter(None, rankings):
        best, least = ranking[0][0], ranking[-1][0] if len(ranking) >= _CANDIDATES else min(0, ranking[-1][0])
        for score, record in ranking:
            totals[record] += (score - least) / (best - least) if best > least else 1
    return {document_of(record): totals[record] for record in sorted(totals, key=lambda each: -totals[each])}


def _spread(scores: Mapping[Document, float], messages: list[Document]) -> list[Hit]:
    messages.sort(key=lambda each: (each.metadata["conversation"], each.metadata["position"], each.id))

    def are_near(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
        return bool(one["conversation"] == other["conversation"] and abs(one["position"] - other["position"]) <= 2)

    hits = []
    for at, message in enumerate(messages):
        near = ((share, messages[at - step]) for step, share in _SHARES.items() if 0 <= at - step < len(messages))
        score = sum(share * scores.get(each, 0) for share, each in near if are_near(each.metadata, message.metadata))
        length = min(len(message.text.split()), _LONG_MESSAGE) / _LONG_MESSAGE
        hits.append(Hit(message, score * length**_LENGTH_POWER))
    return sorted((hit for hit in hits if hit.score), key=lambda hit: -hit.score)
