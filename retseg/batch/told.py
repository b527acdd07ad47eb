"""What the user has told a study about its photos. Each photo keeps its pixel size and manifest row until told anew."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from retseg._support.files import printable
from retseg._support.progress import say
from retseg.batch.inputs import Input
from retseg.batch.pixel_sizes import assign_pixel_sizes
from retseg.batch.record import Journal, Told
from retseg.batch.study_table import Joined, StudyTable
from retseg.images.labels import describe

NONE = "none"  # in place of a size or a file, it takes back what was told


@dataclass(frozen=True)
class Telling:
    """Today's options."""

    pixel_size_um: str | None = None
    pixel_sizes: Path | None = None
    manifest: Path | None = None

    def check(self, inputs: list[Input]) -> None:
        """For a new study, whose folder is not begun if a table is doubtful."""
        self._assign_sizes(inputs)
        if self._manifest:
            self._manifest.join_inputs(inputs)

    def settings(self, earlier: Mapping[str, object]) -> dict[str, object]:
        """For the record: those that hold from today."""
        sizes = {"pixel_size_um": self.pixel_size_um, "pixel_sizes": self.pixel_sizes}
        settings: dict[str, object] = {}
        for group in (sizes, {"manifest": self.manifest}):
            if any(group.values()):
                given = {name: value for name, value in group.items() if _is_given(value)}
                settings |= {name: printable(Path(str(value)).name) for name, value in given.items()}
            else:
                settings |= {name: earlier[name] for name in group if name in earlier}
        return settings

    def read(self, inputs: list[Input], others: Mapping[str, str]) -> Joined | None:
        """Sets the inputs' sizes, and gives the manifest's rows. `others` has the names of the study's other photos."""
        if strays := self._assign_sizes(inputs, list(others.values())):
            say(f"warning: {self.pixel_sizes} has rows that match no photo: {describe(strays)}")
        return self._manifest.join_inputs(inputs, list(others.values())) if self._manifest else None

    def remember(self, inputs: list[Input], others: Mapping[str, str], joined: Joined | None, journal: Journal) -> None:
        """Photos of which nothing is told today get what they had."""
        earlier = journal.told()
        if not (self.pixel_size_um or self.pixel_sizes):
            _recall_sizes(inputs, earlier)
        told = {key: earlier[key] for key in journal.names() if key in earlier}
        for one in inputs:
            key = printable(one.output)
            told[key] = earlier.get(key, Told()).but(pixel_size=one.pixel_size)
        today = {printable(one.output): printable(one.name) for one in inputs}
        if self._manifest and joined:
            for key, image in (today | dict(others)).items():
                if key in today or image in joined.rows:
                    told[key] = with_row(told.get(key, Told()), self._manifest, joined.rows.get(image, {}))
        elif self.manifest:
            told = {key: Told(pixel_size=one.pixel_size) for key, one in told.items()}
        journal.keep_told(told)
        if joined and joined.strays:
            say(f"warning: {len(joined.strays)} rows of {self.manifest} match no photo: {describe(joined.strays)}")
        rowless = [image for key, image in (today | dict(others)).items() if not told.get(key, Told()).has_row]
        if rowless and any(one.cells for one in told.values()):
            say(f"warning: {self.manifest or 'the manifest'} has no row for {len(rowless)} photos: {describe(rowless)}")

    @cached_property
    def _manifest(self) -> StudyTable | None:
        return StudyTable(self.manifest) if self.manifest and _is_given(self.manifest) else None

    def _assign_sizes(self, inputs: list[Input], others: Sequence[str] = ()) -> list[str]:
        option = self.pixel_size_um if _is_given(self.pixel_size_um) else None
        table = self.pixel_sizes if _is_given(self.pixel_sizes) else None
        return assign_pixel_sizes(inputs, option, table, others)


def with_row(told: Told, manifest: StudyTable, row: Mapping[str, str]) -> Told:
    cells = {key: (title, row.get(key, "")) for key, title in manifest.titles.items()}
    return told.but(cells=cells, manifest=printable(manifest.path.name))


def _is_given(value: object) -> bool:
    return bool(value) and str(value) != NONE


def _recall_sizes(inputs: Sequence[Input], earlier: Mapping[str, Told]) -> None:
    """A new photo may be of another camera, unless one size was given for the whole study."""
    sizes = {told.pixel_size for told in earlier.values()}
    shared = next((size for size in sizes if size and size.source == "option" and len(sizes) == 1), None)
    new = []
    for one in inputs:
        if told := earlier.get(printable(one.output)):
            one.pixel_size = told.pixel_size
        else:
            one.pixel_size = shared
            new.append(one.name)
    if new and shared:
        say("{} new photos get the study's pixel size, {:g} by {:g} µm.".format(len(new), *shared.um))
    elif new and any(sizes):
        say(f"warning: no pixel size was given for these new photos: {describe(new)}")
