"""Whether values of one declared type may be given where another is wanted."""

from collections import abc
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from typing_extensions import is_protocol, is_typeddict

from aiservice.schema.signatures import item_of, members, plain

_PROMOTIONS = {float: (int,), complex: (int, float), bytes: (bytearray,)}


def element_of(hint: Any) -> Any:
    return item_of(hint, (list, tuple, abc.Sequence, abc.Collection, abc.MutableSequence))


def list_of(item: Any) -> Any:
    return list[item]


def fits(given: Any, wanted: Any, narrowed: bool = False, depth: int = 0) -> bool:
    """With `narrowed`, a condition stands between the two, which may let just a member or a subclass through."""
    if depth > 16:  # A recursive alias.
        return True
    pairs = ([(each, other) for other in members(wanted)] for each in members(given))
    if narrowed:
        return any(_fits(a, b, depth) or (_is_subtype(b, a) and _fits(b, a, depth)) for row in pairs for a, b in row)
    return all(any(_fits(a, b, depth) for a, b in row) for row in pairs)


def _is_subtype(narrow: Any, wide: Any) -> bool:
    return wide not in _PROMOTIONS and narrow is not bool


def _fits(given: Any, wanted: Any, depth: int) -> bool:
    if given is Any or wanted in (Any, object) or given == wanted:
        return True
    if get_origin(given) is Literal:
        return _fits(type(get_args(given)[0]), wanted, depth)
    if hasattr(given, "__supertype__"):
        return fits(given.__supertype__, wanted, depth=depth + 1)
    if is_typeddict(wanted):
        if not is_typeddict(given):
            return _parts(given)[0] is dict
        has, needs = get_type_hints(given), get_type_hints(wanted)
        return has.keys() >= wanted.__required_keys__ and all(
            fits(has[name], needs[name], depth=depth + 1) for name in has.keys() & needs.keys()
        )
    (kind, arguments), (wanted_kind, wanted_arguments) = _parts(given), _parts(wanted)
    if not isinstance(kind, type) or not isinstance(wanted_kind, type):
        return get_origin(wanted) is not Literal and not hasattr(wanted, "__supertype__")
    if is_protocol(wanted_kind):  # Its members may be set only at run time.
        return True
    if not issubclass(kind, (wanted_kind, *_PROMOTIONS.get(wanted_kind, ()))):
        return False
    if not (arguments and wanted_arguments) or isinstance(arguments[0], list):  # A callable's parameters.
        return True
    if kind is tuple and (wanted_kind is not tuple or wanted_arguments[-1] is ...):
        return all(fits(each, wanted_arguments[0], depth=depth + 1) for each in arguments if each is not ...)
    if kind is tuple and (len(arguments) != len(wanted_arguments) or arguments[-1] is ...):
        return False
    return all(fits(a, b, depth=depth + 1) for a, b in zip(arguments, wanted_arguments, strict=False))


def _parts(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """Its class and its type arguments."""
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        generic = hint.__pydantic_generic_metadata__
        return generic["origin"] or hint, generic["args"]
    if hint is str:
        return str, (str,)
    return dict if is_typeddict(hint) else get_origin(hint) or hint, get_args(hint)


def any_of(hints: abc.Collection[Any]) -> Any:
    return Any if Any in hints else Union[tuple(hints)]  # noqa: UP007


def field_of(hint: Any, path: str) -> Any:
    """The type of the field at that path, or None if a value cannot have one."""
    known = [found for each in members(hint) if (found := _field_of(each, path)) is not None]
    return Union[tuple(known)] if known else None  # noqa: UP007


def _field_of(hint: Any, path: str) -> Any:
    name, _, rest = path.partition(".")
    first = _own_field(hint, name)
    if rest and first is not None and (inner := field_of(first, rest)) is not None:
        return inner
    return _own_field(hint, path) if rest else first


def _own_field(hint: Any, name: str) -> Any:
    kind, arguments = _parts(hint)
    if hint is Any or not isinstance(kind, type):
        return Any
    if issubclass(kind, abc.Mapping) and not is_typeddict(hint):
        return arguments[-1] if arguments else Any
    if issubclass(kind, BaseModel):
        declared = {name: each.annotation for name, each in hint.model_fields.items()}
    else:
        try:
            declared = get_type_hints(hint if is_typeddict(hint) else kind)
        except NameError:
            return Any
    if name in declared:
        return plain(declared[name])
    is_open = not declared and kind.__module__ != "builtins"
    return Any if is_open or hasattr(kind, name) else None


def shown(hint: Any) -> str:
    return hint.__name__ if isinstance(hint, type) else str(hint).replace("typing.", "").replace("collections.abc.", "")
