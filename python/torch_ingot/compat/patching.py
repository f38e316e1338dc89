"""The edits that patches are made of. Each checks its target first, and can be rolled back."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, MutableMapping
from contextvars import ContextVar
from inspect import Parameter
from typing import Any

_MISSING = object()
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)

_rollback: ContextVar[contextlib.ExitStack] = ContextVar("rollback")


@contextlib.contextmanager
def all_or_nothing() -> Iterator[None]:
    """Undoes the edits of its body if that raises."""
    with contextlib.ExitStack() as rollback:
        rollback.callback(_rollback.reset, token := _rollback.set(rollback))
        yield
        rollback.pop_all()
        _rollback.reset(token)


def add(owner: object, name: str, value: object) -> None:
    """Sets an attribute, whether or not `owner` has one of that name."""
    previous = vars(owner).get(name, _MISSING)
    setattr(owner, name, value)
    if previous is _MISSING:
        _rollback.get().callback(delattr, owner, name)
    else:
        _rollback.get().callback(setattr, owner, name, previous)


def replace(owner: object, name: str, value: object) -> None:
    """Sets an attribute that must exist."""
    inspect.getattr_static(owner, name)
    add(owner, name, value)


def set_item(table: MutableMapping[Any, Any], key: object, value: object) -> None:
    if key in table:
        _rollback.get().callback(table.__setitem__, key, table[key])
    else:
        _rollback.get().callback(table.pop, key)
    table[key] = value


def _check_signature(original: Callable[..., Any], wrapper: Callable[..., Any]) -> None:
    """Raises TypeError unless the wrapper's named parameters are the original's, and it can take all the others."""
    try:
        signature = inspect.signature(original)
    except ValueError:  # a built-in function
        return
    theirs = list(signature.parameters.values())
    _, *ours = inspect.signature(wrapper).parameters.values()
    named = [parameter for parameter in ours if parameter.kind not in _VARIADIC]

    def matches(position: int, parameter: Parameter) -> bool:
        if parameter.kind is Parameter.KEYWORD_ONLY:
            return parameter.name in signature.parameters
        return position < len(theirs) and theirs[position].name == parameter.name

    takes_the_rest = len(named) < len(ours) or len(named) == len(theirs)
    if not (takes_the_rest and all(matches(*entry) for entry in enumerate(named))):
        raise TypeError(f"it now takes ({', '.join(signature.parameters)})")


def around(owner: object, name: str) -> Callable[[Callable[..., Any]], None]:
    """A decorator that wraps the function `owner.name`.

    The wrapper gets the original as its first argument. Its other parameters must be named as the original's are.
    """
    original = getattr(owner, name)
    is_static = isinstance(inspect.getattr_static(owner, name), staticmethod)

    def install(wrapper: Callable[..., Any]) -> None:
        _check_signature(original, wrapper)

        @functools.wraps(original)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        replace(owner, name, staticmethod(replacement) if is_static else replacement)

    return install
