"""Label files of forms that are not read, so that a message can name them."""

import re
from collections import defaultdict
from importlib.resources.abc import Traversable

from retseg.datasets.tools import coco, labelme, qupath
from retseg.datasets.tools.files import other_files, read_json
from retseg.images.labels import describe

_BY_SUFFIX = {
    (".nii", ".nii.gz"): "NIfTI",
    (".nrrd", ".mha", ".mhd"): "an NRRD or MetaImage volume",
    (".qpdata", ".qpproj"): "QuPath's project, from which it can export GeoJSON",
    (".mat",): "MATLAB's",
    (".npy", ".npz"): "NumPy's",
    (".h5", ".ilp"): "HDF5",
    (".psd", ".xcf"): "an editor's layers",
    (".geojson.gz", ".geojson.zip", ".json.gz", ".json.zip"): "packed JSON, which must be unpacked",
}
_XML_BY_START = {
    rb"<ASAP_Annotations": "ASAP's XML",
    rb"<CellCounter_Marker_File": "the XML of ImageJ's Cell Counter",
    rb"<Annotations\b": "Aperio ImageScope's XML",
    rb"<annotations\b": "CVAT's XML, in place of which it can export COCO or segmentation masks",
    rb"<annotation\b": "Pascal VOC's or LabelMe's XML",
}
_JSON_BY_KEY = {
    rb'"(_via_\w+|shape_attributes)"': "the VGG Image Annotator's JSON",
    rb'"(completed_by|from_name)"': "Label Studio's JSON",
    rb'"(classTitle|geometryType)"': "Supervisely's JSON",
}
_YOLO = re.compile(rb"\s*\d+( [01](\.\d+)?(e-\d+)?){4,}\s")


def unread_labels(root: Traversable) -> list[str]:
    """A sentence for each form."""
    by_form = defaultdict(list)
    for path, file in other_files(root):
        if form := _form_of(file):
            by_form[form].append(path)
    return [f"not read, as its form is {form}: {describe(paths)}" for form, paths in by_form.items()]


def _form_of(file: Traversable) -> str:
    name = file.name.lower()
    if not name.endswith((".xml", ".json", ".geojson", ".txt")):
        return next((form for suffixes, form in _BY_SUFFIX.items() if name.endswith(suffixes)), "")
    with file.open("rb") as opened:
        start = opened.read(2**16)
    if name.endswith(".txt"):
        return "YOLO's text" if _YOLO.match(start + b"\n") else ""
    if name.endswith(".xml"):
        return next((form for mark, form in _XML_BY_START.items() if re.search(mark, start)), "XML of an unknown tool")
    if (content := read_json(file)) is None:
        return "damaged JSON"
    if coco.is_coco(content):
        return "" if coco.read_coco(file, content) else "COCO's JSON with boxes alone"
    if labelme.is_labelme(content) or qupath.is_geojson(content):
        return ""
    return next((form for mark, form in _JSON_BY_KEY.items() if re.search(mark, start)), "JSON of an unknown tool")
