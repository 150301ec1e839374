"""Which vendor, address and key a model string stands for."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from importlib import import_module
from typing import Any, Protocol
from urllib.parse import quote, urlsplit

from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.core.forking import cached_property

from .credentials import Headers, KeyFunction, checked_headers, fits_a_header
from .traits import Traits
from .vendors import COMPATIBLE, OTHER_KEY_VARIABLES, VENDORS, Vendor

_SAME_AS = {"openai-chat": "openai"}
_TAKE_BEARER_TOKENS = "anthropic", "azure", "vertex"
"""These vendors have a header of their own for a key, but want an expiring token in `Authorization`."""


class Signer(Protocol):
    async def sign(self, url: str, body: bytes) -> Mapping[str, str]:
        """The headers that authenticate one request."""


@dataclass(frozen=True)
class Endpoint:
    prefix: str
    model: str
    vendor: Vendor
    url: str = field(repr=False)
    key: str = field(repr=False)
    key_advice: str = ""
    """What to check if the key is refused."""
    signer: Signer | None = None
    headers: Mapping[str, str] = field(default_factory=Headers, hash=False)
    """The user's own, by lower-case name."""
    traits: Traits = field(default_factory=Traits, repr=False)

    @property
    def name(self) -> str:
        return f"{self.prefix}:{self.model}"

    @property
    def address(self) -> str:
        """What tells this model's answers from another's. A header can choose a feature or a tenant, or be secret."""
        digest = f" {sha256(repr(sorted(self.headers.items())).encode()).hexdigest()}" if self.headers else ""
        return f"{self.name} {self.url}{digest}"

    @cached_property
    def identity(self) -> str:
        """Who can read this model's signatures: its vendor, on that host and, behind a gateway, its maker."""
        # As in "anthropic/claude-haiku-4.5" and "us.anthropic.claude-haiku-4-5".
        maker = (
            re.findall(r"([\w-]+)[./](?=[a-zA-Z])", self.model)[-1:] if self.vendor.gateway or "/" in self.model else []
        )
        if self.prefix == "vertex" and is_claude(self.model):
            maker = ["anthropic"]
        host = "" if is_own_host(self.vendor, self.url) else f"@{urlsplit(origin(self.url)).netloc}"
        return "/".join([_SAME_AS.get(self.prefix, self.prefix) + host, *maker])


def locate(
    model: str, base_url: str | None, api_key: str | Callable[[], object] | None, headers: object = None
) -> Endpoint:
    prefix, _, name = model.partition(":")
    vendor = _vendor(model, prefix, name)
    if prefix == "vertex" and is_claude(name):  # Vertex AI serves Claude for an access token, never for an API key.
        dialect = ".dialects.vertex_claude:VertexMessages"
        vendor = replace(vendor, dialect=dialect, key_variable=None, key_header="authorization")
    own_headers = checked_headers({} if headers is None else headers, model)
    usual_url = _with_scheme(os.environ.get(vendor.url_variable or "", ""), vendor) or vendor.url
    url = base_url or usual_url
    if not url:
        raise DefinitionError(f"{model} needs your resource's address. Set {vendor.url_variable}, or pass base_url=.")
    if not re.fullmatch(r"https?://([^/?@]*@)?([^\s/?@:\[]+|\[[\da-fA-F:.]+\])(:\d{1,5})?([/?]\S*)?", url):
        raise DefinitionError(f"The address of {model} must be a URL, such as http://localhost:8080/v1.")
    own_host = is_own_host(vendor, url)
    # What the environment holds goes only where the environment or the table says.
    is_trusted = own_host or (origin(url) == origin(usual_url) and not _is_a_rivals(url))

    signer: Signer | None = None
    header = vendor.key_header
    if callable(api_key):
        header = "authorization" if prefix in _TAKE_BEARER_TOKENS else header
        key, advice, signer = "", "Check the function in api_key=.", KeyFunction(api_key, header, model)
    else:
        key, advice = _key(model, vendor, api_key, is_trusted)
    if key_in_headers := own_headers.keys() & {header, "authorization"}:
        advice = f"Check {min(key_in_headers)} in headers=."
    has_key = bool(key or signer or key_in_headers)
    if urlsplit(url).username and has_key and "authorization" in (header, *own_headers):
        raise DefinitionError(f"{model} is given both a key and a user in its address. Keep one.")
    if vendor.cloud:
        cloud = load(vendor.cloud)(name, None if url == vendor.url else url, has_key, is_trusted)
        url, signer, advice = cloud.url, signer or cloud.signer, advice if has_key else "Check your cloud credentials."
    elif not has_key and own_host and vendor.key_variable:
        raise DefinitionError(
            f"{model} needs a key. Set {vendor.key_variable}, or pass api_key= to chat_model(). "
            'To try without one, use model="local:tiny".'
        )
    # An API key belongs to a project, and a token does not.
    if prefix == "vertex" and own_host and "authorization" in (header, *own_headers) and "/projects/" not in url:
        raise DefinitionError(f"{model} needs a project. Set GOOGLE_CLOUD_PROJECT.")
    if prefix == "azure" and not urlsplit(url).path.strip("/"):
        url = f"{origin(url)}/openai/v1"
    if _SAME_AS.get(prefix, prefix) == "openai" and not own_host:
        vendor = replace(COMPATIBLE, dialect=vendor.dialect)
    if vendor.is_openai and not own_host:
        vendor = replace(vendor, is_openai=False)
    return Endpoint(prefix, name, vendor, url, key, advice, signer, own_headers)


