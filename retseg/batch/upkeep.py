"""What becomes of the rows and files of earlier runs. Nothing changes until all is known to be allowed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.files import from_printable, printable
from retseg._support.hashes import file_digest
from retseg._support.progress import say
from retseg.batch.folder import TABLE
from retseg.batch.identity import MOVING, Identities, Sight
from retseg.batch.inputs import Input
from retseg.batch.job import Job
from retseg.batch.record import Entry, Journal
from retseg.batch.review.decisions import Decision, photo_in
from retseg.batch.review.owners import keep_identity, last_read, picture_in
from retseg.batch.shelves import Shelves
from retseg.batch.whereabouts import located
from retseg.images.labels import describe
from retseg.images.search import folded

ADVICE = "choose another --out, or pass --overwrite"


class Upkeep:
    def __init__(self, job: Job, inputs: list[Input], journal: Journal, classes: Sequence[str]) -> None:
        """`classes` are all that the folder has ever had."""
        self.job = job
        self.inputs = inputs
        self.journal = journal
        self.earlier = journal.outlines()
        self.shelves = Shelves(job.out, classes, journal)
        self.identities = Identities(inputs, self.earlier, job.out)
        self.today = self.identities.same | self.identities.replaced
        self.spots = self.identities.spots

        outputs = {folded(printable(one.output)) for one in inputs}
        self.displaced = [name for name in self.spots if folded(name) in outputs]
        others = {name: self.earlier[name] for name in self.spots if folded(name) not in outputs}
        self.removed = {name for name in others if self._is_removed(name)}
        rest = [name for name, entry in others.items() if entry.listed and name not in self.removed]
        self.foreign = [name for name in rest if others[name].recipe != job.recipe]
        self.staying = [name for name in rest if others[name].recipe == job.recipe]

    def _is_removed(self, name: str) -> bool:
        """A photo that has left the table does not come back into doubt when its folder is moved."""
        presence = self.spots[name].presence
        return presence == "removed" or (presence == "out of reach" and not self.earlier[name].listed)

    @property
    def others(self) -> dict[str, str]:
        """The names of the photos that keep their rows, though they are not among today's."""
        return {name: self.earlier[name].image for name in self.staying}

    def check(self, decisions: Sequence[Decision]) -> None:
        self._check_lookalikes(decisions)
        if self.job.overwrite:
            return
        if conflicts := self.identities.conflicts:
            both = [f"{one.name} has the picture of {self.earlier[name].image}" for one, _, name in conflicts]
            raise RetsegError(
                f"names and pictures point to different photos: {describe(both)}. Give the files their earlier names "
                "back; or let `retseg forget` drop the photos that had these names; or pass --overwrite, which "
                "measures each file under today's name and sets all edits aside"
            )
        if misplaced := list(self._misplaced_masks()):
            raise RetsegError(
                f"masks have moved to another photo's name: {describe(misplaced)}. Give them their earlier names "
                "back, since retseg itself renames a photo's masks; or pass --overwrite, which sets all edits aside"
            )
        if names := [name for name in self.displaced if self.earlier[name].content and self.earlier[name].listed]:
            raise RetsegError(
                f"{self.job.out} holds the results of other photos called {self._images(names)}; "
                f"drop those with `retseg forget`, {ADVICE}"
            )
        if names := [name for name in self.foreign if self.earlier[name].content]:
            raise RetsegError(
                f"{self.job.out} holds results from another model, command or version of retseg, which would mix: "
                f"{self._images(names)}; give those photos too, {ADVICE}"
            )

    def _check_lookalikes(self, decisions: Sequence[Decision]) -> None:
        """Which copy is which matters only if someone has worked on one."""
        decided = {photo_in(one.fingerprint) for one in (*decisions, *last_read(self.journal)) if one.fingerprint}
        for names in self.identities.lookalikes:
            pictures = {picture_in(self.earlier[name].content) for name in names}
            if pictures & decided or any(self.shelves.of(name).edits() for name in names):
                renamed = [self.today[name].name for name in names if name in self.today]
                raise RetsegError(
                    f"{describe(renamed)} may be any of {self._images(names)}, which have one picture and are gone. "
                    "Rename or remove these copies one at a time, with a run after each; or let `retseg forget` drop "
                    "those that you do not keep"
                )

    def _misplaced_masks(self) -> Iterator[str]:
        """Those that have left the photo that they were made for. A copy, such as of a blank mask, is an edit."""
        new: dict[tuple[str, str], tuple[str, Path]] = {}
        for name, one in self.today.items():
            if self.earlier[name].files_seen != self.job.files_seen(one):
                files = self.shelves.of(name)
                for kind in files.classes:
                    mask = files.mask(kind)
                    if mask.is_file() and (hashed := file_digest(mask)) not in files.hashes_of(kind):
                        new[kind, hashed] = name, mask
        moved_from = {}
        still_held = set()
        for name in self.earlier if new else ():
            files = self.shelves.of(name)
            for key in new.keys() & {(kind, hashed) for kind in files.classes for hashed in files.hashes_of(kind)}:
                mask = files.mask(key[0])
                if mask.is_file() and file_digest(mask) in files.hashes_of(key[0]):
                    still_held.add(key)
                elif name not in self.today or self.today[name].output != from_printable(new[key][0]):
                    moved_from[key] = name
        for key, name in moved_from.items():
            if key not in still_held:
                yield f"{new[key][1].relative_to(self.job.out).as_posix()} is of {self.earlier[name].image}"

    def carry_out(self) -> None:
        for name in self.displaced:
            for kept in self.shelves.of(name).make_way():
                say(f"{kept} is of an earlier photo that had this name, and is not used.")
            self.shelves.drop(name)
        self._follow_the_photos()
        with self.journal.at_once():
            self._note_moved_folders()
            self._let_go()
        for one in self.inputs:
            one.saved_as = self.shelves.saved_as(one.output)
        if strays := self.shelves.strays(one.output for one in self.inputs):
            say(f"warning: these masks have no photo's name, and are not used: {describe(strays)}")
        sights = self.identities.sights
        if changed := [
            one.name
            for name, one in self.identities.replaced.items()
            if self.earlier[name].content and sights.get(one) != Sight()
        ]:
            say(f"warning: these files have changed, so their rows are replaced: {describe(changed)}")
        if self.staying:
            say(f"The table keeps its rows of {len(self.staying)} photos that are not among these.")
        if touched := [name for name in self.staying if self._touched_since_the_table(name)]:
            say(f"warning: masks of {self._images(touched)} have changed; give those photos to measure them again.")
        if unseen := [name for name in self.staying if self.spots[name].presence == "out of reach"]:
            say(
                f"warning: the folder of {self._images(unseen)} cannot be found today, so their rows and files stay. "
                "If they are gone for good, remove them with `retseg forget`."
            )

    def _follow_the_photos(self) -> None:
        """Files first: after a kill, the next run makes the same move and finds them there."""
        keys = {name: name for name in self.today}
        wanted = {folded(printable(one.output)) for one in self.today.values()}
        for name, one in self.today.items():
            if name != printable(one.output) and folded(name) in wanted:
                keys[name] = f"{MOVING}{one.place}"
                self.shelves.move(name, keys[name])
        with self.journal.at_once():
            for name, one in self.today.items():
                key = printable(one.output)
                self.shelves.move(keys[name], key)
                earlier = self.earlier[name]
                now = located(one.path, one.root, self.job.out) | {"image": printable(one.name)}
                if name in self.identities.same:
                    now |= {"seen": self.identities.sights[one].seen, "file": self.identities.sights[one].file}
                if earlier.content and (earlier.image != now["image"] or name in self.identities.replaced):
                    keep_identity(self.journal, key, earlier.image, earlier.content)
                self._update(key, earlier, now)

    def _note_moved_folders(self) -> None:
        for name in (*self.staying, *self.foreign, *self.removed):
            _, path, root = self.spots[name]
            if path and root:
                self._update(name, self.earlier[name], located(path, root, self.job.out))

    def _update(self, name: str, earlier: Entry, fields: dict[str, object]) -> None:
        if any(getattr(earlier, field) != value for field, value in fields.items()):
            self.journal.update(name, **fields)

    def _let_go(self) -> None:
        edits = []
        for name in sorted({*self.removed, *self.foreign}):
            files = self.shelves.of(name)
            entry = self.earlier[name]
            for path in files.hidden():
                path.unlink(missing_ok=True)
            if not entry.content or (self.job.overwrite and name in self.removed):
                edits += files.remove_made()
            elif entry.listed and name in self.removed:
                edits += [path for _, path in files.edits()]
            if not any(path.exists() for path in files.everything()):
                self.shelves.drop(name)
            elif entry.listed:
                self.journal.update(name, listed=False, values={}, details={}, stamp="")
        if removed := sorted(name for name in self.removed if self.earlier[name].content):
            fate = "have been removed" if self.job.overwrite else "stay until you pass --overwrite"
            say(f"No longer there, and so not in the table: {self._images(removed)}. Their masks and pictures {fate}.")
        if edits:
            names = [path.relative_to(self.job.out).as_posix() for path in edits]
            say(f"Your edits of them are kept, and are not used: {describe(names)}. `retseg forget` deletes those too.")
        if self.foreign and self.job.overwrite:
            say(f"Results of another model or command leave the table. Their masks stay: {self._images(self.foreign)}")

    def _touched_since_the_table(self, name: str) -> bool:
        files = self.shelves.of(name)
        table = self.job.out / TABLE
        masks = (path for path in (*map(files.mask, files.classes), *files.saved_as) if path.exists())
        return table.exists() and any(path.stat().st_mtime > table.stat().st_mtime for path in masks)

    def _images(self, names: Sequence[str]) -> str:
        return describe([self.earlier[name].image for name in names])
