"""What stands in `results.csv` and the report: the journal's rows, joined with the user's manifest."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from retseg._support.progress import say
from retseg.analysis.models import Models
from retseg.analysis.row import dictionary
from retseg.batch.record import Journal
from retseg.batch.study_table import StudyTable
from retseg.images.labels import describe
from retseg.measures.declared import Column


class Table:
    def __init__(self, journal: Journal, models: Models, manifest: StudyTable | None = None) -> None:
        self._journal = journal
        self._theirs: dict[str, dict[str, str]] = {}
        by_content, self.metric = defaultdict(list), False
        for _, entry in journal.listed():
            by_content[entry.content].append(entry.image)
            self.metric |= "pixel_width_um" in entry.values
        self.columns = dictionary(models, metric=self.metric)
        if copies := [" = ".join(names) for content, names in by_content.items() if content and len(names) > 1]:
            say(f"warning: these are copies of one photo, and each has a row: {describe(copies)}")
        if manifest:
            self._join(manifest, [name for names in by_content.values() for name in names])

    def __iter__(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each row with its photo's output name."""
        for name, entry in self._journal.listed():
            yield name, entry.row | self._theirs.get(entry.image, {})

    def _join(self, manifest: StudyTable, images: list[str]) -> None:
        rows, missing, strays = manifest.join(images)
        titles = {key: f"manifest_{title}" if key in self.columns else title for key, title in manifest.titles.items()}
        self.columns |= dict.fromkeys(
            titles.values(), Column(f"From your manifest, {manifest.path.name}", headline=True)
        )
        self._theirs = {image: {titles[key]: text for key, text in row.items()} for image, row in rows.items()}
        if missing:
            say(f"warning: {manifest.path} has no row for {len(missing)} photos: {describe(missing)}")
        if strays:
            say(f"warning: {len(strays)} rows of {manifest.path} match no photo: {describe(strays)}")
