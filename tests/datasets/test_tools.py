"""Labels as annotation tools save them. Each export is written here, in the form that its tool documents."""

import base64
import io
import json
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiwrite
from skimage.measure import points_in_poly
from support import dice, pooled, save

from retseg import RetsegError, read_dataset
from retseg.datasets.drawing import Area, Drawing
from retseg.datasets.reading import list_dataset
from retseg.scoring.photo import read_truth

WIDTH, HEIGHT = 64, 48
ROWS, COLUMNS = np.indices((HEIGHT, WIDTH)) + 0.5


def box(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def filled(ring):
    return points_in_poly(np.c_[COLUMNS.ravel(), ROWS.ravel()], ring).reshape(HEIGHT, WIDTH)


BAND, HOLE, SLOPE = box(0, 4, 64, 16), box(20, 8, 30, 12), [[0, 20], [64, 27], [64, 44], [0, 33]]
RIGHT = {"INL": filled(BAND) & ~filled(HOLE), "ONL": filled(SLOPE)}
INDICES = (RIGHT["INL"] + 2 * RIGHT["ONL"]).astype(np.uint8)


def photo(path, seed=0):
    return save(path, np.random.default_rng(seed).integers(60, 200, (HEIGHT, WIDTH), np.uint8))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def labelme(*shapes, **more):
    keys = ("label", "shape_type", "points", "mask")
    shapes = [dict(zip(keys, one, strict=False)) for one in shapes]
    return {"shapes": shapes, "imagePath": "..\\a.png", "imageWidth": WIDTH, "imageHeight": HEIGHT} | more


def feature(name, kind, coordinates, /, **properties):
    properties |= {"classification": {"name": name, "color": [200, 0, 0]}} if name else {}
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}


def coco_file(names, outlines):
    return {
        "images": [{"id": n, "file_name": name, "width": WIDTH, "height": HEIGHT} for n, name in enumerate(names)],
        "categories": [{"id": 0, "name": "unused"}, {"id": 3, "name": "INL"}, {"id": 7, "name": "ONL"}],
        "annotations": [
            {"id": 1, "image_id": number, "category_id": category, "segmentation": outline}
            for number in range(len(names))
            for category, outline in outlines
        ],
    }


def roi(points, name, kind=ROI_TYPE.POLYGON):
    made = ImagejRoi.frompoints(np.array(points), name=name)
    made.roitype = kind
    return made


def write_rois(path, *rois):
    path.parent.mkdir(parents=True, exist_ok=True)
    roiwrite(path, rois if path.suffix == ".zip" else rois[0], mode="w")


def export_cvat(root, names, colours=((0, 0, 0), (250, 50, 83), (61, 61, 245))):
    lines = [f"{name}:{r},{g},{b}::" for name, (r, g, b) in zip(("background", "INL", "ONL"), colours, strict=True)]
    write(root / "labelmap.txt", "\n".join(["# label:color_rgb:parts:actions", *lines, ""]))
    write(root / "ImageSets/Segmentation/default.txt", "\n".join(names))
    for seed, name in enumerate(names):
        photo(root / f"JPEGImages/{name}.jpg", seed)
        for folder in ("SegmentationClass", "SegmentationObject"):
            save(root / f"{folder}/{name}.png", np.array(colours, np.uint8)[INDICES])


def export_cvat_on_green(root, names):
    export_cvat(root, names, ((0, 128, 0), (0, 0, 0), (10, 10, 128)))


def export_nnunet(root, names, **more):
    about = {"channel_names": {"0": "OCT"}, "labels": {"background": 0, "INL": 1, "ONL": 2}, "file_ending": ".png"}
    write(root / "dataset.json", about | more)
    photo(root / "imagesTs/unlabelled_0000.png", 99)
    for seed, name in enumerate(names):
        photo(root / f"imagesTr/{name}_0000.png", seed)
        save(root / f"labelsTr/{name}.png", INDICES)


