"""`retseg export`."""

import re
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from retseg._support.errors import RetsegError
from retseg._support.extras import start_tensorflow
from retseg._support.progress import say
from retseg.models.architectures import architecture


def export(
    model: Annotated[str, Argument(help="A preset or a run's folder.")],
    out: Annotated[Path, Option(help="The file, or for a SavedModel the folder.")],
    kind: Annotated[Literal["tflite", "savedmodel"], Option("--format")] = "tflite",
    size: Annotated[str | None, Option(metavar="HxW", help="The input's size. Default: the card's window.")] = None,
    int8: Annotated[bool, Option("--int8", help="Quantise the TFLite file.")] = False,
    calibrate: Annotated[
        list[Path] | None, Option(help="Photos like those to come, for int8 and for the check; may be repeated.")
    ] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="OPTION=VALUE", help="Change an option, such as msag's scales.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing TFLite file.")] = False,
) -> None:
    """Write a model for a device or a server, run it, and compare it with Keras."""
    from retseg._support.settings import parse_assignments
    from retseg.batch.inputs import list_inputs
    from retseg.inference.loading import load, locate
    from retseg.inference.tflite import read_tflite

    source = locate(model)
    _, card = read_tflite(source)
    window = card.window.but(size=_parse_size(size)) if size else card.window
    if int8 and kind != "tflite":
        raise RetsegError("--int8 is for --format tflite")
    if int8 and not calibrate and not card.scaling.fundus:
        raise RetsegError("--int8 needs --calibrate PHOTOS: a fundus photo cannot stand in for this model's images")
    if kind == "tflite" and (out.is_dir() or out.resolve() == source.resolve()):
        raise RetsegError(f"{out} is a folder or the model itself; --out takes a new file, such as vessels.tflite")
    if kind == "tflite" and out.exists() and not overwrite:
        raise RetsegError(f"{out} already exists; choose another --out, or pass --overwrite")
    photos = [one.path for one in list_inputs(calibrate or [])]
    options = parse_assignments(assignments or [])
    start_tensorflow("retseg export")
    from retseg.export.agreement import whole_frame_dice
    from retseg.export.savedmodel import export_savedmodel
    from retseg.export.tflite import export_tflite
    from retseg.training.building import use_channels_last
    from retseg.training.saved import open_keras

    use_channels_last()
    network, card = open_keras(model, options)
    if window != card.window and architecture(card.architecture).pools:
        say(f"Note: {card.architecture} pools over its input, so another size changes its masks; evaluate the export.")
    if int8 and not photos:
        say("Calibrating on a sample fundus photo. Your camera's own are better: --calibrate PHOTOS.")
    if int8 or card.precision != "float32" or options or window != card.window:
        card = card.but(window=window, scores={})  # They were another model's.
    if kind == "savedmodel":
        print(f"{out}: SavedModel. Against Keras: {export_savedmodel(network, card, out, photos=photos)}.")
        return
    exported = export_tflite(network, card, out, int8=int8, photos=photos)
    print(f"{out}: {out.stat().st_size / 1000:,.0f} kB, input 1×{window.size[0]}×{window.size[1]}×3 bytes.")
    checked_on = "your photos" if photos else "a sample photo"
    print(f"Against Keras, on {checked_on}: {exported.agreement}.")
    if size and card.scaling.fundus and not card.scaling.resize:
        smallest, largest = card.scaling.field_px
        print(
            f"Whole frames resized to this input, against retseg segment, on {checked_on}: Dice "
            f"{whole_frame_dice(load(out), load(model), photos):.3f}. It is best with the frame's proportions, and "
            f"with the field of view at its own size, but {smallest} to {largest} px across."
        )
    print(
        f"One input on this machine: {', '.join(f'{name} {ms:.1f} ms' for name, ms in exported.milliseconds.items())}."
    )


def _parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[x×X](\d+)", text)):
        raise RetsegError(f"--size takes height and width, such as 480x640; found {text!r}")
    return int(match[1]), int(match[2])
