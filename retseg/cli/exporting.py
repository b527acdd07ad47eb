"""`retseg export`."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from retseg._support.errors import RetsegError
from retseg._support.extras import start_tensorflow
from retseg._support.progress import say
from retseg.cli.paths import local
from retseg.models.architectures import Pooling, pooling_of

if TYPE_CHECKING:
    from retseg.export.tflite import Exported
    from retseg.inference.card import Card, Precision


def export(
    model: Annotated[str, Argument(help="A preset or a run's folder.")],
    out: Annotated[Path, Option(callback=local, help="The file, or for a SavedModel the folder.")],
    kind: Annotated[Literal["tflite", "savedmodel"], Option("--format")] = "tflite",
    size: Annotated[str | None, Option(metavar="HxW", help="The camera's frames. Default: a size for any.")] = None,
    calibrate: Annotated[
        list[Path] | None, Option(help="Your camera's photos, for its scale, integers and the check; may be repeated.")
    ] = None,
    float16: Annotated[bool, Option("--float16", help="Store the weights at half size.")] = False,
    int8: Annotated[bool, Option("--int8", help="Compute most of the network in 8-bit integers.")] = False,
    full_integer: Annotated[bool, Option("--full-integer", help="For accelerators that take no float.")] = False,
    bare: Annotated[bool, Option("--bare", help="The network alone, without resizing or steps.")] = False,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="OPTION=VALUE", help="Change an option, such as msag's scales.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing TFLite file.")] = False,
) -> None:
    """Write a model for a camera or a server, run it, and compare it with Keras and with retseg segment."""
    from retseg._support.settings import parse_assignments
    from retseg.batch.inputs import list_inputs
    from retseg.inference.card import INTEGER
    from retseg.inference.loading import TFLITE_FILE, load, path_of, read_card
    from retseg.inference.segmenter import mask_names

    card, source = read_card(model), path_of(model)
    source = source / TFLITE_FILE if source.is_dir() else source
    sized = card.window.but(size=_parse_size(size)) if size else None
    precision = _precision({"float16": float16, "int8": int8, "full-integer": full_integer}, kind, card)
    integer = precision in INTEGER
    if integer and not calibrate and not card.scaling.fundus:
        raise RetsegError(f"--{precision} needs --calibrate PHOTOS: no fundus photo can stand in for this model's")
    if kind == "tflite" and (out.is_dir() or (out.exists() and out.resolve() == source.resolve())):
        raise RetsegError(f"{out} is a folder or the model itself; --out takes a new file, such as vessels.tflite")
    if kind == "tflite" and out.exists() and not overwrite:
        raise RetsegError(f"{out} already exists; choose another --out, or pass --overwrite")
    photos = [one.path for one in list_inputs(calibrate or [])]
    options = parse_assignments(assignments or [])
    os.environ["KERAS_BACKEND"] = "tensorflow"  # whichever the user prefers
    start_tensorflow("retseg export")
    from retseg.export.camera import Camera
    from retseg.export.camera_file import FileForCamera, with_suppliers
    from retseg.export.savedmodel import export_savedmodel
    from retseg.export.serving import takes_any_size
    from retseg.export.tflite import export_bare
    from retseg.export.whole_frame import WholeFrame, left_outside
    from retseg.training.building import use_channels_last
    from retseg.training.saved import open_keras

    use_channels_last()
    network, card = open_keras(model, options)
    bare = bare or not card.scaling.fundus
    window = sized if bare and sized else card.window
    if window != card.window and not takes_any_size(network):
        raise RetsegError("this model takes only {}x{}, so it can have no other --size".format(*card.window.size))
    if precision != card.precision or integer or options or window != card.window:
        card = card.but(window=window, precision=precision, scores={})  # They were another model's.
    if bare and sized and pooling_of(card.architecture) is Pooling.WHOLE:
        say(f"Note: {card.architecture} may pool over its input, so that another size changes its masks; evaluate it.")
    if integer and not photos:
        say("Calibrating on a sample fundus photo. Your camera's own are better: --calibrate PHOTOS.")
    camera = None if bare else Camera.of(card, photos, sized.size if sized else None)
    checked_on = "your photos" if photos else "a sample photo"

    if kind == "savedmodel":
        whole_frame = WholeFrame.of(with_suppliers(network, card), camera) if camera else None
        agreement = export_savedmodel(network, card, out, photos=photos, whole_frame=whole_frame)
        print(f"{out}: SavedModel. Against Keras, on {checked_on}: {agreement}.")
    elif camera:
        if not mask_names(card):  # The hashes guard the scoring of masks, and are a tenth of a small file.
            card = card.but(trained_on=(), validated_on=())
        file = FileForCamera(network, card, camera, photos, load(model) if source.exists() and not options else None)
        file.require_near()
        _report(out, card, camera.size, file.write(out), checked_on)
        print(f"Whole frames resized to this input, against retseg segment, on {checked_on}: {file.fidelity}.")
    else:
        _report(out, card, card.window.size, export_bare(network, card, out, photos), checked_on)
        print("It is the network alone, for images at its working scale.")
    if outside := left_outside(card) if camera else card.steps:
        print(f"retseg adds these steps, which the file lacks: {', '.join(step.kind for step in outside)}.")


def _precision(flags: "dict[Precision, bool]", kind: str, card: "Card") -> "Precision":
    chosen = [name for name, given in flags.items() if given]
    if len(chosen) > 1:
        raise RetsegError(f"choose one of --{' and --'.join(chosen)}")
    if chosen and kind != "tflite":
        raise RetsegError(f"--{chosen[0]} is for --format tflite")
    return chosen[0] if chosen else "float16" if (card.precision, kind) == ("float16", "tflite") else "float32"


def _report(out: Path, card: "Card", size: tuple[int, int], exported: "Exported", checked_on: str) -> None:
    from retseg.export.cost import costs

    print(f"{out}: {out.stat().st_size / 1000:,.0f} kB, {card.precision}, input 1×{size[0]}×{size[1]}×3 bytes.")
    print(f"On this machine, one such input takes {costs([out])[0]}.")
    times = ", ".join(f"{name} {ms:.1f} ms" for name, ms in exported.milliseconds.items())
    if len(exported.milliseconds) > 1:
        print("By precision, a single tile of {}×{} takes: {}.".format(*card.window.size, times))
    print(exported.gpu)
    print(f"Against Keras, on {checked_on}: {exported.agreement}.")


def _parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[x×X](\d+)", text)):
        raise RetsegError(f"--size takes height and width, such as 480x640; found {text!r}")
    return int(match[1]), int(match[2])
