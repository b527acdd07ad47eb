"""Which of today's photos each entry of an earlier run belongs to."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cache

from retseg._support.files import printable
from retseg._support.hashes import file_digest
from retseg.batch.inputs import Input
from retseg.batch.record import Entry


def match(
    inputs: list[Input], earlier: Mapping[str, Entry], elsewhere: Collection[str]
) -> tuple[dict[str, Input], list[Input]]:
    """The input of each entry that has one; and the inputs at whose path another photo has been.

    A photo is known by its bytes before its path, so that renaming or swapping files confuses nothing.
    Entries whose photo still lies `elsewhere` have not been renamed.
    """
    matched: dict[str, Input] = {}

    @cache
    def content(one: Input) -> str | None:
        try:
            return file_digest(one.path) if one.path.is_file() else None
        except OSError:  # It will fail by itself.
            return None

    def join(key: Callable[[Input], object], keys: dict[str, object], fits: Callable[[Input, Entry], bool]) -> None:
        waiting, taken = defaultdict(list), set(matched.values())
        for name in (name for name in keys if name not in matched):
            waiting[keys[name]].append(name)
        for one in (one for one in inputs if waiting and one not in taken):
            if names := [name for name in waiting.get(key(one), ()) if fits(one, earlier[name])]:
                matched[names[0]] = one
                waiting[key(one)].remove(names[0])

    def same_bytes(one: Input, entry: Entry) -> bool:
        return bool(entry.content) and entry.content == content(one)

    places: dict[str, object] = {name: entry.place for name, entry in earlier.items()}
    join(lambda one: one.place, places, lambda one, entry: entry.seen == one.seen or same_bytes(one, entry))
    join(lambda one: printable(one.output), {name: name for name in earlier}, same_bytes)
    # A study that was copied, and is given by a folder above or below.
    names: dict[str, object] = {name: entry.image.rpartition("/")[2] for name, entry in earlier.items()}
    join(lambda one: printable(one.path.name), names, lambda one, entry: _nested(one, entry) and same_bytes(one, entry))
    loose = (name for name, entry in earlier.items() if entry.content and name not in elsewhere)
    join(content, {name: earlier[name].content for name in loose}, same_bytes)
    unchanged = set(matched)
    join(lambda one: one.place, places, lambda *_: True)
    return matched, [
        one for name, one in matched.items() if name not in unchanged and earlier[name].content and content(one)
    ]


def _nested(one: Input, entry: Entry) -> bool:
    shorter, longer = sorted((f"/{printable(one.name)}", f"/{entry.image}"), key=len)
    return longer.endswith(shorter)