def export_labelme(root, names):
    shapes = ("INL", "rectangle", [[64, 16], [0, 4]]), ("_background_", "polygon", HOLE), ("ONL", None, SLOPE)
    for seed, name in enumerate(names):
        photo(root / f"{name}.png", seed)
        write(root / f"{name}.json", labelme(*shapes))


def export_coco(root, names, packed=True):
    runs = coco.encode(np.asfortranarray(RIGHT["INL"]))
    changes = np.flatnonzero(np.diff(RIGHT["INL"].T.ravel())) + 1
    runs["counts"] = runs["counts"].decode() if packed else np.diff([0, *changes, WIDTH * HEIGHT]).tolist()
    files = [photo(root / f"images/default/{name}.png", seed).name for seed, name in enumerate(names)]
    write(root / "annotations/instances_default.json", coco_file(files, [(3, runs), (7, [np.ravel(SLOPE).tolist()])]))


def export_coco_unpacked(root, names):
    export_coco(root, names, packed=False)


def export_qupath(root, names):
    features = [
        feature("Region*", "Polygon", [box(0, 0, 64, 48)]),
        feature("INL", "Polygon", [BAND, HOLE]),
        feature("", "MultiPolygon", [[[*SLOPE, SLOPE[0]]]], name="ONL", objectType="annotation"),
    ]
    for seed, name in enumerate(names):
        photo(root / f"images/{name}.ome.tif", seed)
        content = features if seed else {"type": "FeatureCollection", "features": features}
        write(root / f"annotations/{name}.geojson", content)


def export_imagej(root, names):
    path = [n for ring in (BAND, HOLE) for n in (0, *ring[0], *(m for corner in ring[1:] for m in (1, *corner)), 4)]
    ring = ImagejRoi(name="INL", roitype=ROI_TYPE.RECT, shape_roi_size=len(path), top=4, bottom=16, right=64)
    ring.multi_coordinates = np.array(path, np.float32)
    for seed, name in enumerate(names):
        photo(root / f"{name}.tif", seed)
        file = root / [f"{name}_RoiSet.zip", f"rois/{name}.tif.zip", f"{name}/RoiSet.zip"][seed]
        write_rois(file, ring, roi(SLOPE[:3], "ONL"), roi([*SLOPE[2:], SLOPE[0]], "ONL-1"))


EXPORTS = [
    *(export_cvat, export_cvat_on_green, export_nnunet, export_labelme),
    *(export_coco, export_coco_unpacked, export_qupath, export_imagej),
]


def planes(data, index=0):
    truth = read_truth(data.samples[index], data.scheme)
    return {name: plane for name, plane in zip(truth.classes, truth.planes, strict=True) if name != "background"}


def read_one(root, suffix, content, declared=""):
    for seed, name in enumerate("ab"):
        photo(root / f"{name}.png", seed)
        if suffix in (".zip", ".roi"):
            write_rois(root / f"{name}{suffix}", *content)
        else:
            write(root / f"{name}{suffix}", content)
    write(root / "classes.toml", declared)
    return read_dataset(root)


@pytest.mark.parametrize("export", EXPORTS)
def test_every_tools_export_gives_the_same_classes(tmp_path, export):
    export(tmp_path / "outer/set", ["a", "b.1", "c d"])
    for path in (
        tmp_path / "outer/set",
        tmp_path / "outer",
        shutil.make_archive(tmp_path / "z", "zip", tmp_path / "outer"),
    ):
        data = read_dataset(path)
        assert (len(data.train), len(data.val), data.findings.warnings) == (2, 1, [])
        np.testing.assert_equal([planes(data, index) for index in range(3)], [RIGHT] * 3)


