"""The size of a pixel, where a file states it: DICOM, OME or ImageJ. Never its dpi, which is about paper."""

import math
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree import ElementTree

from retseg.images.decode import opened
from retseg.images.kinds import is_dicom, is_tiff, start_of
from retseg.images.tiff import open_tiff

_MICRONS = {"pm": 1e-6, "nm": 1e-3, "mm": 1e3} | dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns"), 1)
_OME_MICRONS = _MICRONS | {"cm": 1e4, "m": 1e6}  # In ImageJ, these are the printed size.


class Scale(NamedTuple):
    um: tuple[float, float] | None = None  # a pixel's width and height as it is stored, before the image is turned
    source: str = ""  # the kind of metadata that says so
    stretch: tuple[float, float] = (1, 1)  # by which reading widens and heightens the image, to make its pixels square


def stated_scale(path: Path) -> Scale:
    with opened(path) as file:
        if is_dicom(start := start_of(file)):
            from retseg.images.dicom_header import pixel_um, read_header, stretch

            header = read_header(file)
            return Scale(pixel_um(header), "dicom", stretch(header))
        return _of_tiff(file, path.name) if is_tiff(start) else Scale()


def _of_tiff(file: IO[bytes], name: str) -> Scale:
    with open_tiff(file) as tiff:
        page, ome, imagej = tiff.pages.first, tiff.ome_metadata, tiff.imagej_metadata or {}
        if ome:
            stated = _first_page_in(ElementTree.fromstring(ome), name)
            sides = [
                float(stated.get(key, 0)) * _OME_MICRONS.get(stated.get(f"{key}Unit", "µm"), 0)
                for key in ("PhysicalSizeX", "PhysicalSizeY")
            ]
        else:
            units = imagej.get("unit", ""), imagej.get("yunit", imagej.get("unit", ""))
            pairs = zip(page.resolution, units, strict=True)
            sides = [_MICRONS.get(str(unit).lower(), 0) / (count or math.inf) for count, unit in pairs]
    width, height = sides
    return Scale((width, height), "ome" if ome else "imagej") if all(0 < side < math.inf for side in sides) else Scale()


def _first_page_in(ome: ElementTree.Element, name: str) -> dict[str, str]:
    """Each file of an OME set describes the images of all. `TiffData` says in which file and on which page one lies."""

    def is_here(data: ElementTree.Element) -> bool:
        file = data.find("{*}UUID")
        if file is None:
            return True
        return (file.text or "").strip() == ome.get("UUID") if ome.get("UUID") else file.get("FileName") == name

    images = ome.findall("{*}Image/{*}Pixels")
    if len(images) > 1:
        images = [
            image
            for image in images
            if any(int(data.get("IFD", 0)) == 0 and is_here(data) for data in image.iterfind("{*}TiffData"))
        ]
    return images[0].attrib if len(images) == 1 else {}
