"""Ready-made models. Each folder holds `model.tflite`, with its card inside, and Keras weights to fine-tune."""

from pathlib import Path

from retseg.anatomy import ARTERIES, LESIONS, VEINS

PRESETS = {
    "retina": "vessels, their kinds and four kinds of lesion, in one pass",
    "vessels": "blood vessels alone, by a smaller and faster network",
    "artery-vein": "those vessels, as retina's arteries and veins",
    "lesions": "retina's microaneurysms, haemorrhages, hard and soft exudates",
    "disc": "the optic disc and its cup",
    "overview": "whether it is one fundus photo; its quality and side; the disc's and the fovea's place",
}
PARTS_OF_RETINA = {"artery-vein": (ARTERIES, VEINS), "lesions": LESIONS}  # names for some of its classes
FOR_MEASURING = ("retina", "disc", "overview")
WEIGHTS_FILE = "model.weights.h5"


def preset_folder(name: str) -> Path:
    return Path(__file__).parent / ("retina" if name in PARTS_OF_RETINA else name)
