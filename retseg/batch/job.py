"""The work on one photo. A `Job` is small and holds no open model, so that any executor can carry it."""

import errno
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from retseg._support.csv_files import write_table
from retseg._support.errors import RetsegError
from retseg._support.files import printable
from retseg._support.hashes import digest, file_digest, files_digest, status_digest
from retseg._support.quiet import mute_readers
from retseg._support.version import __version__
from retseg.analysis.eye import Eye, analyse
from retseg.analysis.models import Models, open_models
from retseg.batch.folder import PhotoFiles
from retseg.batch.inputs import Input
from retseg.batch.record import RECORD_FILE, Entry
from retseg.batch.review.decisions import fingerprint_of, turn_mark
from retseg.batch.review.flags import flag_hashes
from retseg.batch.review.photo_review import PhotoReview, digest_of
from retseg.batch.review.places import places_hit
from retseg.batch.whereabouts import located
from retseg.images.decode import check_file, dicom_view
from retseg.images.orientation import turned
from retseg.images.picture_hash import HashedPhoto
from retseg.images.search import is_archive
from retseg.images.write import write_mask, write_picture, write_probabilities
from retseg.inference.marks import enlarged_in_turn
from retseg.reasons import Code, Reason, to_be_said

_PLACE = ("x_px", "y_px")
_OWN_FAULTS = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EILSEQ, errno.EINVAL)


class Halt(RetsegError):
    """A fault that every other photo would meet too, such as a full disk."""


