import keras
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from skimage import data as pictures
from skimage.transform import resize
from support import TINY

import retseg
from retseg import layers
from retseg.layers.base import layers_within
from retseg.models import imagenet
from retseg.models.common import standardise
from retseg.models.msag import TRUNKS, hrnet
from retseg.models.msfa import timm_pairs
from retseg.models.resnet import DEPTHS, resnet_encoder


def trainable(model):
    return sum(np.prod(weight.shape) for weight in model.trainable_weights)


def kinds(model):
    return [type(layer) for layer in layers_within(model)]


def test_msfa_and_dual_attention_have_the_papers_sizes():
    msfa = retseg.build("msfa", weights=None)
    assert msfa.count_params() == pytest.approx(5.9e6, rel=0.01)
    assert [tap.shape[3] for tap in msfa.get_layer("encoder").outputs] == [96, 144, 192, 576, 320]
    assert trainable(retseg.build("dual-attention")) == pytest.approx(78e3, rel=0.01)


@pytest.mark.full
def test_fpn_has_the_papers_size():
    assert retseg.build("fpn", 7, weights=None).count_params() == pytest.approx(33e6, rel=0.02)


@pytest.mark.full
@pytest.mark.parametrize(
    ("trunk", "size"), {"w18-small-v1": 1.48, "w18-small-v2": 3.86, "w18": 9.56, "w48": 65.3}.items()
)
def test_hrnet_has_the_published_sizes(trunk, size):
    photo = keras.Input((64, 64, 3))
    assert trainable(keras.Model(photo, hrnet(photo, TRUNKS[trunk])[1])) == pytest.approx(size * 1e6, rel=0.005)


@pytest.mark.parametrize(
    ("name", "options", "gone"),
    [
        ("msfa", {"attention": False}, layers.ChannelAttention),
        ("msfa", {"attention": False, "aggregation": False}, layers.MultiScaleAggregation),
        ("dual-attention", {"shuffle_attention": False}, layers.ShuffleAttention),
        ("dual-attention", {"eca": False}, layers.ECA),
        ("fpn", {"attention": False}, layers.SqueezeExcitation),
        ("msag", {"gate": False}, layers.SpatialGate),
    ],
)
def test_an_ablation_leaves_its_block_out(name, options, gone):
    assert gone in kinds(retseg.build(name, **TINY[name]))
    assert gone not in kinds(retseg.build(name, **TINY[name], **options))


@pytest.mark.parametrize(("dilation", "rates"), [(True, [1, 1, 2, 3, 1, 1, 1]), (False, [1] * 7)])
def test_fpns_dilations(dilation, rates):
    encoder = retseg.build("fpn", weights=None, width=2, depths=(1, 4, 1, 1), dilation=dilation).get_layer("encoder")
    assert [layer.dilation for layer in encoder.layers if isinstance(layer, layers.DilatedResidualBlock)] == rates


def test_a_narrower_head_leaves_the_trunk_as_it_is():
    own, narrow = (retseg.build("hrnet-ocr", trunk="tiny", head=head).get_layer("one_scale") for head in (None, 4))
    assert [model.get_layer("head").kernel.shape[2] for model in (own, narrow)] == [8, 4]
    assert own.layers[1].count_params() == narrow.layers[1].count_params() > 0


def test_msag_fuses_any_chain_of_scales_by_equation_3(tmp_path):
    def up(x, side):
        return np.asarray(keras.ops.image.resize(x, (side, side)))

    model = retseg.build("msag", trunk="tiny")
    model.save(tmp_path / "m.keras")
    chain = retseg.build("msag", trunk="tiny", scales=(0.5, 1, 2))
    chain.load_weights(tmp_path / "m.keras")
    photo = np.random.default_rng(0).random((1, 64, 64, 3), "float32")
    outputs = [model.get_layer("one_scale")(up(standardise(photo), side)) for side in (128, 64, 32)]
    fused = outputs[0][0]
    for logits, attention in outputs[1:]:
        fused = up(logits * attention, 32) + (1 - up(attention, 32)) * fused
    np.testing.assert_allclose(chain(photo), up(fused, 64), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"name": "msf"}, "choose from light, msfa"),
        ({"name": "light", "width": 3}, "choose from widths"),
        ({"name": "light", "widths": "wide"}, "option widths"),
        ({"name": "light", "classes": 0}, "0 classes"),
        ({"name": "msag", "scales": [3]}, "scales must be"),
        ({"name": "msfa", "weights": "nowhere.safetensors"}, "is no file"),
    ],
)
def test_a_wrong_argument_is_explained(arguments, cause):
    with pytest.raises(retseg.RetsegError, match=cause):
        retseg.build(**arguments)