def test_another_tools_masks_are_scored_against_shapes(cli, tmp_path):
    export_qupath(tmp_path / "set", "ab")
    for name, mask in RIGHT.items():
        for file in ("a.ome.png", "b.ome.png"):
            save(tmp_path / "found" / name / file, mask)
    assert cli("evaluate", "found", "--data", "set", "--out", "out").status == 0
    assert pooled(tmp_path / "out", region="image") == 1


def test_an_area_holds_the_pixels_whose_centres_it_holds():
    rng = np.random.default_rng(0)
    for ring in rng.uniform(-10, [74, 58], (30, 9, 2)):
        (plane,), _ = Drawing(None, [Area("a", [[ring]])]).draw(["a"], (WIDTH, HEIGHT))
        assert np.array_equal(plane, filled(ring))


def test_the_splits_that_a_tool_states_are_kept(tmp_path):
    export_cvat(tmp_path / "cvat", ["a", "b c", "d"])
    for subset, name in {"Train": "a", "Validation": '"b c"', "Test": "d"}.items():
        write(tmp_path / f"cvat/ImageSets/Segmentation/{subset}.txt", name)
    for seed, split in enumerate(("train", "val", "test")):
        photo(tmp_path / f"coco/{split}2017/1.png", seed)
        write(
            tmp_path / f"coco/annotations/instances_{split}2017.json",
            coco_file(["1.png"], [(3, [np.ravel(BAND).tolist()])]),
        )
    for tool, order in {"cvat": ["train", "val", "test"], "coco": ["test", "train", "val"]}.items():
        assert [one.split for one in read_dataset(tmp_path / tool).samples] == order
    export_nnunet(tmp_path / "nnunet", "ab")
    save(tmp_path / "nnunet/labelsTs/unlabelled.png", INDICES)
    assert [one.name for one in read_dataset(tmp_path / "nnunet").test] == ["unlabelled_0000.png"]


def test_nnunets_regions_overlap_and_its_ignore_label_is_ignored(tmp_path):
    export_nnunet(tmp_path, "ab", labels={"background": 0, "retina": [1, 2], "ONL": 2, "ignore": 3})
    save(tmp_path / "labelsTr/a.png", INDICES + 3 * filled(HOLE).astype(np.uint8))
    data = read_dataset(tmp_path)
    np.testing.assert_equal(planes(data), {"retina": INDICES > 0, "ONL": INDICES == 2})
    assert np.array_equal(read_truth(data.samples[0], data.scheme).ignored, filled(HOLE))


def test_labelmes_other_shapes(tmp_path):
    Image.fromarray(np.eye(3, dtype=np.uint8)).save(png := io.BytesIO(), "PNG")
    shapes = [
        ("round", "circle", [[20, 20], [26, 28]]),
        ("painted", "mask", [[50, 30], [52, 32]], base64.b64encode(png.getvalue()).decode()),
        ("__ignore__", "polygon", box(0, 40, 5, 48)),
    ]
    data = read_one(tmp_path, ".json", labelme(*shapes))
    assert np.array_equal(planes(data)["round"], np.hypot(COLUMNS - 20, ROWS - 20) < 10)
    assert np.argwhere(planes(data)["painted"]).tolist() == [[30, 50], [31, 51], [32, 52]]
    assert read_truth(data.samples[0], data.scheme).ignored.sum() == 40


@pytest.mark.parametrize(("declared", "first"), [("", 8), ("fundus = true", 12), ('task = "exclusive"', 8)])
def test_in_labelme_a_later_layer_covers_an_earlier_one_in_a_section(tmp_path, declared, first):
    shapes = ("INL", "polygon", BAND), ("ONL", "polygon", box(0, 12, 64, 30))
    found = planes(read_one(tmp_path, ".json", labelme(*shapes), declared))
    assert [found[name][:, 30].sum() for name in ("INL", "ONL")] == [first, 18]


PLACES = [[x, y] for x in range(6, 60, 10) for y in (8, 30)]


