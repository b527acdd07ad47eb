"""The report's files of a photo: its picture, a script with its outlines and measures, and its traced vessels."""

from collections.abc import Collection, Sequence
from typing import Any

import cv2
import numpy as np
import simplejpeg

from retseg._support.files import replacing, write_text
from retseg.analysis.eye import Eye
from retseg.anatomy import ARTERIES, VEINS, structure
from retseg.batch.folder import PhotoFiles
from retseg.batch.report.loadable import as_script
from retseg.batch.report.outlines import line_path, mask_path, ring_path, spread
from retseg.batch.review.places import place_of
from retseg.measures.tracing import Tracing
from retseg.measures.zone_b import Vessel
from retseg.reasons import to_be_said

_LONGEST_SIDE_PX = 4096  # A tablet may refuse more.
_QUALITY = 92  # with colour at full detail, since a microaneurysm differs from its ground mostly in hue


def write_photo_files(files: PhotoFiles, eye: Eye, fingerprint: str) -> None:
    assert eye.findings and eye.sheet
    found = eye.findings
    photo = found.photo
    further = -(-max(photo.picture.size) // _LONGEST_SIDE_PX)
    pixels = np.asarray(photo.picture.reduce(further)) if further > 1 else photo.pixels
    size = (pixels.shape[1], len(pixels))
    scale = photo.reduction * further
    field = found.field.scaled(1 / scale, size)
    inside = field.clear_surround(np.ones(field.box_size[::-1], np.uint8))
    # Black outside the field and under lettering, and all over if there may be more.
    pixels = cv2.copyTo(pixels[field.window], inside * (not field.private))
    with replacing(files.picture) as partial:
        partial.write_bytes(simplejpeg.encode_jpeg(pixels, _QUALITY, colorsubsampling="444"))
    content = {
        "fingerprint": fingerprint,
        "box": [side * scale for side in (*field.box[:2], *field.box_size)],
        "scale": scale,
        "greens": _greens(pixels),
        "masks": {name: _outline(name, found.cover(name, size)[field.window], inside) for name in found.marks},
        "withheld": eye.withheld,
        "guides": {name: "".join(map(line_path, lines)) for name, lines in eye.sheet.guides.items()},
        "trunks": [_described(vessel, eye.sheet.zone_b) for vessel in eye.sheet.zone_b],
        "reasons": [reason.text for reason in to_be_said(eye.doubts)],
        "values": {name: value for name, value in eye.values.items() if value is not None},
        "empty": eye.sheet.empty_columns(),
    }
    write_text(files.layers, as_script(content))
    _write_tracing(files, eye.sheet.tracing, eye.withheld)


def _write_tracing(files: PhotoFiles, tracing: Tracing | None, withheld: Collection[str]) -> None:
    if not tracing:
        files.tracing.unlink(missing_ok=True)
        return
    if ARTERIES in withheld or VEINS in withheld:
        tracing = tracing.without_widths()
    with replacing(files.tracing) as partial:
        tracing.save(partial)


def _greens(pixels: np.ndarray) -> list[float]:
    """The levels that the red-free view shows as black and as white."""
    some = pixels[::16, ::16, 1]
    low, high = np.percentile(some[some > 0], [0.5, 99.5]) / 255 if some.any() else (0, 1)
    return [round(0.7 * low, 3), round(high + 0.05, 3)]


def _outline(name: str, cover: np.ndarray, inside: np.ndarray) -> str:
    """Only within the field, since a mask from elsewhere may trace a name beside it."""
    return (ring_path if structure(name).least_field_px else mask_path)((cover > 100).view(np.uint8) & inside)


def _described(vessel: Vessel, vessels: Sequence[Vessel]) -> dict[str, Any]:
    parts = ("kind", "found_as", "left_out", "rank", "in_equivalent", "in_avr")
    return {part: getattr(vessel, part) for part in parts} | {
        "place": place_of(vessel, vessels),
        "points": spread(vessel.path, 17).round(1).tolist(),
        "widths": {suffix: float(f"{width:.4g}") for suffix, width in vessel.widths.items()},
    }
