"""What stands in `results.csv` and the report: the journal's rows, with the review and the user's manifest."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from retseg._support.progress import say
from retseg.analysis.models import Models
from retseg.analysis.row import dictionary
from retseg.batch.record import FIRST_COLUMNS, Entry, Told
from retseg.batch.review.study_review import StudyReview
from retseg.images.labels import describe
from retseg.measures.declared import Column
from retseg.measures.retired import RETIRED

MANIFEST, REVIEW = "Your manifest", "Review"  # groups of columns
_MORE_STATUSES = ". After a review also accepted, if it was flagged and may be used, or rejected"
_RETIRED = Column("Measured by an earlier retseg. It goes once the photos are measured again", group="Retired")
_ABOUT_THE_REVIEW = {
    name: Column(meaning, group=REVIEW)
    for name, meaning in {
        "review": "accepted, rejected or corrected by a person; disputed, if reviewers disagree; "
        "outdated, if the photo, its masks or its flags have changed; or waiting, until the photo is given again",
        "review_changes": "What the review made different in this row",
        "review_note": "The reviewer's note",
        "reviewer": "Who decided",
    }.items()
}


class Table:
    def __init__(self, review: StudyReview, models: Models, told: Mapping[str, Told] | None = None) -> None:
        """`told` is by output name."""
        self.review = review
        self._theirs: dict[str, dict[str, str]] = {}
        self.metric = False
        by_content = defaultdict(list)
        reviewed = bool(review.photos)
        names = []
        retired: dict[str, Column] = {}
        for name, entry in review.listed():
            names.append(name)
            by_content[entry.picture or entry.content].append(entry.image)
            self.metric |= "pixel_width_um" in entry.values
            retired |= {column: _RETIRED for column in RETIRED if column in entry.values}
            reviewed |= bool(entry.changes)  # Its decisions may have left the review.
        self.columns = dictionary(models, metric=self.metric) | retired
        if reviewed:
            status = self.columns["status"]
            self.columns |= {"status": status._replace(meaning=status.meaning + _MORE_STATUSES)} | _ABOUT_THE_REVIEW
        if copies := [" = ".join(same) for content, same in by_content.items() if content and len(same) > 1]:
            say(f"warning: these are copies of one photo, and each has a row: {describe(copies)}")
        if told:
            self._join({name: told[name] for name in names if name in told})
        self.columns = {name: self.columns[name] for name in sorted(self.columns, key=self._place)}

    def __iter__(self) -> Iterator[tuple[str, Entry, dict[str, Any]]]:
        """Each row with its photo's output name and entry."""
        for name, entry in self.review.listed():
            yield name, entry, entry.row | self._theirs.get(name, {})

    def _place(self, name: str) -> tuple[bool, ...]:
        column = self.columns[name]
        return name not in FIRST_COLUMNS, column.group != REVIEW, column.group != MANIFEST, not column.headline

    def _join(self, told: Mapping[str, Told]) -> None:
        taken = self.columns | _ABOUT_THE_REVIEW
        for name, one in told.items():
            cells = {f"manifest_{title}" if key in taken else title: text for key, (title, text) in one.cells.items()}
            for title in cells:
                if title not in self.columns:
                    self.columns[title] = Column(f"From your manifest, {one.manifest}", headline=True, group=MANIFEST)
            self._theirs[name] = {title: text for title, text in cells.items() if text}
