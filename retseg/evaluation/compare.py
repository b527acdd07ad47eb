"""Several models' scores on the same photos, side by side."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from retseg._support.errors import RetsegError, unknown
from retseg._support.files import replacing
from retseg.evaluation.scores import SCORES_FILE, Scores, read_scores
from retseg.images.search import children
from retseg.scoring.counts import same_truth
from retseg.scoring.intervals import paired_test

Row = dict[str, Any]


def find_scores(paths: Sequence[Path], on: str | None = None) -> dict[str, Scores]:
    """The scores in each run or folder of scores. `on` picks among a run's, such as "DRIVE-test"."""
    options = {path: _scored(path) for path in paths}
    in_runs = [set(some) for some in options.values() if "" not in some]
    shared = set.intersection(*in_runs) if in_runs else set()
    choices = [on] if on else sorted({name for name in shared if name.endswith(("-test", "-folds"))} or shared)
    if len(choices) > 1:
        raise RetsegError(f"these runs were scored on {' and '.join(choices)}; pick one with --on")
    chosen = {}
    for path, some in options.items():
        names = [name for name in (*choices, "") if name in some] or list(some)
        if len(names) > 1 or (on and names[0] not in (on, "")):
            raise RetsegError(f"{path} was scored on {' and '.join(some)}, but not on {on or 'what the others were'}")
        chosen[path] = read_scores(some[names[0]])
    names = [path.resolve().name for path in chosen]
    return dict(zip(names if len(set(names)) == len(names) else map(str, chosen), chosen.values(), strict=True))


def _scored(path: Path) -> dict[str, Path]:
    if (path / SCORES_FILE).is_file():
        return {"": path}
    found = {
        entry.name: path / "scores" / entry.name
        for entry in children(path / "scores")
        if (entry / SCORES_FILE).is_file()
    }
    if not found:
        raise RetsegError(f"{path} holds no scores; run retseg evaluate on it first")
    return found


def compare(
    runs: dict[str, Scores], metric: str = "dice", region: str | None = None, classes: Sequence[str] = ()
) -> list[Row]:
    """One row per run. Each is tested against the first, photo by photo, on `metric`."""
    first_name, first = next(iter(runs.items()))
    region = region or first.region
    if metric not in (known := first.per_photo(region, classes)):
        raise unknown("metric", metric, known)
    rows = []
    for name, run in runs.items():
        _require_same_protocol(first_name, first, name, run)
        pooled, training = run.pooled(region, classes), run.protocol.training
        difference, p = paired_test(*(one.per_photo(region, classes)[metric][_order(one)] for one in (first, run)))
        row = {"run": name, "region": region, "photos": len(run.protocol.photos), "metric": metric}
        row |= pooled[metric]._asdict() | ({} if run is first else {"difference": difference, "p": p})
        row |= {"weights": training.get("weights"), "steps": training.get("steps")}
        row |= {"training_s": training.get("seconds"), "photo_s": run.protocol.seconds_per_photo}
        rows.append(row | {other: estimate.value for other, estimate in pooled.items()})
    return rows


def _order(scores: Scores) -> list[int]:
    photos = scores.protocol.photos
    return sorted(range(len(photos)), key=lambda index: (photos[index].fingerprint, photos[index].name))


def _require_same_protocol(first_name: str, first: Scores, name: str, other: Scores) -> None:
    ours, theirs = (sorted(photo.fingerprint for photo in one.protocol.photos) for one in (first, other))
    if ours != theirs:
        raise RetsegError(
            f"{first_name} and {name} were scored on different photos: {len(ours)} of {first.protocol.data} and "
            f"{len(theirs)} of {other.protocol.data}, with {len(set(ours) & set(theirs))} in common"
        )
    same_labels = first.protocol.regions.keys() == other.protocol.regions.keys() and all(
        same_truth(first.counts[region][_order(first)], other.counts[region][_order(other)]) for region in first.counts
    )
    if not same_labels:
        raise RetsegError(f"{first_name} and {name} were scored against different labels or fields of view")


def plot(rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 1.2 + 0.45 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for place, row in enumerate(rows):
        axes.plot([row["low"], row["high"]], [place, place], color="#0050c8")
        axes.plot(row["value"], place, "o", color="#0050c8")
    axes.set_yticks(range(len(rows)), [row["run"] for row in rows], parse_math=False)
    axes.set(
        ylim=(len(rows) - 0.5, -0.5), xlabel=f"{rows[0]['metric']} on {rows[0]['photos']} photos, with its 95% interval"
    )
    axes.grid(axis="x", alpha=0.3)
    with replacing(path) as partial:
        figure.savefig(partial, dpi=120)
