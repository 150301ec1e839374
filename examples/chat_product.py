"""A chat product for many tenants, with no table of its own.

    STORE=postgresql://host/database ACME_KEY=sk-... BOLT_KEY=sk-... uvicorn chat_product:app --workers 2

Point the AI SDK's `useChat` at /ai/ai-sdk/chat. The sidebar is /ai/conversations/list, and an administrator finds
approvals at /ai/runs/waiting.
"""

import os
from typing import Annotated, Any, Protocol

from fastapi import Depends, FastAPI, HTTPException, Request

import aiservice as ai
from aiservice.serve import asgi_app

User = tuple[str, str]
# A token's tenant and user. Your own sign-in goes here.
USERS = {"t1": ("acme", "member"), "t2": ("acme", "admin"), "t3": ("bolt", "member"), "t4": ("bolt", "admin")}

store = ai.open_store(os.environ.get("STORE", "sqlite:///chats.db"))
models = {
    tenant: ai.chat_model("openai-chat:gpt-6.1-sol", api_key=os.environ[f"{tenant.upper()}_KEY"], price=(2, 8))
    for tenant, _ in USERS.values()
}


@ai.tool(approval=True)
def refund(order: int) -> str:
    """Pay an order back."""
    return f"Order {order} is paid back."


class Support(Protocol):
    @ai.system_message("You are a shop's help desk.")
    @ai.memory_id("chat_id")
    async def chat(self, chat_id: str, message: str) -> str: ...


def model_of(scope: User) -> ai.ChatModel:
    return models[scope[0]]


async def charge(event: ai.Event) -> None:
    """A bill outlasts the conversations that it is for, so it is a log of its own in the store."""
    if isinstance(event, ai.UsageEvent) and (lease := await store.lease(key := f"bill/{event.meta['scope'][0]}/")):
        try:
            await store.append(key, [repr(event.usage.cost).encode()], lease)
        finally:
            await lease.release()


support = ai.AiServices.create(Support, model_of, tools=[refund], store=store, listeners=[charge])


def signed_in(request: Request) -> User | None:
    return USERS.get(request.headers.get("authorization", "").removeprefix("Bearer "))


def may_approve(request: Any, owner: User) -> bool:
    """An administrator answers for their own tenant, and not for themselves."""
    return signed_in(request) == (owner[0], "admin") != owner


def administered(user: Annotated[User | None, Depends(signed_in)]) -> str:
    if user is None or user[1] != "admin":
        raise HTTPException(403, "That is for a tenant's administrator.")
    return user[0]


Tenant = Annotated[str, Depends(administered)]
chats = asgi_app(support, auth=signed_in, approver=may_approve, keep_chats=True, playground=False)
app = FastAPI(lifespan=chats.router.lifespan_context)
app.mount("/ai", chats)


@app.get("/bill")
async def bill(tenant: Tenant) -> float:
    return sum(map(float, await store.read(f"bill/{tenant}/")))


@app.get("/export")
def export(tenant: Tenant) -> list[Any]:
    return [log for user in USERS.values() if user[0] == tenant for log in ai.export_scope(store, user)]


@app.post("/erase")
def erase(tenant: Tenant) -> None:
    for user in USERS.values():
        if user[0] == tenant:
            ai.erase_scope(store, user)
