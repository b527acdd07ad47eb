"""`retseg evaluate` and `retseg compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from retseg._support.csv_files import write_table
from retseg._support.errors import RetsegError
from retseg._support.files import printable
from retseg._support.progress import say, show
from retseg.cli.paths import local
from retseg.presets import PRESETS


def evaluate(
    model: Annotated[str, Argument(help="A preset, a run, a TFLite file, frangi, or any tool's folder of masks.")],
    data: Annotated[Path, Option(help="Photos with labels.")],
    split: Annotated[str, Option(help="test, val, train or all.")] = "test",
    out: Annotated[
        Path | None, Option(callback=local, help="Default: under RUN/scores, or else under ./scores.")
    ] = None,
    classes: Annotated[Path | None, Option(help="A file to use in place of the data's classes.toml.")] = None,
    allow_seen: Annotated[bool, Option("--allow-seen", help="Score photos that trained the model.")] = False,
    degraded: Annotated[bool, Option("--degraded", help="Score under handheld conditions: blur, glare...")] = False,
    seed: Annotated[int, Option(help="For --degraded.")] = 0,
    as_device: Annotated[bool, Option("--as-device", help="Resize each whole photo to the file's input.")] = False,
    bare: Annotated[bool, Option("--bare", help="Score the network alone, without the steps that follow it.")] = False,
) -> None:
    """Score a model or masks against labels."""
    from retseg.cli.tables import print_conditions, print_scores
    from retseg.datasets import Scheme
    from retseg.evaluation import evaluate as study
    from retseg.evaluation.compare import seed_folders
    from retseg.evaluation.masks import MaskFolder, segmented_classes
    from retseg.evaluation.robustness import evaluate_degraded
    from retseg.evaluation.selection import seen_note, select
    from retseg.inference.loading import TFLITE_FILE, load

    path = Path(model)
    is_folder = model not in (*PRESETS, "frangi") and path.is_dir()
    if is_folder and (path / "experiment.toml").exists() and (seeds := seed_folders(path)):
        for one in seeds:
            evaluate(
                str(one), data, split, out and out / one.name, classes, allow_seen, degraded, seed, as_device, bare
            )
        return
    is_run = is_folder and any((path / name).exists() for name in (TFLITE_FILE, "experiment.toml"))
    segmenter = None if is_folder and not is_run else load(model)
    if not segmenter and (degraded or as_device or bare):
        raise RetsegError("--degraded, --as-device and --bare need a model, not a folder of masks")
    if model == "frangi" and as_device:
        raise RetsegError("--as-device needs a TFLite file, which frangi is not")
    scheme = Scheme.from_toml(classes) if classes else None
    card, wanted = (segmenter.card, ()) if segmenter else (None, segmented_classes(path))
    dataset, samples = select(data, scheme, split, card, wanted)
    name = printable(path.resolve().name)
    ways = [way for way, asked in (("as-device", as_device), ("bare", bare)) if asked]
    scored_on = "-".join([dataset.name, split, *ways])
    out = out or (path / "scores" / scored_on if is_run else Path("scores") / f"{name}-{scored_on}")
    if segmenter:
        notes = [seen_note(samples, segmenter.card, allow=allow_seen)]
        if bare:
            segmenter = segmenter.bare()
            notes.append("this is the network alone")
        if as_device:
            segmenter = segmenter.as_device()
            notes.append("each whole photo was resized to {}×{}".format(*segmenter.card.window.size))
        note = "; ".join(filter(None, notes))
        about = {"note": note, "training": segmenter.card.training}
        if degraded:
            print_conditions(evaluate_degraded(segmenter, dataset, samples, out, seed, note), len(samples), note)
            say(f"The table and a picture of each condition are in {out}")
            return
        predict = study.model_predictor(segmenter, dataset)
    else:
        about, predict = {}, MaskFolder(path, dataset, samples)
    print_scores(
        study.evaluate(predict, dataset, samples, out, timed=bool(segmenter), model=name, split=split, **about)
    )
    say(f"Each photo's scores and a picture of its errors are in {out}")


def compare(
    runs: Annotated[list[Path], Argument(help="Runs, or folders that evaluate wrote. The first is the baseline.")],
    metric: Annotated[str, Option(help="dice, iou, aupr, miou, ...")] = "dice",
    region: Annotated[str | None, Option(help="field (the default for fundus photos) or image.")] = None,
    only: Annotated[list[str] | None, Option("--class", help="Average over this class only; may be repeated.")] = None,
    on: Annotated[str | None, Option(help="Which of the runs' scores, such as DRIVE-test.")] = None,
    out: Annotated[Path, Option(callback=local, help="The folder for comparison.csv and comparison.png.")] = Path(
        "scores"
    ),
) -> None:
    """Set runs side by side, with intervals and p-values that count the luck of photos and seeds."""
    from retseg._support.extras import require_train_extra
    from retseg.cli.tables import number, print_table, with_interval
    from retseg.evaluation import compare as study
    from retseg.evaluation.scores import REGIONS

    found = study.find_scores(runs, on)
    if len(found) < 2:
        raise RetsegError("compare takes at least two different runs")
    rows = study.compare(found, metric, region, only or ())
    print(
        f"{rows[0]['photos']} photos, {REGIONS[rows[0]['region']]}; differences and p are per photo, against the first"
    )
    formats = {"difference": "+.4f", "p": ".2g", "weights": ",", "steps": ",", "training_s": ",", "photo_s": ".2f"}
    if repeated := any(row["seeds"] > 1 for row in rows):
        formats = {"seeds": "d", "seed_sd": ".4f"} | formats
    print_table(
        ["run", f"{metric} (95% interval)", *formats],
        [
            [row["run"], with_interval(row["value"], row["low"], row["high"])]
            + [number(row.get(name), form) for name, form in formats.items()]
            for row in rows
        ],
    )
    if not repeated and any(row["steps"] for row in rows):
        print("With one seed each, p speaks of these weights and not of their designs; train with --seeds 3 for that.")
    for name, (scores, *_) in found.items():
        if scores.protocol.note:
            show(f"Note on {name}: {scores.protocol.note}.")
    write_table(out / "comparison.csv", rows, list(rows[-1]))
    try:
        require_train_extra("the plot")
    except RetsegError as error:
        say(f"Wrote {out / 'comparison.csv'}; {error}")
    else:
        study.plot(rows, out / "comparison.png")
        say(f"Wrote {out / 'comparison.csv'} and {out / 'comparison.png'}")
