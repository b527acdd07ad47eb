"""`retseg segment`, `retseg measure` and `retseg forget`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from retseg._support.progress import say
from retseg.cli.paths import local
from retseg.presets import FOR_MEASURING

Photos = Annotated[list[Path], Argument(help="Files, or folders to search recursively.", readable=False)]
Out = Annotated[
    Path, Option(callback=local, help="The folder for the results. The same command resumes an unfinished job.")
]
Probabilities = Annotated[bool, Option("--probabilities", help="Save these too, as 16-bit PNG.")]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Replace other results in OUT, set edited masks aside, and clear away removed photos."),
]
WorkerCount = Annotated[int | None, Option("--workers", min=1, help="Photos at a time. Default: one per core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


def segment(
    photos: Photos,
    out: Out,
    model: Annotated[
        list[str] | None, Option(help="A preset, a run, a TFLite file or frangi; may be repeated. Default: vessels.")
    ] = None,
    probabilities: Probabilities = False,
    overwrite: Overwrite = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Write masks and an overlay for each photo."""
    _run("segment", photos, out, model or ["vessels"], workers, scheduler, probabilities, overwrite)


def measure(
    photos: Photos,
    out: Out,
    model: Annotated[
        list[str] | None,
        Option(help="A preset, a run or a TFLite file; may be repeated. Default: retina,disc,overview."),
    ] = None,
    masks: Annotated[Path | None, Option(help="Measure these in place of the models': one folder per class.")] = None,
    pixel_size_um: Annotated[
        str | None,
        Option(
            metavar="UM|WxH",
            help="Micrometres per pixel, or a pixel's width and height: 11.5x3.9. Remembered; none takes it back.",
        ),
    ] = None,
    pixel_sizes: Annotated[Path | None, Option(help="A CSV or Excel file with image and pixel_size_um.")] = None,
    manifest: Annotated[
        Path | None,
        Option(help="A CSV or Excel file with the column image, to join the results. Remembered; none takes it back."),
    ] = None,
    probabilities: Probabilities = False,
    overwrite: Overwrite = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Write masks, a table of measures and a report. The decisions in OUT/review.csv are applied."""
    given = {"masks": masks, "pixel_size_um": pixel_size_um, "pixel_sizes": pixel_sizes, "manifest": manifest}
    _run("measure", photos, out, model or list(FOR_MEASURING), workers, scheduler, probabilities, overwrite, **given)


def forget(
    study: Annotated[Path, Argument(metavar="DIR", help="The folder of results.")],
    photos: Annotated[
        list[str], Argument(metavar="PHOTO...", help="Photos or folders, by their names in results.csv or their paths.")
    ],
) -> None:
    """Remove photos from a study, with all that was made of them and your edits of them. The photos' own files stay."""
    from retseg.batch.forgetting import forget_photos

    forgotten = forget_photos(study, photos)
    say(f"Forgotten: {', '.join(forgotten.images)}")
    say("Left for you:")
    for line in (*forgotten.stuck, *forgotten.left):
        say(f"  {line}")
    if forgotten.stuck:
        raise Exit(1)


def _run(
    command: Literal["segment", "measure"],
    photos: list[Path],
    out: Path,
    models: list[str],
    count: int | None,
    scheduler: str | None,
    probabilities: bool,
    overwrite: bool,
    **given: Any,
) -> None:
    from retseg._support.files import printable
    from retseg.analysis.models import hash_of, portable_names
    from retseg.batch.executors import Workers
    from retseg.batch.inputs import list_inputs
    from retseg.batch.job import Halt, Job
    from retseg.batch.record import read_record
    from retseg.batch.run import run
    from retseg.batch.told import Telling

    masks = given.pop("masks", None)
    names = portable_names(models)
    inputs = list_inputs(photos, besides=masks)
    before = read_record(out)
    workers = Workers.choose(len(inputs), count, scheduler, cut_short=bool(before and not before.finished))
    job = Job(names, hash_of(names), out.resolve(), command, probabilities, overwrite, workers.threads)
    if masks and masks.resolve() != job.out:  # Masks that were edited in OUT are measured anyway.
        from retseg.batch.own_masks import assign_own_masks

        assign_own_masks(inputs, masks, job.models.names)
    settings: dict[str, object] = {"masks": printable(masks.name)} if masks else {}
    try:
        tally = run(job, inputs, workers, settings | {"probabilities": job.probabilities}, Telling(**given))
    except (KeyboardInterrupt, Halt, OSError):
        say("Stopped. The same command goes on with the photos that are left.")
        raise
    shown = f"Open {out / 'report.html'}" if command == "measure" else f"The overlays are in {out / 'overlays'}"
    kept = f" ({tally['kept']} were done before)" if tally["kept"] else ""
    reviewed = "".join(f", {tally[status]} {status}" for status in ("accepted", "rejected") if tally[status])
    say(f"{tally['ok']} ok, {tally['flagged']} flagged, {tally['failed']} failed{reviewed}{kept}.")
    say(f"The table is {out / 'results.csv'}. {shown}")
    if tally["failed"]:
        raise Exit(1)
