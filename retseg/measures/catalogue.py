"""The list of all measures, and the columns that it gives for some classes."""

from collections.abc import Collection, Mapping
from itertools import product
from math import prod

import numpy as np

from retseg.anatomy import ARTERIES, CUP, DISC, FRAME, TREES, VEINS, VESSELS, structure
from retseg.measures.declared import AREA, DA, DD, FIELD, LENGTH, ZONE_B, ZONE_C, ZONES, Column, Measure, Unit
from retseg.measures.fractal import fractal_dimension
from retseg.measures.fundus import Part
from retseg.measures.landmarks import Landmarks
from retseg.measures.tortuosity import arc_over_chord, curvature_tortuosity, tortuosity_density

_TREES = dict.fromkeys(TREES, (FIELD, *ZONES))
_DISC, _CUP, _LESIONS, _LAYERS, _OUTLINES = ({kind: [FIELD]} for kind in (DISC, CUP, "lesion", "layer", "outlines"))
_CELLS, _BOTH = _OUTLINES | {"dots": [FIELD]}, (ARTERIES, VEINS)
_FRAME, _PLACE = {FRAME: [FIELD]}, [Unit("pixels of the photo as shown", "_px")]
_FEW, _CUT = "there are too few {name} in {zone.name}", "no {name} lie wholly in the image"

# Within a group, columns go by class and then by zone. A measure lacks a zone where it hardly agrees with observers'.
# fmt: off
MEASURES = [
    [
        Measure("quality", lambda frame: frame.overview.quality, _FRAME, headline=_FRAME,
                meaning="How likely graders are to accept the photo, from 0 to 1; higher is better"),
        Measure("eye", Landmarks.eye, _FRAME, headline=_FRAME, meaning="left or right, if the photo is not mirrored"),
        Measure("centred_on", Landmarks.centred_on, _FRAME,
                meaning="What lies in the middle of the field: macula, disc or other"),
        Measure("disc_x", lambda frame: frame.disc()[0], _FRAME, _PLACE,
                meaning="The middle of the optic disc, from the photo's left edge"),
        Measure("disc_y", lambda frame: frame.disc()[1], _FRAME, _PLACE,
                meaning="The middle of the optic disc, from the photo's top edge"),
        Measure("fovea_x", lambda frame: frame.fovea()[0], _FRAME, _PLACE,
                meaning="The fovea, from the photo's left edge"),
        Measure("fovea_y", lambda frame: frame.fovea()[1], _FRAME, _PLACE,
                meaning="The fovea, from the photo's top edge"),
        Measure("disc_fovea_distance", Landmarks.distance, _FRAME, [DD], needs=[DISC],
                meaning="The distance from the middle of the optic disc to the fovea"),
    ], [
        Measure("zone_{zone.letter}_visible", Part.visible_share, {DISC: ZONES}, meaning="The visible share of {zone}"),
    ], [
        Measure("{one}_density{suffix}", Part.density, _TREES, headline=[VESSELS],
                meaning="The share of the visible retina that {words} cover in {zone}"),
        # Which kind a thin vessel is remains unsure, and would decide the dimension.
        Measure("{prefix}fractal_dimension{suffix}",
                lambda part: fractal_dimension(part.lines if part.name == VESSELS else part.main, part.fundus.diameter),
                _TREES, why=_FEW, headline=[VESSELS],
                meaning="How fully the {words} fill {zone}, by box counting: 1 for a line, 2 for a plane. "
                        "Of arteries and veins, only the main ones count"),
        Measure("{prefix}calibre{suffix}", Part.calibre, _TREES, LENGTH, why=_FEW,
                headline=[VESSELS], meaning="The mean width of the {words} in {zone}, weighted by area"),
        Measure("{prefix}tortuosity{suffix}", lambda part: arc_over_chord(part.lines), _TREES, why=_FEW,
                headline=[VESSELS], meaning="How winding the {words} in {zone} are: length over straight distance"),
        Measure("{prefix}curvature_tortuosity{suffix}",
                lambda part: curvature_tortuosity(part.lines, part.fundus.diameter),
                _TREES | {ARTERIES: (FIELD, ZONE_C)}, [Unit("1/field diameter²")], why=_FEW,
                meaning="How sharply the {words} in {zone} bend: their mean squared curvature"),
        Measure("{prefix}tortuosity_density{suffix}",
                lambda part: tortuosity_density(part.lines, part.fundus.diameter), _TREES, [Unit("1/field diameter")],
                why=_FEW, meaning="How often and how far the {words} in {zone} swing from side to side"),
        Measure("{prefix}bifurcations{suffix}", lambda part: len(part.main.forks), _TREES, headline=[VESSELS],
                meaning="The number of forks of the main {words} in {zone}, without crossings"),
        Measure("{prefix}branching_angle{suffix}", Part.branching_angle,
                _TREES | {ARTERIES: (FIELD, ZONE_C), VEINS: [ZONE_C]}, [Unit("degrees", "_deg")],
                why="no {name} fork in {zone.name}", meaning="The median angle at which the {words} in {zone} fork"),
    ], [
        Measure("{equivalent}", Part.equivalent, dict.fromkeys(_BOTH, (ZONE_B,)), LENGTH, needs=_BOTH, headline=_BOTH,
                meaning="The central retinal {one} equivalent ({EQUIVALENT}): the width of the eye's main {one}, "
                        "estimated from the six widest {words} in {zone}"),
        Measure("{equivalent}_vessels", lambda part: len(part.widths(part.name)), dict.fromkeys(_BOTH, (ZONE_B,)),
                needs=_BOTH, meaning="The number of {words} in the central retinal {one} equivalent; at most six"),
        Measure("avr", Part.artery_to_vein, {VEINS: [ZONE_B]}, needs=_BOTH, headline=_BOTH,
                meaning="The artery-to-vein ratio (AVR): the central retinal artery equivalent over the vein "
                        "equivalent, from equal numbers of vessels"),
    ], [
        Measure("{name}_diameter", lambda part: 2 * part.outline.radius, _DISC | _CUP, LENGTH, needs=[DISC],
                headline=[DISC, CUP], meaning="The diameter of a circle with the optic {words}'s area"),
        Measure("{name}_area", lambda part: part.outline.area, _DISC | _CUP, AREA, needs=[DISC],
                meaning="The optic {words}'s area"),
        Measure("cup_to_disc_vertical", lambda part: part.outline.height / part.fundus.disc.height, _CUP,
                needs=[DISC], headline=_CUP, meaning="The optic cup's height over the optic disc's"),
        Measure("cup_to_disc_horizontal", lambda part: part.outline.width / part.fundus.disc.width, _CUP,
                needs=[DISC], meaning="The optic cup's width over the optic disc's"),
    ], [
        Measure("{name}_count", Part.count, _LESIONS, headline=_LESIONS, meaning="The number of separate {words}"),
        Measure("{name}_area", lambda part: part.pixels * prod(part.fundus.spacing), _LESIONS, AREA,
                meaning="The area of all {words}"),
        Measure("{name}_share", lambda part: part.pixels / max(1, part.fundus.field_px), _LESIONS, headline=_LESIONS,
                meaning="The share of the visible retina that {words} cover"),
    ], [
        Measure("{name}_thickness_mean", lambda layer: layer.thickness(np.mean), _LAYERS, LENGTH, headline=_LAYERS,
                why="{part.lack}", meaning="The mean thickness of {words}, at right angles to its midline"),
        Measure("{name}_thickness_median", lambda layer: layer.thickness(np.median), _LAYERS, LENGTH,
                why="{part.lack}", meaning="The median thickness of {words}"),
        Measure("{name}_thickness_sd", lambda layer: layer.thickness(np.std), _LAYERS, LENGTH,
                why="{part.lack}", meaning="The standard deviation of the thickness of {words}"),
        Measure("{name}_area", lambda layer: layer.area, _LAYERS, AREA, meaning="The area of {words}"),
        Measure("{one}_count", lambda cells: len(cells.shapes), _CELLS, headline=_CELLS,
                meaning="The number of {words}, with those at the image's edge"),
        Measure("{one}_density", lambda cells: cells.per_megapixel / prod(cells.spacing), _CELLS,
                [Unit("1/mm²", "_per_mm2", metric=True)], headline=_CELLS, meaning="The number of {words} per mm²"),
        Measure("{one}_density", lambda cells: cells.per_megapixel, _CELLS, [Unit("1/megapixel", "_per_mpx")],
                headline=_CELLS, meaning="The number of {words} per million pixels"),
        Measure("{one}_area_mean", lambda cells: cells.mean("area"), _OUTLINES, AREA, why=_CUT,
                meaning="The mean area of the {words} that the image's edge does not cut"),
        Measure("{one}_perimeter_mean", lambda cells: cells.mean("perimeter"), _OUTLINES, LENGTH, why=_CUT,
                headline=_OUTLINES, meaning="The mean perimeter of the {words} that the image's edge does not cut"),
    ],
]
# fmt: on