def test_imagenet_weights_never_fall_back_to_random_ones(monkeypatch):
    def unreachable(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(retseg.RetsegError, match="cannot fetch the ImageNet weights"):
        retseg.build("msfa")


def test_weights_from_a_local_file_are_loaded_and_frozen(tmp_path):
    stored, rng = {}, np.random.default_rng(0)
    trunk = keras.applications.MobileNetV2((None, None, 3), 0.1, include_top=False, weights=None)
    for conv, norm, conv_name, norm_name in timm_pairs(trunk):
        height, width, inputs, outputs = conv.kernel.shape
        shape = (inputs, 1) if isinstance(conv, keras.layers.DepthwiseConv2D) else (outputs, inputs)
        stored[f"{conv_name}.weight"] = rng.random((*shape, height, width), "float32")
        stored |= {
            f"{norm_name}.{part}": norm.gamma.numpy() for part in ("weight", "bias", "running_mean", "running_var")
        }
    save_file(stored, tmp_path / "w.safetensors")
    encoder = retseg.build("msfa", **TINY["msfa"] | {"weights": tmp_path / "w.safetensors"}).get_layer("encoder")
    assert encoder.get_layer("Conv1").kernel[0, 0, 1, 2] == stored["conv_stem.weight"][2, 1, 2, 2]
    assert not encoder.trainable_weights
    with pytest.raises(retseg.RetsegError, match="does not fit"):
        retseg.build("msfa", alpha=0.5, weights=tmp_path / "w.safetensors")


@pytest.mark.full
def test_the_real_encoders_know_a_cat_and_a_coffee():
    photos = standardise(np.stack([resize(picture, (224, 224)) for picture in (pictures.cat(), pictures.coffee())]))
    mobilenet = keras.applications.MobileNetV2((None, None, 3), include_top=False, weights=None)
    for _, norm, *_ in timm_pairs(mobilenet):
        norm.epsilon = 1e-5
    imagenet.load_imagenet("imagenet", imagenet.MOBILENET_V2, timm_pairs(mobilenet), turn=True)
    cases = [
        (mobilenet(photos[:, ::-1, ::-1]), imagenet.MOBILENET_V2, "classifier"),
        (resnet_encoder("imagenet", 64, DEPTHS)(photos)[-1], imagenet.RESNET_50, "fc"),
    ]
    for features, source, head in cases:
        stored = load_file(imagenet._download(source))
        cat, coffee = (np.mean(features, axis=(1, 2)) @ stored[f"{head}.weight"].T + stored[f"{head}.bias"]).argmax(
            axis=1
        )
        assert cat in range(281, 286)
        assert coffee in (967, 968)


@pytest.mark.full
def test_the_real_hrnet_knows_a_cat_and_a_coffee():
    def conv_norm(x, conv, norm, stride=1):
        kernel = stored[f"{conv}.weight"].transpose(2, 3, 1, 0)
        x = np.pad(x, [(0, 0), *[(len(kernel) // 2,) * 2] * 2, (0, 0)])
        x = np.asarray(keras.ops.conv(x, kernel, stride)) + stored.get(f"{conv}.bias", 0)
        scale, offset, mean, variance = (
            stored[f"{norm}.{p}"] for p in ("weight", "bias", "running_mean", "running_var")
        )
        return (x - mean) / np.sqrt(variance + 1e-5) * scale + offset

    def widened(x, name):
        shortcut = conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1")
        for n in (1, 2):
            x = conv_norm(x, f"{name}.conv{n}", f"{name}.bn{n}").clip(0)
        return (conv_norm(x, f"{name}.conv3", f"{name}.bn3") + shortcut).clip(0)

    # The file's own classifier, behind retseg's trunk.
    stored, photo = load_file(imagenet._download(imagenet.HRNET_W18)), keras.Input((224, 224, 3))
    photos = standardise(np.stack([resize(picture, (224, 224)) for picture in (pictures.cat(), pictures.coffee())]))
    branches = keras.Model(photo, hrnet(photo, TRUNKS["w18"], "imagenet")[1])(photos)
    x, *coarser = (widened(branch, f"incre_modules.{n}.0") for n, branch in enumerate(branches))
    for n, branch in enumerate(coarser):
        x = branch + conv_norm(x, f"downsamp_modules.{n}.0", f"downsamp_modules.{n}.1", 2).clip(0)
    pooled = conv_norm(x, "final_layer.0", "final_layer.1").clip(0).mean(axis=(1, 2))
    cat, coffee = (pooled @ stored["classifier.weight"].T + stored["classifier.bias"]).argmax(axis=1)
    assert cat in range(281, 286)
    assert coffee in (967, 968)
