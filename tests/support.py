"""What several test files use."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

from retseg.datasets.generated import generate_fundus

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"


def assignments(*settings):
    return [word for setting in settings for word in ("--set", setting)]


QUICK_RUN = assignments(
    "steps=150",
    "epochs=3",
    "options.widths=[8,8]",
    "optimiser.learning_rate=0.02",
    "patches.size=48",
    "scaling.field_px=[64,512]",
    "window.size=[128,128]",
)

_TINY_RESNET = {"weights": "random", "width": 2, "depths": [1, 1, 2, 1]}
TINY = {
    "light": {"widths": [4, 4]},
    "msfa": {"weights": "random", "alpha": 0.1, "widths": [4, 4, 4, 4], "normalised": True},
    "overview": {"weights": "random", "alpha": 0.1, "width": 10},
    "dual-attention": {},
    "msag": {"trunk": "tiny", "weights": "random"},
    "hrnet-ocr": {"trunk": "tiny", "weights": "random"},
} | dict.fromkeys(("fpn", "plain-fpn", "unet", "pspnet", "deeplabv3"), _TINY_RESNET)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def read_mask(path):
    return np.asarray(Image.open(path).convert("L")) > 127


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def pooled(folder, metric="dice", region="field", name=None):
    """A figure from a folder of scores, or None if it is empty. The last class is the mean."""
    rows = [row for row in read_rows(folder / "summary.csv") if (row["metric"], row["region"]) == (metric, region)]
    value = [row for row in rows if name in (None, row["class"])][-1]["value"]
    return float(value) if value else None


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def python(code, *arguments, cwd=None):
    """Run code in a new process, and return what it printed."""
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_device_example(model, frame, *name):
    """The docs' example, in a process that cannot import retseg or TensorFlow."""
    blocked = "import sys; sys.modules.update(retseg=None, tensorflow=None)\n"
    python(blocked + (ROOT / "docs/litert_example.py").read_text(), model, frame, "example.png", *name)
    return read_mask("example.png")


def write_sections(folder, count=6, size=48):
    """Greyscale sections of three wavy bands, labelled 0, 1 and 2, with a corner of 255 to ignore."""
    rows, columns = np.indices((size, size))
    for seed in range(count):
        rng = np.random.default_rng(seed)
        label = np.digitize(rows + 3 * np.sin(columns / 7 + seed), [size / 3, 2 * size / 3]).astype(np.uint8)
        save(
            folder / "images" / f"{seed}.png",
            (40 + 80 * label + rng.normal(0, 12, label.shape)).clip(0, 255).astype(np.uint8),
        )
        label[:4, :4] = 255
        save(folder / "masks" / f"{seed}.png", label)
    (folder / "classes.toml").write_text("ignore = 255\nfundus = false\n[classes]\ninner = 1\nouter = 2\n")
    return folder


def write_discs(folder, seeds, cup=True):
    """Generated photos whose bright spot is labelled as a disc, and its middle as a cup."""
    for seed in seeds:
        photo = generate_fundus(seed, 192).photo
        y, x = np.unravel_index(ndimage.gaussian_filter(photo[..., 1].astype(float), 6).argmax(), (192, 192))
        distance = np.hypot(*(np.indices((192, 192)) - np.reshape([y, x], (2, 1, 1))))
        save(folder / "images" / f"{seed}.png", photo)
        save(folder / "masks" / f"{seed}.png", (distance < 12).astype(np.uint8) + (distance < 6))
    (folder / "classes.toml").write_text("fundus = true\n[classes]\ndisc = [1, 2]\n" + ("cup = 2\n" if cup else ""))
    return folder


def write_cells(folder, labels, count=6):
    """Bright round cells, twelve to an image and some touching, labelled as "dots", "merged" or "numbered"."""
    pixels = np.dstack(np.indices((96, 96)))
    for seed in range(count):
        rng = np.random.default_rng(seed)
        grid = rng.permutation([(y, x) for y in (12, 36, 60, 84) for x in (12, 42, 72)])[:9] + rng.integers(
            -2, 3, (9, 2)
        )
        centres = np.vstack([grid, grid[:3] + np.array([0, 10])])
        distance, nearest = KDTree(centres).query(pixels)
        brightness = 200 * np.exp(-((distance / 5.5) ** 4)) + rng.normal(25, 6, distance.shape)
        label = {"dots": distance == 0, "merged": distance < 5.7, "numbered": (distance < 5.7) * (nearest + 100)}[
            labels
        ]
        save(folder / "images" / f"{seed}.png", brightness.clip(0, 255).astype(np.uint8))
        save(folder / "masks" / f"{seed}.png", label if label.dtype == bool else label.astype(np.uint16))
    return folder


def write_dicom(path, pixels, kind="RGB", bits=8, **fields):
    """With a patient's name, which must not reach any output."""
    content = pydicom.Dataset()
    content.PatientName, content.SOPClassUID = "Doe^Jane", pydicom.uid.OphthalmicPhotography8BitImageStorage
    content.SOPInstanceUID = "1.2.3"
    content.ensure_file_meta()
    content.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    if pixels is not None:
        content.set_pixel_data(np.ascontiguousarray(pixels), kind, bits)
    if stream := fields.pop("stream", None):
        content.PixelData = pydicom.encaps.encapsulate([stream])
        content["PixelData"].is_undefined_length = True
    if syntax := fields.pop("syntax", None):
        content.file_meta.TransferSyntaxUID = syntax
    content.update(fields)
    path.parent.mkdir(parents=True, exist_ok=True)
    content.save_as(path, enforce_file_format=True)
    return path


def files(folder):
    """Those that are not hidden."""
    paths = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def rows_of(out):
    return {row["image"]: row for row in read_rows(Path(out) / "results.csv")}


def statuses(out):
    return {image: row["status"] for image, row in rows_of(out).items()}
