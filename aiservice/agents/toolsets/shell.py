"""A tool that runs commands."""

import asyncio
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from aiservice.agents.toolsets.files import Folder
from aiservice.core.ceilings import MIB
from aiservice.tools.bound import BoundTool
from aiservice.tools.declare import DeclaredToolset, Offer

_PASSED_ON = "PATH", "LANG", "LC_ALL", "TZ"
_MOST_OUTPUT, _SHOWN = 64 * MIB, MIB // 2


class Shell(DeclaredToolset):
    """A toolset that runs commands in a folder. It is no sandbox: one that is approved can do all that you can.

    A command has an empty home. It is stopped, with its process group, at its timeout or after 64 MiB of output.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        approval: bool | Callable[..., Any] = True,
        env: Mapping[str, str] | None = None,
        timeout: float = 120,
    ) -> None:
        """
        Args:
            approval: Or a function of the `command` that says whether it needs one.
            env: Variables for the commands. Of this process's they get only the path, language and time zone.
            timeout: The seconds after which a command is stopped.
        """
        self._folder, self._env, self._timeout = Folder(folder).root, dict(env or {}), timeout
        tool = BoundTool(self.run_command, {"approval": approval, "parallel": False})
        self._offer, self.trusted_names = Offer([tool]), tool.needs

    async def offer(self, arguments: Mapping[str, Any]) -> Offer:
        """The tool `run_command`, for every call."""
        return self._offer

    async def run_command(self, command: str) -> str:
        """Run a shell command in the working folder, and get its output. Nothing that it starts outlives it."""
        env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        # Not a pipe, which a command's children could hold open. Not the folder as its home, where a model could
        # have put a `.gitconfig` that makes a harmless command run another.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            process = subprocess.Popen(
                command.replace("\0", ""),
                shell=True,
                cwd=self._folder,
                env=env | {"HOME": home} | self._env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                ending = await self._ending(process, output.fileno())
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            left_out = output.seek(max(output.seek(0, os.SEEK_END) - _SHOWN, 0))
            return f"{'(...)' if left_out else ''}{output.read().decode(errors='replace')}\n[{ending}]"

    async def _ending(self, process: "subprocess.Popen[bytes]", output: int) -> str:
        waited = 0.0
        while process.poll() is None:
            if waited > self._timeout:
                return f"Stopped after {self._timeout} seconds"
            if os.fstat(output).st_size > _MOST_OUTPUT:
                return "Stopped, as it printed too much"
            await asyncio.sleep(pause := min(0.002 + waited / 10, 0.05))
            waited += pause
        return f"Exit status {process.returncode}"