@pytest.mark.parametrize(
    ("suffix", "content", "kinds"),
    [
        (".json", labelme(*(("RGC", "point", [place]) for place in PLACES)), {"RGC": "dots"}),
        (".geojson", [feature("RGC", "MultiPoint", PLACES), feature("INL", "Polygon", [BAND])], {"RGC": "dots"}),
        (".roi", [roi(PLACES, "0019-0031", ROI_TYPE.POINT)], {"cells": "dots"}),
        (".zip", [roi(box(x - 5, y, x + 5, y + 9), f"00{y:02}-00{x:02}") for x, y in PLACES], {"cells": "outlines"}),
        (
            ".geojson",
            [feature("", "Polygon", [box(x - 5, y, x + 5, y + 9)], objectType="cell") for x, y in PLACES],
            {"cells": "outlines"},
        ),
    ],
)
def test_points_and_touching_outlines_are_each_one_cell(tmp_path, suffix, content, kinds):
    data = read_one(tmp_path, suffix, content)
    assert {name: kind.labels for name, kind in data.scheme.cell_kinds.items()} == kinds
    assert sum(read_truth(data.samples[0], data.scheme).cells) == len(PLACES)


def test_imagejs_ovals_splines_groups_and_counters(tmp_path):
    oval = ImagejRoi(name="0010-0020", roitype=ROI_TYPE.OVAL, left=10, top=4, right=30, bottom=16, group=2)
    angles = np.arange(6) * np.pi / 3
    spline = roi(np.c_[44 + 14 * np.cos(angles), 28 + 14 * np.sin(angles)].astype(np.float32), "curved")
    spline.options |= ROI_OPTIONS.SPLINE_FIT
    points = roi([[3, 40], [9, 40], [20, 44], [26, 44]], "dot", ROI_TYPE.POINT)
    points.counters, points.counter_positions = np.array([0, 0, 1, 1], np.uint8), np.zeros(4, np.uint32)
    found = planes(read_one(tmp_path, ".zip", [oval, spline, points], "cells = false"))
    assert np.array_equal(found["group_2"], np.hypot((COLUMNS - 20) / 10, (ROWS - 10) / 6) < 1)
    assert dice(found["curved"], np.hypot(COLUMNS - 44, ROWS - 28) < 14) > 0.99
    assert np.argwhere(found["dot_counter_1"]).tolist() == [[44, 20], [44, 26]]


def test_class_names_become_usable_and_classes_toml_chooses_among_them(tmp_path):
    features = [feature(name, "Polygon", [BAND]) for name in ("GCL/IPL", "Hard exudates", "CD4+", "CD4-", "gcl/ipl")]
    features.append(feature("", "Polygon", [BAND], classification={"names": ["Tumor", "Positive"]}))
    features.append(
        feature("", "Polygon", [BAND], classification={"name": "Positive", "parentClass": {"name": "Glia"}})
    )
    names = ("GCL_IPL", "hard_exudates", "CD4+", "CD4_minus", "Tumor_Positive", "Glia_Positive")
    assert read_one(tmp_path, ".geojson", features).scheme.names == names
    with pytest.raises(RetsegError, match=r"the class CD4\+, which classes\.toml does not declare"):
        read_one(tmp_path, ".geojson", features, 'classes = ["gcl_ipl"]')
    assert list(planes(read_one(tmp_path, ".geojson", features, 'classes = ["gcl_ipl"]\nignore_others = true'))) == [
        "gcl_ipl"
    ]


@pytest.mark.parametrize("as_stored", [True, False])
def test_shapes_follow_a_photo_that_its_tag_turns(tmp_path, as_stored):
    (tag := Image.Exif())[0x0112] = 3
    read_one(tmp_path, ".geojson", [feature("ONL", "Polygon", [SLOPE])])
    stored = RIGHT["ONL"] if as_stored else RIGHT["ONL"][::-1, ::-1]
    save(tmp_path / "a.png", (60 + 120 * stored).astype(np.uint8), exif=tag)
    assert np.array_equal(planes(read_dataset(tmp_path))["ONL"], stored[::-1, ::-1])


