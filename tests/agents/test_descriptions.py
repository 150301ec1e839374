"""An agent's description is a template over the call that offers the agent to a model."""

from typing import Protocol

import pytest

from aiservice import AiServices, DefinitionError, Injected, tool
from aiservice.agents import Agent, DeepAgent, Team, load_agent
from aiservice.testing import ScriptedModel, call, preview
from tests.flow.test_checkpoints import answered, pause_of


def expert(*steps, **keywords):
    return Agent("expert", ScriptedModel(*steps), description="Knows {{ city }}.", **keywords)


def told(request):
    return "\n".join([*(each.text for each in request.messages), *(each.description for each in request.tools)])


def test_as_a_tool_it_is_filled_from_the_callers_arguments_also_after_a_pause():
    model = ScriptedModel(call("expert", input="Where?"), "There.")
    guide = Agent("guide", model, tools=[tool(expert("Here."), approval=True)])
    assert answered(guide, pause_of(guide, "Hi", city="Oslo"), True) == "There."
    assert [(each.tools[0].description, [*each.tools[0].json["properties"]]) for each in model.requests] == [
        ("Knows Oslo.", ["input"])
    ] * 2
    with pytest.raises(TypeError, match="city"):
        guide("Hi")


def test_a_call_of_the_agent_itself_needs_no_variable_of_its_description():
    assert (expert("Here.")("Hi"), expert("Here.")("Hi", city="Oslo")) == ("Here.", "Here.")


def test_a_service_that_lacks_the_variable_and_a_broken_template_are_refused_at_once():
    class Desk(Protocol):
        def chat(self, text: str, town: Injected[str]) -> str: ...

    with pytest.raises(DefinitionError, match="'city', which is not a parameter"):
        AiServices.create(Desk, ScriptedModel(), tools=[expert()])
    with pytest.raises(DefinitionError, match="not valid Jinja"):
        Agent("a", ScriptedModel(), description="{{ city")


@pytest.mark.parametrize("protocol", ["hierarchical", "handoff", "swarm", "blackboard", "market", "deep"])
def test_whoever_picks_a_member_sees_it_filled_and_other_descriptions_as_written(protocol):
    def coder(text: str) -> str:
        """Writes {{ templates }}."""

    model = ScriptedModel(*[OSError("seen")] * 2)
    if protocol == "deep":
        team = DeepAgent("team", model, subagents=[expert(), coder])
    else:
        team = Team("team", [Agent("first", model), expert(), coder], protocol, model)
    for city in ("Oslo", "Lima"):
        with pytest.raises(OSError, match="seen"):
            team("Hi", city=city)
        assert f"- expert: Knows {city}.\n- coder: Writes {{{{ templates }}}}." in told(model.requests[-1])


def test_the_description_in_a_markdown_file_stays_plain_text(tmp_path):
    (file := tmp_path / "a.md").write_text("---\nname: a\ndescription: Writes {{ templates }}.\n---\nHelp.")
    boss = Agent("boss", ScriptedModel(), tools=[load_agent(file, ScriptedModel())])
    assert preview(boss, "Hi").tools[0].description == "Writes {{ templates }}."
