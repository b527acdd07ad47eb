"""From a tool's class names to a scheme."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from retseg._support.errors import RetsegError
from retseg.anatomy import ANATOMY, foreground
from retseg.datasets.scheme import Scheme
from retseg.images.search import folded


def usable_names(given: Iterable[str], scheme: Scheme, source: object) -> dict[str, str]:
    """As classes.toml or the presets spell each, or else without the signs that a folder's name cannot hold."""
    known = {_key(name): name for name in (*ANATOMY, *scheme.names)}
    spelt: dict[str, str] = {}
    names = {}
    for name in given:
        if (other := spelt.setdefault(key := _key(name), name)) != name and _words(other) != _words(name):
            raise RetsegError(f"{source}: the classes {other!r} and {name!r} would share one name; rename one")
        names[name] = known.setdefault(key, _usable(name))
    return names


def with_classes(scheme: Scheme, source: object, **settings: Any) -> Scheme:
    """The user's scheme, with the tool's `settings` if it names no class itself."""
    if foreground(scheme.names, scheme.task):
        return scheme
    return Scheme.parse(settings | scheme.model_dump(exclude={"classes"}, exclude_defaults=True), source)


def with_coded_classes(scheme: Scheme, source: object, codes: Mapping[str, Any], **settings: Any) -> Scheme:
    names = usable_names(codes, scheme, source)
    if len(set(names.values())) < len(names):
        raise RetsegError(f"{source} has two classes whose names differ only in letter case or spaces; rename one")
    return with_classes(scheme, source, classes={names[name]: code for name, code in codes.items()}, **settings)


def _usable(name: str) -> str:
    """`GCL/IPL` gives `GCL_IPL`, and `CD4-` gives `CD4_minus`."""
    name = re.sub(r"-$", "_minus", name.strip())
    return re.sub(r"^\W+|[^\w+)]+$", "", re.sub(r" *[^\w +().-]+ *", "_", name))


def _key(name: str) -> str:
    return _words(_usable(name))


def _words(name: str) -> str:
    return re.sub(r"[\s_]+", " ", folded(name)).strip()
