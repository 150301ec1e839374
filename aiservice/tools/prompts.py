"""What the model is told when a tool call gives no result."""

UNKNOWN_TOOL = "There is no tool named {name!r}. The tools are: {known}."
MALFORMED_ARGUMENTS = "The arguments are not a valid JSON object: {text}\nCall {name} again with valid JSON."
CALL_AGAIN = "Call {name} again with these corrected."
INVALID_ARGUMENTS = "The arguments are invalid:\n{errors}\n" + CALL_AGAIN
TIMED_OUT = "The tool timed out after {seconds:g} seconds. Whether it had any effect is unknown."
TOO_LARGE = "The tool ran, but its result of {size} bytes is too large: the limit is {limit}. Ask for less."
INTERRUPTED = "The tool was interrupted. Whether it had any effect is unknown."
NOT_RUN = "The turn was interrupted before this tool ran."
UNKNOWN_OUTCOME = "The tool was started, but was interrupted. Its outcome is unknown: check before you call it again."
DENIED = "A person denied this call, so it did not run. {reason}"
WAITING = "The tool is waiting for a person, and has not finished."
NEW_INSTRUCTIONS = "\n\nFrom now on, you also have these instructions:\n{instructions}"
