"""Which photo a decision is about: the one that has, or once had, both its name and its picture."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from retseg._support.errors import RetsegError
from retseg._support.files import printable
from retseg._support.hashes import digest, file_digest
from retseg.batch.folder import report_stem
from retseg.batch.inputs import Input
from retseg.batch.record import Journal
from retseg.batch.review.decisions import Decision, fingerprint_of, photo_in
from retseg.images.labels import describe
from retseg.images.search import folded, pairing_key

_FORGOTTEN = "forgotten"  # in place of a picture


@dataclass(eq=False)
class Owner:
    """A photo that will have a row."""

    output: str
    image: str
    content: str = ""  # as it was last measured, and so are the next three
    masks: str = ""
    seen: str = ""
    size: tuple[int, int] | None = None
    today: Input | None = None

    @cached_property
    def fingerprint(self) -> str:
        """Nobody has seen masks of a photo that has changed since."""
        content = self.content
        if self.today and (not content or self.today.seen != self.seen):
            content = ""
            with suppress(OSError):  # It will fail by itself.
                content = file_digest(self.today.path) if self.today.path.is_file() else ""
        return fingerprint_of(content, self.masks if content == self.content else "")

    @property
    def picture(self) -> str:
        return photo_in(self.fingerprint)


class Owners:
    def __init__(self, inputs: Sequence[Input], journal: Journal) -> None:
        self._journal = journal
        self._all = {
            printable(one.output): Owner(printable(one.output), printable(one.name), today=one) for one in inputs
        }
        for name, entry in journal.listed():
            owner = self._all.setdefault(name, Owner(name, entry.image))
            owner.content = entry.content
            owner.masks = entry.masks
            owner.seen = entry.seen
            owner.size = entry.size
        self._by_name = defaultdict(list)
        self._by_short_name = defaultdict(list)
        for owner in self._all.values():
            self._by_name[folded(owner.image)].append(owner)
            for key in short_names(owner.image):
                self._by_short_name[key].append(owner)

    def of(self, decision: Decision) -> Owner | None:
        """With the name alone, it is the photo whose picture has changed since."""
        if not decision.fingerprint:
            return self._bind(decision)
        return self._with_both(decision) or next(iter(self._named(decision)), None)

    def check(self, decisions: Sequence[Decision]) -> None:
        """Refuse a row that has one photo's name and another's picture, as one has that was copied."""
        for decision in decisions:
            if not decision.fingerprint or self._with_both(decision):
                continue
            picture = photo_in(decision.fingerprint)
            named = self._named(decision) or self._by_short_name.get(folded(decision.image), [])
            if named and all(one.picture != picture for one in named) and (shown := self._by_picture.get(picture)):
                raise RetsegError(
                    f"the review has a row with the name of {named[0].image} and the fingerprint of {shown.image}. "
                    f"Empty its fingerprint if you mean {named[0].image}, or else correct its image"
                )

    def bar_namesakes(self, decision: Decision) -> None:
        """A row that was typed for a forgotten `1.jpg` is not to pass for short for `a/1.jpg`."""
        for owner in self._by_short_name.get(folded(decision.image), []):
            self._journal.add_identity(_identity(decision.image, _FORGOTTEN), owner.output)

    def _bind(self, typed: Decision) -> Owner | None:
        """As in a manifest, the folders or the suffix may be left out."""
        named = self._named(typed)
        if not named and not self._journal.known_as(_identity(typed.image, _FORGOTTEN)):
            named = self._by_short_name.get(folded(typed.image), [])
        if len(named) > 1:
            raise RetsegError(
                f"the review's row {typed.image} fits {describe([one.image for one in named])}; give its path"
            )
        if named and folded(typed.image) != folded(named[0].image):
            keep_identity(self._journal, named[0].output, typed.image, named[0].picture)
        return next(iter(named), None)

    def _with_both(self, decision: Decision) -> Owner | None:
        picture = photo_in(decision.fingerprint)
        now = next((one for one in self._named(decision) if one.picture == picture), None)
        return now or self._all.get(known_as(self._journal, decision.image, picture))

    def _named(self, decision: Decision) -> list[Owner]:
        named = self._by_name.get(folded(decision.image), [])
        return [one for one in named if one.image == decision.image] or named

    @cached_property
    def _by_picture(self) -> dict[str, Owner]:
        return {owner.picture: owner for owner in self._all.values()}


def short_names(image: str) -> set[str]:
    file = PurePosixPath(image).name
    return {pairing_key(image), folded(file), pairing_key(file)}


def picture_in(content: str) -> str:
    """As much of a photo's hash as a decision holds."""
    return photo_in(fingerprint_of(content, ""))


def keep_identity(journal: Journal, output: str, image: str, content: str) -> None:
    """So that decisions with this name and picture stay with the photo, whatever it is called or shows later."""
    journal.add_identity(_identity(image, picture_in(content)), output)


def rename(journal: Journal, old: str, new: str) -> None:
    """A decision that is still in a browser knows its photo by the picture, and by where the report kept its files."""
    journal.rename(old, new)
    if (entry := journal.get(new)) and entry.content:
        journal.add_identity(f"{report_stem(old)} {picture_in(entry.content)}", new)


def earlier_marks(journal: Journal, output: str) -> list[str]:
    """Those that `rename` has kept."""
    return [identity for identity in journal.identities(output) if " " in identity]


def known_as(journal: Journal, image: str, picture: str) -> str:
    """The output name of the photo that once had this name and picture. Empty if none had."""
    return journal.known_as(_identity(image, picture))


def last_read(journal: Journal) -> list[Decision]:
    return [Decision.parse(text, "the last run's review") for text in journal.decisions()]


def _identity(image: str, picture: str) -> str:
    """A hash, since an earlier name may be a patient's."""
    return digest(folded(image), picture)
