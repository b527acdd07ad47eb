"""A methods paragraph for a paper, from the versions, models and counts of this study."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from retseg._support.version import __version__
from retseg.analysis.methods import REFERENCES, sentences_on
from retseg.analysis.models import Models
from retseg.batch.record import Entry
from retseg.batch.report.wording import counted, listed, on_numbers
from retseg.measures.declared import Column

_MOST_CAUSES = 4
_SIZE_SOURCES = {"table": "a table", "option": "one value given for the study"}


def cause_of(entry: Entry) -> str:
    """Why a photo is left out: its gravest flag in brief, or what made it fail."""
    if entry.status not in ("flagged", "failed") or not entry.flags:
        return ""
    return entry.reasons[0].text if entry.status == "failed" else entry.flags[0].words


@dataclass
class Counts:
    statuses: Counter[str] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)  # of flagged photos
    size_sources: Counter[str] = field(default_factory=Counter)  # of usable photos
    sizes: set[object] = field(default_factory=set)  # likewise
    filled: Counter[str] = field(default_factory=Counter)  # likewise, by column
    reviewers: set[str] = field(default_factory=set)
    reviewed: int = 0
    unsigned: int = 0  # of those that were reviewed
    disputed_vessels: int = 0  # photos that are flagged for one
    corrected: int = 0
    own_masks: int = 0

    def add(self, entry: Entry) -> None:
        self.statuses[entry.status] += 1
        if entry.status == "flagged" and entry.values.get("review") == "disputed":
            self.disputed_vessels += 1
        elif entry.status == "flagged":
            self.causes[cause_of(entry)] += 1
        if entry.values.get("review") not in (None, "", "outdated", "waiting"):
            self.reviewed += 1
            self.unsigned += not entry.values["reviewer"]
            self.reviewers |= set(str(entry.values["reviewer"]).casefold().split("; ")) - {""}
        if entry.status in ("ok", "accepted"):
            self.size_sources[str(entry.values.get("pixel_size_source", "none"))] += 1
            self.sizes.add(entry.size)
            self.filled.update(entry.values.keys())
            self.corrected += bool(entry.corrections)
            self.own_masks += entry.values.get("own_masks", "none") != "none"

    @property
    def usable(self) -> int:
        return self.size_sources.total()

    @property
    def calibrated(self) -> int:
        return self.usable - self.size_sources["none"]


def methods_of(
    models: Models, counts: Counts, measures: Mapping[str, Column], more: Iterable[str] = ()
) -> dict[str, Any]:
    """Each of the `measures` gets its n. `more` sentences make a last paragraph."""
    noun = "fundus photograph" if models.fundus else "image"
    named = listed(f"{one['name']} ({one['sha256'][:8]})" for one in models.about)
    sentences = [
        f"We analysed {counted(counts.statuses.total(), noun)} with retseg {__version__}, "
        f"using the {'models' if len(models.about) > 1 else 'model'} {named}.",
        *sentences_on(models),
        _on_units(counts, fundus=models.fundus),
    ]
    numbers = [*_on_exclusions(counts), *on_numbers(measures, counts.filled, counts.usable, "usable image")]
    text = "\n\n".join(filter(None, map(" ".join, (sentences, numbers, more))))
    credits = dict.fromkeys(credit for model in models.segmenters for credit in model.card.credits)
    return {"text": text, "references": [REFERENCES[key] for key in REFERENCES if key in text], "credits": [*credits]}


def _on_units(counts: Counts, *, fundus: bool) -> str:
    if not counts.calibrated:
        return "The size of a pixel was not known, so no lengths were calibrated in micrometres."
    some = f" for {counts.calibrated:,} of the usable images" if counts.calibrated < counts.usable else ""
    sources = sorted({_SIZE_SOURCES.get(one, "the image files") for one in counts.size_sources if one != "none"})
    caveat = "; retseg applied no correction for the eye's magnification" if fundus else ""
    return f"Lengths were converted to micrometres{some} by the pixel size from {listed(sources)}{caveat}."


def _on_exclusions(counts: Counts) -> Iterator[str]:
    statuses = counts.statuses
    if counts.reviewed:
        by = f" by {counted(len(counts.reviewers), 'reviewer')}" if not counts.unsigned else ""
        yield f"Of the images, {counts.reviewed:,} {'was' if counts.reviewed == 1 else 'were'} inspected{by}."
    common = counts.causes.most_common(_MOST_CAUSES)
    causes = [f"{cause}, n = {count:,}" for cause, count in common]
    if rest := counts.causes.total() - sum(count for _, count in common):
        causes.append(f"other causes, n = {rest:,}")
    excluded = {
        "that could not be processed": statuses["failed"],
        f"flagged by automatic checks ({'; '.join(causes)})": counts.causes.total(),
        "rejected by a reviewer": statuses["rejected"],
        "in which reviewers disagreed on a vessel": counts.disputed_vessels,
    }
    if parts := [f"{counted(count, 'image')} {words}" for words, count in excluded.items() if count]:
        yield f"We excluded {listed(parts)}."
    among = {
        "that a reviewer accepted in spite of a flag": statuses["accepted"],
        "in which a reviewer relabelled or left out vessels": counts.corrected,
        "measured on edited or supplied masks": counts.own_masks,
    }
    parts = [f"{count:,} {words}" for words, count in among.items() if count]
    including = f", including {listed(parts)}" if parts else ""
    yield f"This left {counted(counts.usable, 'usable image')}{including}."
