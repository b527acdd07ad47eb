"""Ready-made models. Each folder holds `model.tflite`, with its card inside, and Keras weights to fine-tune."""

from pathlib import Path

PRESETS = {
    "vessels": "blood vessels in colour fundus photos",
    "artery-vein": "the same vessels, as arteries and veins",
    "disc": "the optic disc and its cup",
    "lesions": "microaneurysms, haemorrhages, hard and soft exudates",
    "overview": "whether it is one fundus photo; its quality and side; the disc's and the fovea's place",
}
WEIGHTS_FILE = "model.weights.h5"


def preset_folder(name: str) -> Path:
    return Path(__file__).parent / name
