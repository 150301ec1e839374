"""The examples of the manual and the README run, each page from top to bottom, against a stand-in for OpenAI."""

import importlib.util
import inspect
import json
import re
import runpy
import sys
import tomllib
import types
from pathlib import Path

import pytest

import aiservice
from aiservice.flow import load_flow
from aiservice.testing import ScriptedModel
from tests.fakes import Say, call
from tests.loopback import Loopback, chunked, http
from tests.needs import need

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FILE = r"^(?:`([\w/.-]+)`:\n\n)?```(?:toml|yaml|markdown)\n((?:# ([\w.]+)\n)?.*?)^```"
PROGRAM = r"^```python\n(.*?)^```\n(?:\nIt prints:\n\n```text\n(.*?)^```)?"
"""In what it prints, … stands for any text."""


def instance_of(schema, root):
    if "$ref" in schema:
        return instance_of(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "anyOf" in schema:
        return instance_of(schema["anyOf"][0], root)
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {name: instance_of(each, root) for name, each in schema["properties"].items()}
    return {"string": "text", "array": [], "boolean": True}.get(schema["type"], 1)


def answer(request):
    if "input" in request and "store" not in request:
        return http({"data": [{"embedding": [0.5]} for _ in request["input"]]})
    form = request.get("response_format", {}).get("json_schema") or request.get("text", {}).get("format", {})
    text = json.dumps(instance_of(form["schema"], form["schema"])) if "schema" in form else "An answer."
    return on_the_wire(Say(text).response(request, 1))


def on_the_wire(response):
    return chunked(*response.stream.pieces) if hasattr(response.stream, "pieces") else http(response.json())


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("receipt.png").write_bytes(b"\x89PNG")
    with Loopback(answer) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("AISERVICE_MODEL", "openai:gpt-6.1-sol")
        yield server


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
@pytest.mark.slow
def test_a_pages_examples_run_and_print_what_it_shows(page, stand_in, ceilings, monkeypatch, capsys):
    if "from aiservice.rag" in page.read_text():
        need(importlib.util.find_spec("onnxruntime"), "needs the `rag` extra")
    if page.name == "index.md":
        need(all(map(importlib.util.find_spec, ["xllamacpp", "scipy", "starlette"])), "needs the tutorial's extras")
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    # A file's name is a comment in its first line or, for Markdown, just above it.
    for above, text, first in re.findall(FILE, page.read_text(), re.DOTALL | re.MULTILINE):
        if name := above or first:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
    for block, shown in re.findall(PROGRAM, page.read_text(), re.DOTALL | re.MULTILINE):
        capsys.readouterr()
        exec(compile(block, page.name, "exec"), vars(module))
        if shown:
            pattern = re.escape(shown).replace("…", "(?s:.*)")
            assert re.fullmatch(pattern, printed := capsys.readouterr().out), printed


def test_the_assistant_example_runs_and_is_short(stand_in, capsys):
    runpy.run_path(str(ROOT / "examples/assistant.py"))
    assert capsys.readouterr().out == "An answer.\n"
    assert len((ROOT / "examples/assistant.py").read_text().splitlines()) < 25


@pytest.mark.parametrize(
    ("example", "ending"),
    [("triage", "sent: An answer.\n"), ("map_reduce", "An answer.\n"), ("write_and_review", "An answer.\n(draft 1)\n")],
)
def test_the_flow_examples_run(stand_in, capsys, example, ending):
    runpy.run_path(str(ROOT / f"examples/flows/{example}.py"), run_name="__main__")
    assert capsys.readouterr().out.endswith(ending)


def test_the_agent_examples_run(stand_in, capsys, monkeypatch):
    def run(example, *steps):
        replies = iter(steps)
        stand_in.answer = lambda request: on_the_wire(next(replies).response(request, 1))
        runpy.run_path(str(ROOT / f"examples/agents/{example}.py"), run_name="__main__")
        return capsys.readouterr().out

    assert "observation: snow" in run("weather", call("weather", city="Oslo"), Say("It snows."))
    monkeypatch.setattr(sys, "argv", ["", "."])
    Path("test_a.py").write_text("import unittest, a\nclass T(unittest.TestCase):\n    def test(self): pass")
    assert run("fix_tests", Say("Done?"), call("write_file", path="a.py", text=""), Say("Done.")) == "Done.\n"


@pytest.mark.slow
def test_the_yaml_example_runs_on_the_embedded_model():
    need(importlib.util.find_spec("xllamacpp"), "needs the `local` extra")
    paris, tokyo = load_flow(ROOT / "examples/flows/capitals.yml")({"countries": ["France", "Japan"]})
    assert ("Paris" in paris, "Tokyo" in tokyo) == (True, True)


def test_the_web_example_keeps_users_apart_and_its_service_can_be_replaced(stand_in, monkeypatch):
    need(importlib.util.find_spec("fastapi"), "needs FastAPI")
    from fastapi.testclient import TestClient

    asked = []
    stand_in.answer = lambda request: asked.append(request) or answer(request)
    monkeypatch.syspath_prepend(ROOT / "examples")
    web = importlib.import_module("web")
    with TestClient(web.app) as client:
        for user in ("ada", "bob", "ada"):
            assert client.post("/chat", json={"text": "Hi."}, headers={"user": user}).json() == "An answer."
        assert [len(each["input"]) for each in asked] == [1, 1, 3]
        assert asked[0]["tools"][0]["name"] == "order_status"
        assert client.post("/triage", json={"text": "Broken."}).json() == {"topic": "billing", "urgent": True}
        assert "tools" not in asked[-1]
        with ScriptedModel("One two.") as model:
            web.app.dependency_overrides[web.support] = lambda: aiservice.AiServices.create(web.Support, model)
            assert client.post("/stream", json={"text": "Hi."}, headers={"user": "ada"}).text == "One two."


def test_every_public_name_is_exported_and_in_the_manual():
    public = {name for name in dir(aiservice) if name[0] != "_" and not inspect.ismodule(getattr(aiservice, name))}
    assert public == set(aiservice.__all__)
    assert public - set(re.findall(r"\w+", "".join(page.read_text() for page in PAGES))) == set()


def test_every_package_is_shipped():
    folders = [
        path.parent.relative_to(ROOT)
        for top in ("aiservice", "providers")
        for path in (ROOT / top).rglob("__init__.py")
    ]
    names = {".".join(("aiservice", *folder.parts[folder.parts[0] == "aiservice" :])) for folder in folders}
    assert names == set(tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"])
