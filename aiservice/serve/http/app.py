"""`asgi_app`: the HTTP routes."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Collection
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from aiservice.chat.model import ChatModel
from aiservice.core import events as e
from aiservice.core.errors import AiServiceError, AuthError, DefinitionError, ResumeError
from aiservice.core.jsontext import JsonObject, as_text
from aiservice.core.store import Store
from aiservice.runtime.call import new_id
from aiservice.runtime.frames import FRAME
from aiservice.runtime.runlog.listing import StoredRuns
from aiservice.serve.access import Binding, Resumed
from aiservice.serve.callers import Authenticator, Caller, Refused
from aiservice.serve.chats import chat_call
from aiservice.serve.endpoints import ServedCallable
from aiservice.serve.http import translations
from aiservice.serve.http.bodies import AgUiBody, AnswersBody, ChatBody, CompletionsBody, RunBody, UiMessagesBody
from aiservice.serve.http.kept_chats import KeptChat, can_be_kept
from aiservice.serve.http.openapi import READINGS, RESULT_TYPE, openapi
from aiservice.serve.http.playground.evals import EvalFolders
from aiservice.serve.http.playground.files import page_routes
from aiservice.serve.http.playground.routes import PlaygroundRoutes
from aiservice.serve.http.recovering import Recoverer
from aiservice.serve.http.requests import body_of, json_of
from aiservice.serve.http.stored import ConversationRoutes, RunRoutes, go_on
from aiservice.serve.http.streaming import EventStream, OwnEvents, while_connected
from aiservice.serve.http.wire import error_response, json_response, requests_json, result_json, usage_json
from aiservice.serve.models import OtherModels
from aiservice.serve.redaction import Detail, Read, RedactedRun, details, shown_requests
from aiservice.serve.replies import ChatReply, answers_of, run_of
from aiservice.service.remote import CALL_HEADER, RUN_HEADER, SCOPE_HEADER


def asgi_app(
    *targets: object,
    auth: Callable[[Request], Any],
    inject: Callable[[Request], Any] | None = None,
    approver: Callable[[Request], Any] | Callable[[Request, Any], Any] | None = None,
    reveal: Collection[Detail] | str = (),
    origins: Collection[str] = (),
    playground: bool = True,
    store: Store | str | None = None,
    keep_chats: bool = False,
    record: bool = False,
    models: Collection[ChatModel | str] | Literal["any"] = (),
    evals: EvalFolders = None,
) -> Starlette:
    """Serve services, methods, agents, flows, workflows and tools. Each function below is sync or async.

    Args:
        auth: Gives the caller's name, which is the scope of their conversations and runs, or None for a 401.
        inject: Gives the trusted arguments by name. As a generator, it goes on when the call has ended.
        approver: Whether the caller may answer approvals, also those of others. By default nobody may.
            With a second parameter, it is asked for each run's owner.
        reveal: What callers see beside answers: "reasoning", "tools", "sources", "trace", or "all" of those.
            Only by name: "requests", which hold the system messages, and "errors", the texts of exceptions.
        origins: The other sites whose pages may call it, such as "https://shop.example".
        store: Where plain tools wait for approval.
        keep_chats: Keep the conversations of the AI SDK's and AG-UI's clients here, under their chat ids.
        record: Keep the events and requests of every call, unless its target says `record=False`.
        models: Those on which the playground's callers may have a run done again, or "any".
        evals: The folder whose reports the playground shows to every caller, and in which it saves their cases.
            Or a function that gives the caller's own folder, or None.
    """
    if isinstance(origins, str) or any(urlsplit(each)[2:] != ("", "", "") or "://" not in each for each in origins):
        raise DefinitionError('origins= takes a list of sites without a path, such as ["https://shop.example"].')
    gate = Authenticator(auth, inject, approver)
    binding = Binding(targets, injects=inject is not None, store=store, models=OtherModels(models))
    shown = details(reveal)
    api = _Api(binding, gate, shown, origins, keep_chats, {"record": record})
    conversations, runs = ConversationRoutes(binding, shown), RunRoutes(binding, shown, {"record": record})
    handlers: dict[str, tuple[Callable[[Request, Caller], Awaitable[Response]], list[str]]] = {
        "/openapi.json": (api.describe, ["GET"]),
        "/conversations/list": (conversations.page, ["GET", "POST"]),
        "/conversations/read": (conversations.read, ["GET", "POST"]),
        "/conversations/rename": (conversations.rename, ["POST"]),
        "/conversations/rewind": (conversations.rewind, ["POST"]),
        "/conversations/fork": (conversations.fork, ["POST"]),
        "/conversations/delete": (conversations.delete, ["POST"]),
        "/runs/start/{method}": (runs.start, ["POST"]),
        "/runs/list": (runs.page, ["GET", "POST"]),
        "/runs/follow": (runs.follow, ["GET", "POST"]),
        "/runs/cancel": (runs.cancel, ["POST"]),
        "/runs/feedback": (runs.feedback, ["POST"]),
        "/runs/waiting": (api.waiting, ["GET", "POST"]),
        "/runs/resume": (api.resume, ["POST"]),
        "/runs/forget": (api.forget, ["POST"]),
        "/v1/models": (api.models, ["GET"]),
        "/v1/models/{method}": (api.model, ["GET"]),
        "/v1/chat/completions": (api.completions, ["POST"]),
        "/ag-ui/{method}": (api.ag_ui, ["POST"]),
        "/ai-sdk/{method}": (api.ai_sdk, ["POST"]),
    }
    for protocol in ("ai-sdk", "ag-ui"):
        handlers[f"/{protocol}/{{method}}/{{chat:path}}/messages"] = partial(api.chat_messages, protocol), ["GET"]
        handlers[f"/{protocol}/{{method}}/{{chat:path}}/stream"] = partial(api.chat_stream, protocol), ["GET"]
        handlers[f"/{protocol}/{{method}}/{{chat:path}}/stop"] = api.chat_stop, ["POST"]
    routes = [Route("/health", api.health)]
    routes += [Route(path, partial(api.handle, handler), methods=verbs) for path, (handler, verbs) in handlers.items()]
    routes.append(Route("/{method}", partial(api.handle, api.call), methods=["POST"]))
    if playground:  # Last, as each request is matched against every route before its own.
        own = PlaygroundRoutes(binding, runs, shown, {"record": record}, evals).handlers()
        routes += [Route(path, partial(api.handle, handler), methods=["POST"]) for path, handler in own.items()]
        routes += page_routes()
    shared = Middleware(CORSMiddleware, list(origins), ["GET", "POST"], ["*"], allow_credentials=True)
    return Starlette(
        routes=routes,
        middleware=[shared] * bool(origins),
        exception_handlers={HTTPException: _declined},
        lifespan=api.recoverer.lifespan,
    )


async def _declined(request: Request, error: Any) -> Response:
    """For an unknown route or verb, or from the app's own `auth`, which has chosen its answer."""
    kind = AuthError if error.status_code in (401, 403) else AiServiceError
    response = error_response(Refused(error.status_code, as_text(error.detail), kind))
    response.headers.update(error.headers or {})
    return response


