"""Agents and skills that are read from Markdown."""

import pytest

from aiservice import DefinitionError, Registry
from aiservice.agents import Skills, load_agent
from tests.agents.test_agents import look, used
from tests.fakes import Script, call

AGENT = """---
name: reviewer
description: Reviews code.
model: main
tools: look, peek
skills: [skills]
---
Keep {{ braces }} and {% tags %} {# as they are #}.

---
Be kind.
"""


def skill(folder, name, description="Fills in forms.", more=""):
    (folder / name).mkdir(parents=True)
    (folder / name / "SKILL.md").write_text(
        f"---\nname: {name}\ndescription: {description}\n{more}---\nSteps of {name}."
    )
    return folder / name


@pytest.mark.parametrize("saved", [str.encode, lambda text: ("\n" + text).replace("\n", "\r\n").encode("utf-8-sig")])
def test_an_agent_is_read_from_markdown(tmp_path, saved):
    skill(tmp_path / "skills", "pdf")
    (file := tmp_path / "a.md").write_bytes(saved(AGENT))
    script = Script("Fine.")
    agent = load_agent(file, registry=Registry(model={"main": script.model}, tools={"look": look, "peek": [len]}))
    assert (agent("Hi."), agent.name, agent.__doc__) == ("Fine.", "reviewer", "Reviews code.")
    assert script.said()[0][1].startswith(
        "Keep {{ braces }} and {% tags %} {# as they are #}.\n\n---\nBe kind.\n\nYou have"
    )
    assert list(script.tools()) == ["look", "len", "read_result", "load_skill", "read_skill_file"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Title\n---\nname: a\n---", "line 1: it has to begin"),
        ("---\nname: a\ntool: look\n---", "line 3: the key 'tool' is not known. Did you mean 'tools'"),
        ("---\nname: a\ntools: [lok]\n---", "line 3: .*Did you mean 'look'"),
        ("---\ntools: {a: b}\n---", "line 2: tools takes a list"),
        ("\n---\nskills: nowhere\n---", "line 3: .*not a folder"),
        ("---\ndescription: Use when: x\n---", "line 2: not valid YAML"),
        ("---\nmodel: nobody:x\n---", "line 2: .*nobody"),
    ],
)
def test_a_mistake_in_an_agents_file_gives_its_line(tmp_path, text, message):
    (file := tmp_path / "a.md").write_text(text)
    with pytest.raises(DefinitionError, match=f"a.md, {message}"):
        load_agent(file, Script().model, Registry(tools={"look": look}))


def test_a_skill_is_read_only_when_the_model_asks(tmp_path):
    (skill(tmp_path, "pdf", more="license: MIT\nmetadata: {version: 1}\nversion: 2\n") / "forms.md").write_text(
        "Forms."
    )
    skill(tmp_path, "mail")
    assert used(
        skills := Skills(tmp_path),
        call("load_skill", name="pdf"),
        call("read_skill_file", name="pdf", path="forms.md"),
        call("read_skill_file", name="pdf", path="../mail/SKILL.md"),
        call("load_skill", name="pfd"),
    ) == [
        "Steps of pdf.\n\nIts files, for read_skill_file:\nforms.md",
        "Forms.",
        "../mail/SKILL.md is outside the folder. Give a path relative to it.",
        "There is no skill 'pfd'. Did you mean 'pdf'?",
    ]
    assert skills._offer.instructions.endswith("- mail: Fills in forms.\n- pdf: Fills in forms.")


def test_many_skills_are_searched_and_not_listed(tmp_path):
    for number in range(50):
        skill(tmp_path, f"s{number}", "Converts invoices." if number == 7 else "Does other things.")
    assert used(skills := Skills(tmp_path), call("search_skills", query="an invoice")) == ["- s7: Converts invoices."]
    assert "s7" not in skills._offer.instructions


@pytest.mark.parametrize(
    ("name", "description"), [("PDF", "x"), ("-a", "x"), ("a--b", "x"), ("a" * 65, "x"), ("a", ""), ("a", "x" * 1025)]
)
def test_a_skill_keeps_to_the_specification(tmp_path, name, description):
    with pytest.raises(DefinitionError, match="SKILL.md, line [23]: a skill needs"):
        Skills(skill(tmp_path, name, description))


def test_a_skill_is_named_as_its_folder(tmp_path):
    with pytest.raises(DefinitionError, match="that of its folder"):
        Skills(skill(tmp_path, "pdf").rename(tmp_path / "other"))