def _key(model: str, vendor: Vendor, given: object, is_trusted: bool) -> tuple[str, str]:
    """The key that was given or that the environment holds, and what to check if it is refused."""
    advice = "Check api_key=."
    variables = [each for each in (vendor.key_variable, OTHER_KEY_VARIABLES.get(model.partition(":")[0])) if each]
    if given is None and variables:
        variable = next((each for each in variables if os.environ.get(each)), variables[0])
        if is_trusted:
            given, advice = os.environ.get(variable), f"Check {variable}."
        else:
            advice = f"Pass api_key=: {variable} is not sent to this host."
    if not isinstance(key := given or "", str):
        raise DefinitionError(f"{model}: api_key= takes a string or a function, not a {type(given).__name__}.")
    if not fits_a_header(key := key.strip()):
        raise DefinitionError(f"The key for {model} holds a line break or a character outside ASCII. {advice}")
    return key, advice


def is_claude(name: str) -> bool:
    return name.startswith("claude-")


def _vendor(model: str, prefix: str, name: str) -> Vendor:
    if not name:
        raise DefinitionError(f'{model!r} is not a model string. Write "vendor:name", such as "openai:gpt-6.1-sol".')
    if prefix in VENDORS:
        return VENDORS[prefix]
    from importlib.metadata import entry_points

    added = entry_points(group="aiservice.vendors")
    if prefix in added.names:
        vendor: Vendor = added[prefix].load()
        return vendor
    raise DefinitionError(
        f"{prefix!r} in {model!r} is not a known vendor. {did_you_mean(prefix, [*VENDORS, *added.names, 'local'])} "
        'For any other compatible server, use chat_model("openai:<name>", base_url=...).'
    )


def _with_scheme(address: str, vendor: Vendor) -> str:
    """OLLAMA_HOST is usually a bare host, with or without a port."""
    if not address or "://" in address:
        return address
    usual = urlsplit(vendor.url)
    port = f":{usual.port}" if usual.port and ":" not in address else ""
    return f"{usual.scheme or 'https'}://{address}{port}"


def is_own_host(vendor: Vendor, url: str) -> bool:
    return origin(url) == origin(vendor.url) or bool(
        vendor.hosts and re.fullmatch(f"https://{vendor.hosts}", origin(url))
    )


def _is_a_rivals(url: str) -> bool:
    """As when OPENAI_BASE_URL was pointed at another vendor, and OPENAI_API_KEY still holds OpenAI's key."""
    return any(is_own_host(each, url) for each in VENDORS.values() if each.key_variable)


def origin(url: str) -> str:
    """Scheme, host and port, without what may be secret: the user, the password, the path and the query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def google_path(endpoint: Endpoint, method: str) -> str:
    """For chat and embeddings alike. Vertex AI's address already has its version."""
    version = "" if re.search(r"/v1\w*(/|$)", urlsplit(endpoint.url).path) else "/v1beta"
    return f"{version}/models/{quote(endpoint.model.removeprefix('models/'), safe='@')}:{method}"


def load(reference: str) -> Any:
    module, _, name = reference.partition(":")
    return getattr(import_module(module, __package__), name)
