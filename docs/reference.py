"""A hook for MkDocs. It replaces each line `::: module` with the names in that module's `__all__`.

It reads the source and imports none of it, so it needs no extra, and types appear as they were written.
"""

import ast
import re
import textwrap
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
FUNCTION = ast.FunctionDef | ast.AsyncFunctionDef
NOT_GUIDES = "architecture", "development", "format", "names", "reference", "speed"
# The guides use these words for something else, or the library makes these objects itself.
INTERNAL = re.compile(
    r".*\.(plan|engine)|(Flow|Team)\.parts|Conversation\.(listed|place|log)|ListedRun\.place|Progress\.(check|count)|Span\.end|Files\.[a-z].*"
    r"|(AttachedRun|ChatModel|Conversation|EmbeddingModel|Flow|Run|Stream)\.__init__"
)


class Definition(NamedTuple):
    path: Path
    nodes: list[ast.stmt]
    """Any overloads, and then the definition itself."""


def on_page_markdown(markdown, **_):
    keywords = {}
    markdown = re.sub(r"^::: (aiservice\S*)$", lambda line: section(line[1], keywords), markdown, flags=re.M)
    entries = [entry("keywords", name, keywords[name], {}) for name in sorted(keywords)]
    return markdown.replace("::: keywords", "\n\n".join(entries))


def section(module, keywords):
    path = path_of(module)
    names = sorted(ast.literal_eval(find(path, "__all__").nodes[-1].value), key=str.lower)
    index = ", ".join(f"[`{name}`](#{module}.{name})" for name in names)
    entries = [entry(module, name, find(path, name), keywords) for name in names]
    return "\n\n".join([f"## {module}", ast.get_docstring(parse(path)), index, *entries])


def entry(module, name, found, keywords):
    """One name's part of the page. The `TypedDict`s of its `**keywords` are added to `keywords`."""
    members = {each: member for each, member in members_of(found).items() if is_public(module, found, each, member)}
    maker = members.pop("__init__", None)
    heads = [f"{name}({parameters(maker.nodes[-1])})"] if maker else declarations(found)
    parts = [f"### {name} {{#{module}.{name}}}", "\n".join(["```python", *map(wrapped, heads), "```"])]
    parts += [described(each) for each in (found, maker) if each]
    parts += ["**Members**"] if members else []
    for member in members.values():
        signatures = "<br>".join(f"`{each}`" for each in declarations(member))
        notes = textwrap.indent(described(member), "    ").lstrip()
        parts.append(f"- {signatures}<br>{notes}".removesuffix("<br>"))

    unpacked = dict.fromkeys(re.findall(r"Unpack\[(\w+)", "".join(parts)))
    homes = [each.path for each in (found, maker, *members.values()) if each]
    keywords |= {each: next(filter(None, (find(home, each) for home in homes))) for each in unpacked}
    pages = sorted((page for page, words in guides().items() if words[name]), key=lambda page: -guides()[page][name])
    links = [f"[`{each}`](#keywords.{each})" for each in unpacked]
    links += [f"[{page.read_text('utf-8').splitlines()[0].lstrip('# ')}]({page.name})" for page in pages[:2]]
    return "\n\n".join(filter(None, [*parts, links and f"See {'; '.join(links)}."]))


def is_public(module, owner, name, member):
    """Classes also have members for one another's use. Fields, and what the guides name, are public."""
    if INTERNAL.fullmatch(f"{name_of(owner.nodes[-1])}.{name}"):
        return False
    if name.startswith("_"):
        return name in ("__init__", "__call__")
    return (
        module == "aiservice.providers"
        or "(Protocol)" in declarations(owner)[0]
        or (isinstance(member.nodes[-1], ast.AnnAssign) and "__init__" not in members_of(owner))
        or any(words[name] or words[name.removeprefix("a")] for words in guides().values())
    )


@cache
def guides():
    """How often each page has each word as code."""
    pages = [page for page in sorted(ROOT.glob("docs/*.md")) if page.stem not in NOT_GUIDES]
    code = {page: re.findall(r"```py.*?```|(?<!`)`[^`\n]+`", page.read_text("utf-8"), re.S) for page in pages}
    return {page: Counter(re.findall(r"\w+", re.sub(r'".*?"|# .*', "", "\n".join(code[page])))) for page in pages}


