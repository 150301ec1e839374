"""The words that providers add: for a model without native tool calls, then where a vendor needs a stand-in."""

TOOL = "- {name}: {description} Arguments: {schema}"
CHOOSE = "You can use these tools:\n{tools}\n\nReply with JSON that names the tool to use next, and its arguments."
OR_NONE = ' If no tool is needed to answer, reply {{"tool": "{none}"}}.'
RESULT = "The tool {name} was called with {arguments}. The result is {result}."
FAILURE = "The tool {name} was called with {arguments}. It failed: {result}"
ANSWER = "State the result."
AS_JSON = "Reply with JSON that fits this schema: {schema}"
JSON_REMINDER = "Reply with JSON."

EMPTY = "(empty)"
SEE_ATTACHED = "(see the attachment)"
ATTACHED = "Attached to the above:"
TEXT_FILE = "\n\nThe file {name}:\n{text}"
AFTER_TOOL = "Noted."
NOT_SHOWN = "[Here is {name} ({media_type}), which you cannot be shown.]"
NOTE = "<instructions>\n{text}\n</instructions>\n\n"