def kinds_of(
    names: Collection[str], *, fundus: bool, cells: Mapping[str, str] | None = None, overview: bool = False
) -> dict[str, str]:
    """Each class's kind, in the columns' order. The three trees, the disc and the cup are each a kind of their own."""
    if not fundus:
        return {name: (cells or {}).get(name, "layer") for name in names}
    lesions = {name: "lesion" for name in names if structure(name).kind == "lesion"}
    return (
        ({FRAME: FRAME} if overview else {}) | {name: name for name in (*TREES, DISC, CUP) if name in names} | lesions
    )


def columns(kinds: Mapping[str, str]) -> dict[str, Column]:
    """They depend on the classes and their `kinds` alone, not on what the masks show."""
    found, with_disc = {}, DISC in kinds.values()
    for group, (name, kind), zone in product(MEASURES, kinds.items(), (FIELD, *ZONES) if with_disc else [FIELD]):
        known = structure(kind)
        words = {
            "name": name,
            "words": name.replace("_", " "),
            "one": known.singular or ("cell" if name == "cells" else name),
        }
        words |= {"prefix": known.prefix, "equivalent": known.equivalent, "EQUIVALENT": known.equivalent.upper()}
        words |= {"suffix": zone.letter and f"_zone_{zone.letter}"}
        for measure in group:
            if zone in (zones := measure.regions.get(kind, ())) and set(measure.needs) <= set(kinds):
                stem, meaning = (text.format(zone=zone, **words) for text in (measure.name, measure.meaning))
                headline = kind in measure.headline and zone == zones[0]
                for unit in (one for one in measure.units if one not in (DD, DA) or (with_disc and kind != DISC)):
                    found[stem + unit.suffix] = Column(meaning, unit, headline and unit.headline, measure, (name, zone))
    return found
