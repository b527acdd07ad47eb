"""The zoo as plain data, so that it can be listed without TensorFlow."""

from enum import Enum, auto
from typing import NamedTuple

from retseg._support.errors import unknown


class Pooling(Enum):
    """What a network averages over, which must be in prediction what it was in training."""

    NOTHING = auto()
    WINDOWS = auto()  # of its option `pool_px`, so it takes any size
    WHOLE = auto()  # its whole input, so it takes tiles of the training patch's size


class Architecture(NamedTuple):
    builder: str  # module and function in retseg.models
    summary: str
    pooling: Pooling = Pooling.WHOLE


POOL_PX = "pool_px"
CUSTOM = "custom"  # in place of a name, for what came from a user's script
ARCHITECTURES = {
    "light": Architecture("light.light", "small residual U-Net for devices", Pooling.NOTHING),
    "msfa": Architecture("msfa.msfa", "MobileNetV2 U-Net with multi-scale aggregation and attention", Pooling.WINDOWS),
    "dual-attention": Architecture(
        "dual_attention.dual_attention", "Shuffle Attention and ECA network", Pooling.WINDOWS
    ),
    "fpn": Architecture("fpn.fpn", "dilated residual FPN with squeeze-and-excitation"),
    "msag": Architecture("msag.msag", "HRNet-OCR with gated multi-scale attention"),
    "overview": Architecture("overview.overview", "truncated MobileNetV2 for points, labels and scores"),
    "hrnet-ocr": Architecture("msag.hrnet_ocr", "baseline: HRNet-OCR"),
    "plain-fpn": Architecture("baselines.plain_fpn", "baseline: FPN on ResNet-50"),
    "unet": Architecture("baselines.unet", "baseline: U-Net on ResNet-50"),
    "pspnet": Architecture("baselines.pspnet", "baseline: PSPNet on ResNet-50"),
    "deeplabv3": Architecture("baselines.deeplabv3", "baseline: DeepLabV3 on ResNet-50"),
}


def architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise unknown("architecture", name, ARCHITECTURES)
    return ARCHITECTURES[name]


def pooling_of(name: str) -> Pooling:
    """A script's own model may pool over anything."""
    return ARCHITECTURES[name].pooling if name in ARCHITECTURES else Pooling.WHOLE