class _Api:
    def __init__(
        self,
        binding: Binding,
        gate: Authenticator,
        reveal: frozenset[str],
        origins: Collection[str],
        keeps_chats: bool,
        options: JsonObject,
    ) -> None:
        self._binding, self._gate, self._reveal, self._origins = binding, gate, reveal, origins
        self._keeps_chats, self._options, self.recoverer = keeps_chats, options, Recoverer(binding)
        self._document = lru_cache(32)(partial(openapi, binding))
        self._document(frozenset())  # Now, so that a type that is not JSON is found before any call.

    async def handle(self, handler: Callable[[Request, Caller], Awaitable[Response]], request: Request) -> Response:
        outer = FRAME.set(None)  # A client in this process, as in a test, must not become the run's parent.
        caller = None
        try:
            self._refuse_other_sites(request)
            self.recoverer.keep_going()
            async with AsyncExitStack() as resources:
                caller = await self._gate.identify(request, resources)
                if within := request.headers.get(SCOPE_HEADER):
                    caller = replace(caller, within=within)
                return await handler(request, caller)
        except ClientDisconnect:
            return Response(status_code=499)
        except HTTPException as error:
            return await _declined(request, error)
        except Exception as error:
            return error_response(error, with_cause=caller is not None and "errors" in self._reveal)
        finally:
            FRAME.reset(outer)

    async def health(self, request: Request) -> Response:
        self.recoverer.keep_going()
        return json_response({"status": "ok"})

    def _refuse_other_sites(self, request: Request) -> None:
        """A browser would send them the user's cookies. Behind a proxy, only its own word on the site can be used."""
        origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
        is_ours = site == "same-origin" if site else (origin or "").partition("://")[2] == request.headers.get("host")
        if origin and not is_ours and origin not in self._origins:
            raise Refused(403, "Origin: that site's pages may not call this. Those in origins= may.", AuthError)

    async def describe(self, request: Request, caller: Caller) -> Response:
        servers = [{"url": request.scope.get("root_path") or "/"}]
        return json_response({**self._document(frozenset(caller.trusted)), "servers": servers})

    async def call(self, request: Request, caller: Caller) -> Response:
        endpoint, run_id = self._endpoint(request), unquote(request.headers.get(RUN_HEADER, "")) or None
        call = endpoint.prepare(caller, await json_of(request), run_id=run_id, **self._options)
        if not run_id and (call_id := unquote(request.headers.get(CALL_HEADER, ""))):
            storage = endpoint.runnable.storage
            if await storage.store.read(storage.key("run", caller.scope, call_id), -1):  # A pause would go into it.
                raise Refused(409, f"{CALL_HEADER}: a stored run has this id. Give each call a new one.", ResumeError)
            call.id = call_id
        return await self._answer(request, _reading(request), RedactedRun(endpoint, call, caller, self._reveal))

    async def resume(self, request: Request, caller: Caller) -> Response:
        body, read = await body_of(request, AnswersBody), _reading(request)
        resumed = await self._binding.resume(caller, body.run_id, body.answers, body.method, in_background=True)
        if not body.go_on:
            return json_response(None)
        return await self._answer(request, read, await self._going_on(resumed, caller))

    async def _going_on(self, resumed: Resumed, caller: Caller) -> RedactedRun:
        """A run that was started goes on in the background, and is read from where it had paused."""
        call, runnable = resumed.call, resumed.endpoint.runnable
        if call is None or call.options.launch is None:
            return RedactedRun.resuming(resumed, caller, self._reveal)
        await go_on(resumed.endpoint, call, caller if resumed.is_own else None)
        run = StoredRuns([runnable], call.options.scope).attach(call.id, call.options.launch.count, runnable)
        return RedactedRun.resuming(resumed, caller, self._reveal, run)

    async def waiting(self, request: Request, caller: Caller) -> Response:
        runs = await self._binding.waiting(caller)
        seeing = {True: caller, False: replace(caller, is_approver=True)}  # Others' runs are listed only to approve.
        shown = [
            (owner, run, shown_requests(run.requests, seeing[owner == caller.scope], self._reveal))
            for owner, run in runs
        ]
        return json_response(
            [{**vars(run), "requests": requests_json(asked), "owner": owner} for owner, run, asked in shown]
        )

    async def forget(self, request: Request, caller: Caller) -> Response:
        await self._binding.forget(caller, (await body_of(request, RunBody)).run_id)
        return json_response({})

    async def models(self, request: Request, caller: Caller) -> Response:
        models = [_as_model(each) for each in self._binding.endpoints.values() if each.is_chat]
        return json_response({"object": "list", "data": models})

    async def model(self, request: Request, caller: Caller) -> Response:
        return json_response(_as_model(self._model(request.path_params["method"])))

    async def completions(self, request: Request, caller: Caller) -> Response:
        body = await body_of(request, CompletionsBody)
        reply = await self._reply(self._model(body.model), caller, body, can_ask=False)
        translation = translations.Completions(body)
        if body.stream:
            return EventStream(reply.feed, reply.batches(), translation)
        return json_response(translation.whole(await _all(request, reply.feed, reply.batches(streams=False))))

    async def ag_ui(self, request: Request, caller: Caller) -> Response:
        body, endpoint = await body_of(request, AgUiBody), self._endpoint(request)
        if gives_up := body.resume and not body.answers() and body.resume[0].interrupt_id:
            with suppress(Refused):  # It has gone already.
                await self._binding.forget(caller, run_of(gives_up))
        if gives_up and not (body.messages and body.messages[-1].role == "user"):
            reply = ChatReply(self._binding, RedactedRun(endpoint, None, caller, ()))
        elif chat := self._kept(endpoint, body, body.thread_id, caller):
            reply = ChatReply(self._binding, (await chat.send(body, True, self._options))[0])
        else:
            reply = await self._reply(endpoint, caller, body)
        return EventStream(reply.feed, reply.batches(), translations.AgUi(body.thread_id, body.run_id))

    async def ai_sdk(self, request: Request, caller: Caller) -> Response:
        body, endpoint = await body_of(request, UiMessagesBody), self._endpoint(request)
        if chat := self._kept(endpoint, body, body.id, caller):
            may_replace = body.message_id is not None or body.trigger == "regenerate-message"
            feed, turn_id = await chat.send(body, may_replace, self._options)
            reply, message_id = ChatReply(self._binding, feed), translations.reply_id(turn_id)
        else:
            reply, message_id = await self._reply(endpoint, caller, body), None
        return EventStream(reply.feed, reply.batches(), translations.UiMessages(message_id))

    def _kept(self, endpoint: ServedCallable, body: ChatBody | None, id: object, caller: Caller) -> KeptChat | None:
        """None if the client keeps the conversation, or sends answers and no message."""
        if self._keeps_chats and can_be_kept(endpoint) and not (body and body.answers()):
            return KeptChat(self._binding, endpoint, id, caller, self._reveal)
        return None

    def _chat(self, request: Request, caller: Caller) -> KeptChat:
        if chat := self._kept(self._endpoint(request), None, request.path_params["chat"], caller):
            return chat
        raise Refused(404, "No chats are kept here. That takes keep_chats=True, and a method with a memory id.")

    async def chat_messages(self, protocol: str, request: Request, caller: Caller) -> Response:
        messages_of = translations.ui_messages if protocol == "ai-sdk" else translations.ag_ui_messages
        turns, narrates = await self._chat(request, caller).turns(), self._endpoint(request).narrates
        return json_response([each for turn in turns for each in messages_of(turn, narrates)])

    async def chat_stream(self, protocol: str, request: Request, caller: Caller) -> Response:
        chat = self._kept(self._endpoint(request), None, id := request.path_params["chat"], caller)
        if (latest := await chat.latest() if chat else None) is None:
            return Response(status_code=204)
        reply, ui = ChatReply(self._binding, latest[0]), translations.UiMessages(translations.reply_id(latest[1]))
        return EventStream(reply.feed, reply.batches(), ui if protocol == "ai-sdk" else translations.AgUi(id, new_id()))

    async def chat_stop(self, request: Request, caller: Caller) -> Response:
        await json_of(request)
        await self._chat(request, caller).stop()
        return json_response({})

    def _endpoint(self, request: Request) -> ServedCallable:
        return self._binding.endpoint(request.path_params["method"])

    def _model(self, name: str) -> ServedCallable:
        endpoint = self._binding.endpoint(name)
        if not (endpoint.is_chat or endpoint.returns is Any):  # A flow without annotations may well give text.
            raise Refused(404, f"model: {name} does not take and return text. Call it as POST /{name}.")
        return endpoint

    async def _reply(self, endpoint: ServedCallable, caller: Caller, body: ChatBody, can_ask: bool = True) -> ChatReply:
        if answers := body.answers():
            feed = await self._going_on(
                await self._binding.resume(caller, *answers_of(answers), in_background=True), caller
            )
        else:
            others = body.arguments_among(endpoint.signature.parameters)
            call = chat_call(endpoint, caller, body.conversation(), others, **self._options)
            feed = RedactedRun(endpoint, call, caller, self._reveal)
        return ChatReply(self._binding, feed, body.known_tools(), can_ask)

    async def _answer(self, request: Request, read: Read | Literal["json"] | None, feed: RedactedRun) -> Response:
        if read and read != "json":
            return EventStream(feed, feed.batches(read), OwnEvents(feed))
        match (await _all(request, feed, feed.batches("result")))[-1]:
            case e.ResponseEnd(result) if read:
                return json_response(result_json(feed, result), media_type=RESULT_TYPE)
            case e.ResponseEnd(result):
                return json_response(feed.endpoint.as_json(result.value) if feed.is_own else None)
            case paused:
                return json_response(
                    {
                        "run_id": paused.run_id,
                        "requests": requests_json(vars(paused)["requests"]),
                        "usage": usage_json(vars(paused)["usage"]),
                    },
                    202,
                )


def _as_model(endpoint: ServedCallable) -> JsonObject:
    return {"id": endpoint.name, "object": "model", "created": 0, "owned_by": "aiservice"}


def _reading(request: Request) -> Read | Literal["json"] | None:
    """What to send, if not the bare value."""
    read: Any = request.query_params.get("read")
    if read not in (None, *READINGS):
        raise Refused(422, f"read: it is one of {', '.join(READINGS)}.")
    return read or ("events" if request.headers.get("accept", "").startswith("text/event-stream") else None)


async def _all(request: Request, feed: RedactedRun, batches: AsyncGenerator[list[e.Event], None]) -> list[e.Event]:
    async with while_connected(feed, request.receive), aclosing(batches):
        events = [event async for batch in batches for event in batch]
    if not events:
        raise ClientDisconnect
    if isinstance(events[-1], e.ErrorEvent):
        raise events[-1].error
    return events