def test_a_checksum_changes_with_a_photos_own_shapes_alone(tmp_path):
    export_coco(tmp_path, "ab")
    before = [one.label_checksum for one in read_dataset(tmp_path).samples]
    content = json.loads((file := tmp_path / "annotations/instances_default.json").read_text())
    content["annotations"][-1]["segmentation"][0][0] += 1
    write(file, content)
    assert [one.label_checksum in before for one in read_dataset(tmp_path).samples] == [True, False]


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        (".json", labelme(("INL", "linestrip", SLOPE)), "a.json: has a linestrip of INL"),
        (".json", labelme(("INL", "polygon", SLOPE), imageWidth=128), "photo of 128x48, but its photo is 64x48"),
        (".json", labelme(("INL", "polygon", [["x", 1]])), "a.json cannot be read as labelme's JSON"),
        (".json", labelme(("INL", "polygon")), "it lacks 'points'"),
        (".geojson", [feature("INL", "Polygon", [box(700, 10, 720, 20)])], "x 700, y 10, outside its photo"),
        (".geojson", [feature(name, "Polygon", [BAND]) for name in ("INL", "")], "a shape without a class"),
        (".geojson", [feature(name, "Polygon", [BAND]) for name in ("a/b", "a:b")], "would share one name"),
        (".json", coco_file(["a.png"], [(3, [np.ravel(BAND).tolist()])]), "has labels in both"),
        (".zip", [roi(SLOPE, "edge", ROI_TYPE.POLYLINE)], "has a line of edge"),
        (".json", coco_file(["a.png"], [(3, [])]), "COCO's JSON with boxes alone: a.json, b.json"),
        (".json", '{"shapes": [', "damaged JSON: a.json"),
        (".json", [{"annotations": [{"completed_by": 1}]}], "Label Studio's JSON"),
        (".xml", "<annotations><version>1.1</version></annotations>", "CVAT's XML"),
        (".txt", "0 0.1 0.2 0.5 0.2 0.5 0.75\n", "YOLO's text: a.txt"),
        (".nii.gz", "", "NIfTI: a.nii.gz"),
    ],
)
def test_what_cannot_be_drawn_or_is_not_read_is_named(tmp_path, suffix, content, cause):
    with pytest.raises(RetsegError, match=cause):
        read_one(tmp_path, suffix, content)


def test_a_form_that_is_not_read_is_named_beside_the_usual_folders(data):
    shutil.rmtree(data / "masks")
    write(data / "masks/00.mat", "")
    with pytest.raises(RetsegError, match=r"(?s)no photo has a label.*MATLAB's: masks/00\.mat"):
        read_dataset(data)


def test_exports_that_cannot_train_say_why(tmp_path):
    export_cvat(tmp_path / "bare", "ab")
    shutil.rmtree(tmp_path / "bare/JPEGImages")
    export_cvat(tmp_path / "alike", "ab", ((0, 0, 0), (9, 9, 200), (9, 9, 200)))
    export_nnunet(tmp_path / "volumes", "ab", file_ending=".nii.gz")
    export_nnunet(tmp_path / "channels", "ab", channel_names={"0": "DAPI", "1": "GFP"})
    photo(tmp_path / "channels/imagesTr/a_0001.png")
    photo(tmp_path / "cut/a.png")
    with zipfile.ZipFile(tmp_path / "cut/a.zip", "w") as archive:
        archive.writestr("INL.roi", b"Iout")
    causes = {
        "bare": "Save images",
        "alike": "INL and ONL one colour",
        "volumes": r"end in \.nii\.gz",
        "channels": "a file for each channel",
        "cut": "cannot be read as ImageJ's ROI set",
    }
    for name, cause in causes.items():
        with pytest.raises(RetsegError, match=cause):
            list_dataset(tmp_path / name)
