"""A folder or zip file as an annotation tool exported it."""

from dataclasses import replace
from importlib.resources.abc import Traversable

from retseg.datasets.dataset import Dataset
from retseg.datasets.folders import scheme_in
from retseg.datasets.scheme import Scheme
from retseg.datasets.tools.cvat import list_cvat
from retseg.datasets.tools.drawn import list_drawn
from retseg.datasets.tools.nnunet import list_nnunet
from retseg.datasets.tools.photos import photos_below

TOOLS = "CVAT's segmentation masks, nnU-Net's 2D layout, labelme, COCO, QuPath's GeoJSON or ImageJ's ROI sets"


def list_export(root: Traversable, name: str, scheme: Scheme | None, photos: Dataset | None) -> Dataset | None:
    """`photos` are those of the usual layout, if the folder has it. Otherwise they may lie anywhere."""
    if not photos:
        scheme = scheme or scheme_in(root)
        photos = Dataset(name, photos_below(root), scheme)
    found = list_cvat(root, photos) or list_nnunet(root, photos) or list_drawn(root, photos)
    return found and replace(found, credits=(found.scheme.credit,) if found.scheme.credit else ())
