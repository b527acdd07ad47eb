"""Alignments of a study's photos. The journal keeps them, so that no pair is aligned twice."""

import json
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np

from retseg._support.progress import Bar
from retseg.batch.executors import Workers
from retseg.batch.folder import PhotoFiles
from retseg.batch.people.roll import Shot
from retseg.batch.record import Journal
from retseg.measures.alignment import Alignment, align
from retseg.measures.tracing import Tracing

Key = tuple[str, str]


class Pairs:
    def __init__(self, out: Path, journal: Journal) -> None:
        self._out = out
        self._journal = journal
        self._stored = journal.alignments()
        self._used: set[Key] = set()

    def is_traced(self, shot: Shot) -> bool:
        return shot.entry.status not in ("failed", "rejected") and self._file(shot).is_file()

    def prepare(self, pairs: Iterable[tuple[Shot, Shot]], workers: Workers) -> None:
        """Shares out those that are sure to be asked for."""
        keys = {(self._file(first), self._file(later)): _key(first, later) for first, later in pairs}
        if tasks := [files for files, key in keys.items() if key not in self._stored]:
            with Bar("pairs", len(tasks)) as bar, closing(workers.map(_aligned, tasks)) as outcomes:
                for files, text in outcomes:
                    if text:
                        self._keep(keys[files], text)
                    bar.advance()

    def alignment(self, first: Shot, later: Shot) -> Alignment | None:
        """None unless both are traced."""
        if not (self.is_traced(first) and self.is_traced(later)):
            return None
        self._used.add(key := _key(first, later))
        if key not in self._stored:
            self._keep(key, _aligned(self._file(first), self._file(later)))
        fields = json.loads(self._stored[key])
        if fields is None:
            return None
        return Alignment(**fields | {name: np.array(fields[name]) for name in ("to_first", "to_later")})

    def drop_unused(self) -> None:
        self._journal.drop_alignments(self._stored.keys() - self._used)

    def _keep(self, key: Key, text: str) -> None:
        self._stored[key] = text
        self._journal.put_alignment(key, text)

    def _file(self, shot: Shot) -> Path:
        return PhotoFiles(self._out, shot.output, ()).tracing


def _key(first: Shot, later: Shot) -> Key:
    return first.entry.version, later.entry.version


def _aligned(first: Path, later: Path) -> str:
    """As JSON. A damaged file gives null, until its photo is given again and so is traced anew."""
    try:
        tracings = Tracing.load(first), Tracing.load(later)
    except (ValueError, EOFError):
        return json.dumps(None)
    return json.dumps(asdict(align(*tracings)), default=np.ndarray.tolist)
