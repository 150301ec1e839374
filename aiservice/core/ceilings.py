"""Process-wide limits on size, nesting and waiting."""

from dataclasses import dataclass

from aiservice.core.errors import LimitError

MIB = 1024 * 1024


@dataclass(slots=True)
class Ceilings:
    """Limits that sound programs never meet. To change one, assign to it: `ceilings.nested_runs = 64`."""

    model_call_seconds: float = 3600
    store_operation_seconds: float = 30
    lease_seconds: float = 15
    turn_wait_seconds: float = 900
    unread_stream_seconds: float = 60
    cancelled_tool_seconds: float = 30
    replay_seconds: float = 60
    shutdown_seconds: float = 20
    takeovers: int = 5
    nested_runs: int = 32
    json_depth: int = 128
    tool_calls_per_round: int = 512
    tool_threads: int = 256
    tool_result_bytes: int = 4 * MIB
    yaml_values: int = 200_000
    payload_bytes: int = 128 * MIB

    def passed(self, name: str, what: str) -> LimitError:
        """The error to raise when `what` went past the ceiling `name`."""
        return LimitError(f"{what} passed the limit of {getattr(self, name)}. To allow it, raise `ceilings.{name}`.")


ceilings = Ceilings()
