"""Servers that misbehave, and the life of their processes."""

import asyncio
import gc
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from aiservice import Cancelled, options, stream
from aiservice.mcp import McpError, McpTools
from aiservice.testing import call
from tests.mcp.kit import assistant, atold, eventually, is_running, offered, results, told


def calls_of(unruly, name):
    return [each for each in unruly.sent("tools/call") if each["params"]["name"] == name]


@pytest.mark.slow
def test_a_slow_call_times_out_and_is_cancelled_and_the_server_keeps_its_state(unruly):
    server = unruly(timeout=1)
    pid = told(server, "pid").text
    message = told(server, "sleep", seconds=30)
    assert message.is_error
    assert "timed out after 1 seconds. The outcome is unknown" in message.text
    assert told(server, "pid").text == pid
    assert unruly.sent("notifications/cancelled")[0]["params"]["requestId"] == calls_of(unruly, "sleep")[0]["id"]


@pytest.mark.slow
def test_a_server_that_hangs_is_replaced(unruly):
    steps = call("pid"), call("freeze"), call("pid")
    before, frozen, after = results(assistant(unruly(timeout=1), *steps).chat("Go."))
    assert "timed out" in frozen.text
    assert int(after.text) != int(before.text)
    eventually(lambda: not is_running(before.text))


def test_junk_on_stdout_is_passed_over(unruly):
    server = unruly()
    assert told(server, "junk").text == '{"tool": "junk"}'
    assert told(server, "echo").text == '{"tool": "echo"}'


@pytest.mark.parametrize("is_async", [False, True])
def test_calls_in_flight_at_a_death_have_unknown_outcomes_and_are_not_sent_again(unruly, is_async):
    service = assistant(unruly(), [call("sleep", seconds=30), call("die")], call("echo"))
    *lost, after = results(asyncio.run(service.achat("Go.")) if is_async else service.chat("Go."))
    assert all(each.is_error and "outcome is unknown" in each.text for each in lost)
    assert after.text == '{"tool": "echo"}'
    assert len(calls_of(unruly, "die")) == len(calls_of(unruly, "sleep")) == 1


def test_a_server_that_died_between_calls_is_started_again(unruly):
    def kill(request):
        os.kill(pid := int(request.messages[-1].text), signal.SIGKILL)
        eventually(lambda: not is_running(pid))
        time.sleep(0.2)  # A death in the very moment of a call cannot be told from one just after it.
        return call("pid")

    async def kill_meanwhile(request):
        return await asyncio.to_thread(kill, request)

    before, after = results(assistant(unruly(), call("pid"), kill_meanwhile).chat("Go."))
    assert int(after.text) != int(before.text)


def test_a_server_that_exits_unless_initialize_comes_first_is_met_halfway(unruly):
    assert told(unruly({"strict": True}), "echo").text == '{"tool": "echo"}'


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["no-such-program", "--key=secret"], "no-such-program could not be started: .*No such file"),
        ([sys.executable, "-c", "exit('secret')"], "could not be started: it hung up.*stderr"),
    ],
)
def test_a_server_that_cannot_start_fails_the_call_and_says_why(command, expected):
    with McpTools(command=command) as server, pytest.raises(McpError, match=expected) as raised:
        offered(server)
    assert "secret" not in f"{raised.value} {server!r}"


@pytest.mark.slow
def test_a_server_that_never_answers_is_given_up_and_ended(unruly):
    with pytest.raises(McpError, match="connect_timeout=1 seconds"):
        offered(unruly({"mute": True}, connect_timeout=1))
    assert not is_running(unruly.sent("server/discover")[0]["pid"])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_cancellation_reaches_the_server(unruly, is_async):
    server = unruly()
    service = assistant(server, call("sleep", seconds=30))
    run = stream(service.achat if is_async else service.chat, "Go.")

    async def wait():
        await run

    with ThreadPoolExecutor() as threads:
        waiting = threads.submit((lambda: asyncio.run(wait())) if is_async else run.result)
        eventually(lambda: calls_of(unruly, "sleep"))
        run.cancel()
        assert isinstance(waiting.exception(), Cancelled)
    eventually(lambda: unruly.sent("notifications/cancelled"))
    assert not told(server, "echo").is_error


@pytest.mark.slow
def test_one_process_serves_many_threads_and_loops(unruly):
    server = unruly()

    def work(number):
        message = asyncio.run(atold(server, "echo", n=number)) if number % 2 else told(server, "echo", n=number)
        return json.loads(message.text)["n"]

    with ThreadPoolExecutor(16) as threads:
        assert list(threads.map(work, range(96))) == list(range(96))
    assert len(unruly.sent("initialize")) == len(unruly.sent("tools/list")) == 1


