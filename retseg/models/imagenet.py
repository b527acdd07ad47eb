"""ImageNet weights for the encoders, from timm's files on huggingface.co or from a local copy."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
from safetensors.numpy import load_file

from retseg._support.errors import RetsegError


class Source(NamedTuple):
    repository: str
    sha256: str


MOBILENET_V2 = Source(
    "timm/mobilenetv2_100.ra_in1k", "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e"
)
RESNET_50 = Source("timm/resnet50.a1_in1k", "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb")
HRNET_W18 = Source("timm/hrnet_w18.ms_aug_in1k", "f9e3c451448c037d4dd549c96f3013d2926b492f69f27c74bbcc909e053e677c")

# A convolution and its batch norm, then their names in the file.
Pair = tuple[keras.layers.Layer, keras.layers.Layer, str, str]


def mobilenet_names() -> list[tuple[str, str]]:
    """Of MobileNetV2's convolutions and their norms in timm's file, in order."""
    names = [("conv_stem", "bn1")]
    for stage, repeats in enumerate((1, 2, 3, 4, 3, 3, 1)):
        for block in (f"blocks.{stage}.{repeat}" for repeat in range(repeats)):
            convs = ("conv_pw", "conv_dw", "conv_pwl") if stage else ("conv_dw", "conv_pw")
            names += [(f"{block}.{conv}", f"{block}.bn{number}") for number, conv in enumerate(convs, 1)]
    return [*names, ("conv_head", "bn2")]


def load_imagenet(weights: str, source: Source, pairs: list[Pair], *, turn: bool = False) -> None:
    """Fill `pairs` from `weights`, which is "imagenet" or a safetensors file. `turn` rotates the kernels by 180°."""
    path = _download(source) if weights == "imagenet" else Path(weights).expanduser()
    if not path.is_file():
        raise RetsegError(f'weights must be "imagenet", "random" or a safetensors file, and {path} is no file')
    try:
        stored = load_file(path)
        for conv, norm, conv_name, norm_name in pairs:
            axes = (2, 3, 0, 1) if isinstance(conv, keras.layers.DepthwiseConv2D) else (2, 3, 1, 0)
            kernel = stored[f"{conv_name}.weight"].transpose(axes)
            if conv_name == pairs[0][2]:  # A first layer may see several versions of the photo.
                versions = conv.kernel.shape[2] // 3
                kernel = np.tile(kernel, (1, 1, versions, 1)) / versions
            conv.set_weights([np.flip(kernel, (0, 1)) if turn else kernel])
            norm.set_weights([stored[f"{norm_name}.{p}"] for p in ("weight", "bias", "running_mean", "running_var")])
    except Exception as error:  # safetensors has error types of its own.
        raise RetsegError(
            f"{path} does not fit this encoder: it takes {source.repository}'s model.safetensors at the published "
            f'width, or weights="random" ({type(error).__name__}: {error})'
        ) from None


def _download(source: Source) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(source.repository, "model.safetensors")
    try:
        path = Path(cached if isinstance(cached, str) else hf_hub_download(source.repository, "model.safetensors"))
    except Exception as error:
        raise RetsegError(
            f"cannot fetch the ImageNet weights ({type(error).__name__}). Save "
            f"https://huggingface.co/{source.repository}/resolve/main/model.safetensors and give its path as the "
            'weights (--weights FILE), or ask for "random" ones'
        ) from None
    if hashlib.sha256(path.read_bytes()).hexdigest() != source.sha256:
        raise RetsegError(f"{path} is not the expected file of {source.repository}; delete it and try again")
    return path
