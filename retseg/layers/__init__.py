"""The networks' building blocks: ordinary Keras layers, each usable alone."""

# ruff: noqa: F401
from retseg.layers.attention import ECA, ChannelAttention, ShuffleAttention, SpatialGate, SqueezeExcitation
from retseg.layers.contrast import LocalContrast
from retseg.layers.convolution import ConvNorm, InvertedResidual, MultiScaleAggregation
from retseg.layers.effects import RandomBlur, RandomColour, RandomGrey, RandomNoise
from retseg.layers.hrnet import OCR, HRNetFusion, HRNetStage
from retseg.layers.normalisation import GroupNormalization
from retseg.layers.residual import DilatedResidualBlock, ECAResidualBlock, ResidualBlock
from retseg.layers.resize import CropLike, GridPool, PadToMultiple, PixelShuffle, ResizeLike, Upsample