def test_a_sync_call_within_an_async_tool_does_not_deadlock(unruly):
    server = unruly()

    async def inner() -> str:
        return told(server, "echo").text

    assert told([server, inner], "inner").text == '{"tool": "echo"}'


def test_a_finished_call_is_not_sent_again_when_its_run_is_replayed(unruly):
    service = assistant(unruly(), call("echo"), RuntimeError("crash"))
    with options(run_id="once"):
        with pytest.raises(RuntimeError):
            service.chat("Go.")
        assert results(service.chat("Go."))[0].text == '{"tool": "echo"}'
    assert len(unruly.sent("tools/call")) == 1


def test_a_child_gets_only_what_it_is_given_and_what_finds_programs(unruly, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    seen = json.loads(told(unruly(env={"TOKEN": "given"}), "env").text)
    assert seen["TOKEN"] == "given"
    # Python sets LC_CTYPE itself.
    assert seen.keys() <= {"TOKEN", "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LC_CTYPE"}


def test_each_environment_has_a_process_and_the_least_used_one_is_ended(unruly):
    server = unruly(env=lambda user: {"TOKEN": user}, max_connections=2)
    ada, bob, again, eve = (told(server, "pid", user=user).text for user in ("ada", "bob", "ada", "eve"))
    assert ada == again
    assert len({ada, bob, eve}) == 3
    eventually(lambda: not is_running(bob))
    assert is_running(ada)
    assert json.loads(told(server, "env", user="bob").text)["TOKEN"] == "bob"


@pytest.mark.parametrize(("keywords", "processes"), [({}, 3), ({"shared": True}, 1)])
def test_scopes_share_a_server_and_its_state_only_if_asked_to(unruly, keywords, processes):
    server = unruly(**keywords)

    def pid_for(scope):
        with options(scope=scope):
            return told(server, "pid").text

    assert pid_for("acme") == pid_for("acme")
    assert len({pid_for("acme"), pid_for("globex"), told(server, "pid").text}) == processes


def test_resources_are_read_on_the_connection_of_the_scope(unruly):
    server = unruly()
    with options(scope="acme"):
        told(server, "pid")
        with suppress(McpError):  # This server has no resources.
            server.list_resources()
    assert len(unruly.sent("initialize")) == 1


async def test_a_connection_that_is_pushed_out_finishes_its_calls_first(unruly):
    server = unruly(env=lambda user: {"TOKEN": user}, max_connections=1)
    messages = await asyncio.gather(*(atold(server, "sleep", user=user, seconds=0.3) for user in "abc"))
    assert not any(each.is_error for each in messages)
    await server.aclose()
    assert not any(is_running(each["pid"]) for each in unruly.sent("initialize"))


def test_closing_ends_the_process_and_a_later_call_starts_another(unruly):
    with unruly() as server:
        pid = told(server, "pid").text
    assert not is_running(pid)
    assert is_running(told(server, "pid").text)


@pytest.mark.parametrize("inherits", [False, True])
@pytest.mark.slow
def test_a_servers_children_end_with_it_and_do_not_hide_its_death(unruly, inherits):
    server = unruly({"names": ["spawn", "die"]}, timeout=20)
    child = told(server, "spawn", inherits=inherits).text
    assert is_running(child)
    assert "closed the connection before it had answered" in told(server, "die").text
    eventually(lambda: not is_running(child))
    child = told(server, "spawn", inherits=inherits).text
    server.close()
    assert not is_running(child)


@pytest.mark.slow
def test_dropping_the_last_reference_ends_the_process(unruly):
    pid = told(McpTools(command=unruly.command()), "pid").text
    eventually(lambda: gc.collect() >= 0 and not is_running(pid))


PROGRAM = """
import json, os, sys
from aiservice.mcp import McpTools
from tests.mcp.kit import told

server = McpTools(command=json.loads(sys.argv[1]))
print(told(server, "pid").text, flush=True)
if os.fork() == 0:
    print(told(server, "pid").text, flush=True)
    sys.exit()
os.wait()
print(told(server, "pid").text)
"""


@pytest.mark.slow
def test_a_forked_child_has_its_own_server_and_none_outlives_its_program(unruly):
    # Behind a shell, as behind npx, and deaf to the end of its input.
    command = ["sh", "-c", '"$@"; true', "sh", *unruly.command({"stubborn": True})]
    # Since 3.12, Python warns of a fork in a process that has threads.
    program = [sys.executable, "-W", "ignore:This process:DeprecationWarning", "-c", PROGRAM, json.dumps(command)]
    ended = subprocess.run(program, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert (ended.returncode, ended.stderr) == (0, "")
    first, forked, last = ended.stdout.split()
    assert first == last != forked
    eventually(lambda: not is_running(first) and not is_running(forked))