@dataclass(frozen=True)
class Job:
    model_names: tuple[str, ...]
    model_hash: str
    out: Path
    command: Literal["segment", "measure"] = "segment"
    probabilities: bool = False
    overwrite: bool = False
    threads: int = 1

    @property
    def models(self) -> Models:
        return open_models(self.model_names, self.model_hash, self.threads)

    @property
    def recipe(self) -> str:
        return digest(self.model_hash, self.command, __version__)

    def __call__(self, one: Input, earlier: Entry, review: PhotoReview) -> Entry:
        """One bad file fails alone."""
        mute_readers()
        cv2.setNumThreads(self.threads)
        if not (self.out / RECORD_FILE).exists() or self.models.hash != self.model_hash:
            raise Halt(
                f"a worker does not see {self.out} and the same models; all must share a file system and version"
            )
        untouched = self.files_seen(one)
        try:
            return self._work(one, earlier, review)
        except Halt:
            raise
        except (MemoryError, cv2.error) as error:
            text = "out of memory" if getattr(error, "code", -4) == cv2.Error.StsNoMem else "it cannot be processed"
            reason = Reason(Code.CRASHED, (), text)
        except (RetsegError, OSError) as error:
            reason = Reason(Code.BAD_FILE, (), getattr(error, "strerror", None) or str(error))
        except Exception as error:
            reason = Reason(Code.CRASHED, (), f"a fault in retseg ({type(error).__name__}: {error})")
        half_written = self.files_seen(one) != untouched
        return self.failure(one, earlier.but(interrupted=True) if half_written else earlier, reason)

    def first_entry(self, one: Input) -> Entry:
        """Of a photo that has not been worked on, by which its files are found if the run is stopped."""
        return self._entry(one, status="failed", listed=False, interrupted=True)

    def failure(self, one: Input, earlier: Entry, reason: Reason) -> Entry:
        kept = earlier.model_dump(include={"content", "file", "picture", "edits", "unturned", "written", "interrupted"})
        reasons = [reason._replace(text=printable(reason.text))]
        if earlier.content:
            reasons.append(Reason(Code.REMARK, (), "the masks of this name are from an earlier run"))
        return self._entry(one, status="failed", reasons=reasons, **kept)

    def is_done(self, one: Input, earlier: Entry, review: PhotoReview, files_seen: str) -> bool:
        """Whether nothing has changed since: photo, masks, models, settings or what a review asks for."""
        files = self._files(one, earlier)
        if earlier.interrupted or earlier.seen != one.seen or not review.is_measured_in(earlier):
            return False
        if self.overwrite and set(earlier.edits) & set(files.classes):
            return False
        if self.probabilities and not all(files.probabilities(name).exists() for name in files.classes):
            return False
        if earlier.stamp != self._stamp(one, earlier.file, review.rejects(earlier.content)):
            return False
        return earlier.files_seen == files_seen or earlier.files == digest(
            files_digest(_given(one)), files_digest(files.made())
        )

    def files_seen(self, one: Input) -> str:
        """It changes whenever a file of the photo's does, and also when one is only moved or copied."""
        return digest(status_digest(_given(one)), self._files(one).status())

    def _work(self, one: Input, earlier: Entry, review: PhotoReview) -> Entry:
        # Before reading, so that a change meanwhile shows next time.
        seen = one.seen
        given_seen = status_digest(_given(one))
        given = files_digest(_given(one))
        check_file(one.path)
        if is_archive(one.name):
            raise RetsegError("is an archive; unpack any photos that it holds, and move it out of their folder")
        files = self._files(one, earlier)
        file = file_digest(one.path)
        content = earlier.content if file == earlier.file else file
        found = files.edits()
        edited = {} if self.overwrite else _one_to_a_class(found, self.out)
        edits = {name: _hashes(path, name, earlier, content) for name, path in edited.items()}
        own, doubts = self._own_masks(one, edited, [name for name in edits if edits[name][1] != content])
        turn, _ = dicom_view(one.path)
        unturned = _unturned(edits, earlier) if turn != 1 else ()
        for name in own.keys() & edits.keys():
            if edits[name][0] in unturned and not (one.masks or {}).get(name):
                own[name] = np.ascontiguousarray(turned(own[name], turn))
        checksums = {name: zlib.crc32(np.packbits(mask).tobytes()) for name, mask in sorted(own.items())}
        masks = digest(self.model_hash, checksums) + turn_mark(turn)
        accepted = review.accepts(content, masks)
        corrections = review.corrections(content)
        picture = earlier.picture if file == earlier.file else ""
        photo = HashedPhoto(one.path)
        eye = analyse(
            one.path if picture else photo,
            self.models,
            measured=self.command == "measure",
            pixel_size=one.pixel_size,
            own=own,
            doubts=doubts,
            accepted=accepted,
            was_shown=lambda flag: not review.unseen(content, masks, flag_hashes([flag])),
            corrections=corrections,
        )
        if not eye.findings:
            raise RetsegError(eye.reasons[0])
        picture = picture or photo.digest
        try:
            for _, path in found if self.overwrite else ():
                files.set_aside(path)
            written = self._write(files, eye, kept=list(edited))
            written |= self._write_measured(
                files, eye, fingerprint_of(content, masks), rejected=review.rejects(content)
            )
        except OSError as error:
            if error.errno in _OWN_FAULTS:
                raise
            raise Halt(f"cannot write to {self.out}: {error.strerror or error}") from None
        # An edit of a class that is not among today's must not come to pass for this photo's.
        edits |= {name: hashes for name, hashes in earlier.edits.items() if name not in files.classes}
        values = {name: value for name, value in eye.values.items() if value is not None}
        outcome: dict[str, Any] = {"status": eye.status, "values": values, "details": eye.details}
        outcome |= {"reasons": to_be_said(eye.doubts), "empty": eye.empty}
        reviewed = {"accepted": accepted, "corrections": digest_of(corrections), "changes": eye.changes}
        reviewed |= {"unseen": review.unseen(content, masks, flag_hashes(eye.flags))}
        reviewed |= {"places": places_hit(corrections, eye.sheet)}
        hashes = {
            "seen": seen,
            "file": file,
            "picture": picture,
            "content": content,
            "written": earlier.written | written,
            "edits": edits,
            "unturned": unturned,
            "masks": masks,
            "stamp": self._stamp(one, file, review.rejects(content)),
            "files": digest(given, files_digest(files.made())),
            "files_seen": digest(given_seen, files.status()),
        }
        return self._entry(one, size=eye.findings.field.size, **outcome, **reviewed, **hashes)

    def _entry(self, one: Input, **fields: Any) -> Entry:
        fields |= located(one.path, one.root, self.out)
        return Entry(image=printable(one.name), recipe=self.recipe, **fields)

    def _own_masks(
        self, one: Input, edited: dict[str, Path], stale: list[str]
    ) -> tuple[dict[str, np.ndarray], list[Reason]]:
        given = {name: path for name, path in (one.masks or {}).items() if path}
        paths = {}
        doubts = []
        for name, path in edited.items():
            if self.command == "segment" or name in given:
                text = f"its {name} mask has been edited and was kept; --overwrite replaces it"
                doubts.append(Reason(Code.MASK_UNUSED, (), text))
            elif name in stale:
                text = f"the photo has changed since its {name} mask was edited; edit that again, or delete it"
                doubts.append(Reason(Code.STALE_MASK, tuple(self.models.names), text))
            else:
                paths[name] = path
        lacking = (name for name in one.masks or () if name not in paths | given)
        doubts += [
            Reason(Code.MASK_MISSING, (), f"--masks has no {name} mask, so the model's is used") for name in lacking
        ]
        if not paths | given:
            return {}, doubts
        from retseg.batch.own_masks import read_own_mask  # slow to import, and seldom needed

        own = {
            name: read_own_mask(path, name, one.path, self.models, edited=name in paths)
            for name, path in (paths | given).items()
        }
        return own, doubts

    def _write(self, files: PhotoFiles, eye: Eye, kept: list[str]) -> dict[str, str]:
        assert eye.findings
        written: dict[str, str] = {}
        marks = eye.findings.marks
        for name, mask in enlarged_in_turn({name: marks[name] for name in files.classes if name not in kept}):
            written |= files.write(files.mask(name), partial(write_mask, mask=mask, name=name))
        for name in files.classes:
            plane = files.probabilities(name)
            if self.probabilities or plane.exists():  # An earlier model's must not stay beside this mask.
                writer = partial(write_probabilities, probabilities=marks[name].probabilities())
                written |= files.write(plane, writer)
        return written | files.write(files.overlay, partial(write_picture, picture=eye.findings.overlay()))

    def _write_measured(self, files: PhotoFiles, eye: Eye, fingerprint: str, *, rejected: bool) -> dict[str, str]:
        written: dict[str, str] = {}
        if eye.sheet:
            from retseg.batch.report.photo_files import write_photo_files

            for folder, measured in eye.sheet.tables.items():
                rows = [] if rejected else measured
                written |= files.write(
                    files.table(folder), partial(write_table, rows=rows, columns=() if rows else _PLACE)
                )
            write_photo_files(files, eye, fingerprint)
        return written

    def _files(self, one: Input, entry: Entry | None = None) -> PhotoFiles:
        return PhotoFiles(self.out, one.output, self.models.names, one.saved_as, entry)

    def _stamp(self, one: Input, file: str, rejected: bool) -> str:
        emptied = rejected and not self.models.fundus  # Only a section has tables of its own.
        supplied = {name: bool(path) for name, path in sorted((one.masks or {}).items())}
        return digest(self.recipe, file, one.pixel_size, supplied, emptied)


def _given(one: Input) -> list[Path]:
    """The masks that are read for it, besides those with retseg's own names."""
    return [*filter(None, (one.masks or {}).values()), *sorted(one.saved_as)]


def _one_to_a_class(edits: list[tuple[str, Path]], out: Path) -> dict[str, Path]:
    for name, count in Counter(name for name, _ in edits).items():
        if count > 1:
            both = " and ".join(path.relative_to(out).as_posix() for kind, path in edits if kind == name)
            raise RetsegError(f"it has several edited masks, {both}; keep one")
    return dict(edits)


def _unturned(edits: dict[str, tuple[str, str]], earlier: Entry) -> tuple[str, ...]:
    """An entry of version 2, which has no hash of its picture, was shown as its DICOM file stores it."""
    if earlier.content and not earlier.picture:
        return tuple({mask: None for mask, _ in (*earlier.edits.values(), *edits.values())})
    return earlier.unturned


def _hashes(edit: Path, name: str, earlier: Entry, content: str) -> tuple[str, str]:
    """Of an edited mask, and of the photo that it was edited for."""
    mask = file_digest(edit)
    known = earlier.edits.get(name)
    return known if known and known[0] == mask else (mask, earlier.content or content)