class OneNameEach(ast.NodeTransformer):
    def visit_Assign(self, node):
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)):
                return [ast.Assign([name], value, lineno=0) for name, value in zip(names, values, strict=False)]
        return node


@cache
def parse(path):
    return OneNameEach().visit(ast.parse(path.read_text("utf-8")))


def path_of(module):
    path = ROOT / module.replace("aiservice.providers", "providers").replace(".", "/")
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def name_of(node):
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
    return getattr(node, "name", "")


@cache
def find(path, name):
    """A name's definition, through imports and aliases. None if it is another library's."""
    if own := [node for node in parse(path).body if name_of(node) == name]:
        is_alias = isinstance(getattr(own[-1], "value", None), ast.Name)
        return find(path, own[-1].value.id) if is_alias else Definition(path, own)
    for node in ast.walk(parse(path)):
        if isinstance(node, ast.ImportFrom) and {name, "*"} & {each.name for each in node.names}:
            if node.level:
                return find(path.with_name(f"{node.module}.py"), name)
            if node.module.startswith("aiservice"):
                return find(path_of(node.module), name)
    return None


def members_of(found):
    """Of a class with those that it inherits, or of an instance."""
    match found.nodes[-1]:
        case ast.Assign(value=ast.Call(func=ast.Name(id=kind))):
            return members_of(find(found.path, kind))
        case ast.ClassDef(bases=bases, body=body):
            members = {}
            for name in reversed([ast.unparse(base).partition("[")[0] for base in bases]):
                if name != "Event" and (base := find(found.path, name)):  # Not the same five under each event.
                    members |= members_of(base)
            for name in filter(None, map(name_of, body)):
                members[name] = Definition(found.path, [each for each in body if name_of(each) == name])
            return members
    return {}


def declarations(found):
    return [declaration(node) for node in found.nodes[:-1] or found.nodes]


def declaration(node):
    if isinstance(node, ast.ClassDef):
        return f"class {node.name}({', '.join(map(ast.unparse, [*node.bases, *node.keywords]))})".removesuffix("()")
    if not isinstance(node, FUNCTION):
        return re.sub(r" = (field\(|lambda ).*", " = ...", ast.unparse(node))
    if any("property" in ast.unparse(each) for each in node.decorator_list):
        return f"{node.name}: {ast.unparse(node.returns)}"
    prefix = "async " if isinstance(node, ast.AsyncFunctionDef) else ""
    return f"{prefix}{node.name}({parameters(node)}) -> {ast.unparse(node.returns)}"


def parameters(node):
    return re.sub(r"^(self|cls)(, /)?(, )?", "", ast.unparse(node.args)).replace("=", " = ")


def wrapped(text):
    """With a parameter on each line, if they do not fit on one."""
    parts = re.fullmatch(r"([\w ]+\()(.*)(\)(?: -> .*)?)", text)
    if len(text) <= 90 or not parts:
        return text
    lines = re.sub(r", (?=[*/]|\w+: )", ",\n    ", parts[2])
    return f"{parts[1]}\n    {lines},\n{parts[3]}"


def described(found):
    if isinstance(node := found.nodes[-1], ast.ClassDef | FUNCTION):
        text = next(filter(None, map(ast.get_docstring, found.nodes)), "")
    else:  # A variable's docstring is the next statement.
        module = parse(found.path)
        bodies = [module.body, *(each.body for each in module.body if isinstance(each, ast.ClassDef))]
        after = [second for body in bodies for first, second in pairwise(body) if first is node]
        text = next((each.value.value for each in after if isinstance(each, ast.Expr)), "")
    prose, _, arguments = text.partition("Args:\n")
    listed = re.sub(r"^(\*{0,2}\w+): ", r"- `\1`: ", textwrap.dedent(arguments), flags=re.M)
    return f"{prose.strip()}\n\n{listed}".strip()
