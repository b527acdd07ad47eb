"""The work on one photo. A `Job` is small and holds no open model, so that any executor can carry it."""

import errno
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2

from retseg._support.errors import RetsegError
from retseg._support.files import printable, write_table
from retseg._support.hashes import digest, file_digest
from retseg._support.quiet import mute_readers
from retseg._support.version import __version__
from retseg.analysis.checks import Doubt
from retseg.analysis.eye import analyse
from retseg.analysis.models import Models
from retseg.batch.inputs import Input
from retseg.batch.record import RECORD_FILE, Entry
from retseg.images.decode import check_file
from retseg.images.write import is_untouched_mask, write_mask, write_picture, write_probabilities
from retseg.inference.findings import Findings

_OWN_FAULTS = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EILSEQ, errno.EINVAL)


# Once in each process. The hash is part of the key, since a cluster's workers outlive a model's file.
@lru_cache(2)
def _models(names: tuple[str, ...], threads: int, _: str) -> Models:
    mute_readers()
    cv2.setNumThreads(threads)
    return Models(names, threads)


class Halt(RetsegError):
    """A fault that every other photo would meet too, such as a full disk."""


@dataclass(frozen=True)
class Job:
    model_names: tuple[str, ...]
    model_hash: str
    out: Path
    measure: bool = False
    probabilities: bool = False
    overwrite: bool = False
    threads: int = 1

    @property
    def models(self) -> Models:
        return _models(self.model_names, self.threads, self.model_hash)

    @property
    def recipe(self) -> str:
        return digest(self.model_hash, self.measure, __version__)

    def __call__(self, one: Input, earlier: Entry | None) -> Entry:
        """One bad file fails alone."""
        if not (self.out / RECORD_FILE).exists() or self.models.hash != self.model_hash:
            raise Halt(
                f"a worker does not see {self.out} and the same models; all must share a file system and version"
            )
        try:
            return self._work(one, earlier)
        except Halt:
            raise
        except (MemoryError, cv2.error) as error:
            reason = "out of memory" if getattr(error, "code", -4) == cv2.Error.StsNoMem else "it cannot be processed"
        except (RetsegError, OSError) as error:
            reason = getattr(error, "strerror", None) or str(error)
        except Exception as error:
            reason = f"a fault in retseg ({type(error).__name__}: {error})"
        return self.failure(one, earlier, reason)

    def failure(self, one: Input, earlier: Entry | None, reason: str) -> Entry:
        entry = Entry(image=printable(one.name), status="failed", reason=printable(reason), recipe=self.recipe)
        if earlier and earlier.content:
            reason = f"{entry.reason} (the masks of this name are from an earlier run)"
            return entry.but(reason=reason, **earlier.model_dump(include={"place", "content", "edits"}))
        return entry

    def is_done(self, one: Input, earlier: Entry | None) -> bool:
        """Whether nothing has changed since: photo, masks, models or settings."""
        if earlier is None or not earlier.stamp or (self.overwrite and earlier.edits):
            return False
        return earlier.stamp == self._stamp(one, self._sources(one))

    def _work(self, one: Input, earlier: Entry | None) -> Entry:
        sources = self._sources(one)  # before reading, so that a change meanwhile shows next time
        check_file(one.path)
        content = file_digest(one.path)
        edits = {} if self.overwrite else self._edits(one, earlier, content)
        given = {name: path for name, path in (one.masks or {}).items() if path}
        own = {name: self._masks(one)[name] for name in edits if self.measure} | given
        from retseg.batch.own_masks import read_own_mask

        masks = {n: read_own_mask(p, n, one.path, self.models, edited=p == self._masks(one)[n]) for n, p in own.items()}
        flags = []
        for name, (_, edited_for) in edits.items():
            if not self.measure or name in given:
                flags.append(f"its {name} mask has been edited and was kept; --overwrite replaces it")
            elif edited_for != content:
                flags.append(f"the photo has changed since its {name} mask was edited")
        lacking = (name for name in one.masks or () if name not in own)
        flags += [f"--masks has no {name} mask, so the model's is used" for name in lacking]
        eye = analyse(
            one.path, self.models, measured=self.measure, pixel_size=one.pixel_size, own=masks, doubts=map(Doubt, flags)
        )
        if not eye.findings:
            raise RetsegError(eye.reasons[0])
        try:
            self._write_masks(one, eye.findings, kept=list(edits))
            if eye.sheet:
                from retseg.batch.report.page import write_layers

                for folder, rows in eye.sheet.tables.items():
                    write_table(self.out / folder / f"{one.output}.csv", rows, [] if rows else ["x_px", "y_px"])
                write_layers(self.out, printable(one.output), eye.findings, eye.sheet)
        except OSError as error:
            if error.errno in _OWN_FAULTS:
                raise
            raise Halt(f"cannot write to {self.out}: {error.strerror or error}") from None
        return Entry(
            image=printable(one.name),
            status=eye.status,
            reason="; ".join(eye.reasons),
            values=eye.values,
            place=one.place,
            edits=edits,
            content=content,
            recipe=self.recipe,
            stamp=self._stamp(one, sources),
        )

    def _edits(self, one: Input, earlier: Entry | None, content: str) -> dict[str, tuple[str, str]]:
        edits = {}
        for name, path in self._masks(one).items():
            if path.exists() and not is_untouched_mask(path):
                mask, known = file_digest(path), earlier.edits.get(name) if earlier else None
                edits[name] = known if known and known[0] == mask else (mask, (earlier and earlier.content) or content)
        return edits

    def _write_masks(self, one: Input, result: Findings, kept: list[str]) -> None:
        for name, path in self._masks(one).items():
            if name not in kept:
                write_mask(path, result.masks[name])
            plane = self._probabilities(one, name)
            if self.probabilities or plane.exists():  # An earlier model's must not stay beside this mask.
                write_probabilities(plane, result.probabilities[name])
        write_picture(self._overlay(one), result.overlay())

    def _masks(self, one: Input) -> dict[str, Path]:
        return {name: self.out / name / f"{one.output}.png" for name in self.models.names}

    def _probabilities(self, one: Input, name: str) -> Path:
        return self.out / "probabilities" / name / f"{one.output}.png"

    def _overlay(self, one: Input) -> Path:
        return self.out / "overlays" / f"{one.output}.jpg"

    def _sources(self, one: Input) -> list[object]:
        # A copy keeps the time of the last write, but not that of the last change.
        files = (one.path, *filter(None, (one.masks or {}).values()))
        return [(str(path), _status(path, "st_size", "st_mtime_ns", "st_ctime_ns")) for path in files]

    def _stamp(self, one: Input, sources: list[object]) -> str:
        files = [*self._masks(one).values(), self._overlay(one)]
        files += [self._probabilities(one, name) for name in self.models.names if self.probabilities]
        if self.measure:
            from retseg.batch.report.page import layers_file
            from retseg.measures.sections import CELL_TABLES, PROFILES

            files += [self.out / folder / f"{one.output}.csv" for folder in (PROFILES, CELL_TABLES)]
            files.append(self.out / layers_file(printable(one.output)))
        written = [_status(path, "st_size", "st_mtime_ns") for path in files]
        return digest(self.recipe, one.name, one.pixel_size, sorted(one.masks or ()), sources, written)


def _status(path: Path, *fields: str) -> list[int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return [getattr(status, field) for field in fields]
