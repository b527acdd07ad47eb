"""The list of all measures, and the columns that it gives for some classes."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from math import prod

import numpy as np

from retseg.anatomy import ARTERIES, CUP, DISC, EXUDATES, FRAME, LANDMARKS, TREES, VEINS, VESSELS, structure
from retseg.measures.cells_in_layers import cell_in_layer_columns
from retseg.measures.declared import AREA, DA, DD, LENGTH, PLACE, UM_ESTIMATED, WIDTH, Column, Measure, Unit
from retseg.measures.fractal import fractal_dimension
from retseg.measures.landmarks import Landmarks
from retseg.measures.part import Part
from retseg.measures.regions import (
    FIELD,
    POSTERIOR_POLE,
    QUADRANTS,
    REGIONS,
    RIM_SECTORS,
    SUBFIELDS,
    ZONE_B,
    ZONE_C,
    ZONES,
    Zone,
)
from retseg.measures.repeatability import repeatabilities
from retseg.measures.retired import RENAMED
from retseg.measures.tortuosity import arc_over_chord, curvature_tortuosity, tortuosity_density

EQUIVALENTS = "Central equivalents"  # the group that follows a reviewer's corrections
_TREES = dict.fromkeys(TREES, (FIELD, *ZONES))
_VEINS_NOT_IN_B = _TREES | {VEINS: (FIELD, ZONE_C)}
_DISC, _CUP, _LESIONS, _LAYERS, _OUTLINES = ({kind: [FIELD]} for kind in (DISC, CUP, "lesion", "layer", "outlines"))
_CELLS, _BOTH = _OUTLINES | {"dots": [FIELD]}, (ARTERIES, VEINS)
_FRAME, _PLACE = {FRAME: [FIELD]}, [PLACE]
_FEW, _CUT = "there are too few {name} in {zone.name}", "no {name} lie wholly in the image"
_FEW_HERE = "there are too few {name} in the region"

# Within a group, columns go by class and then by zone. A measure lacks a zone where it does not hold.
# fmt: off
MEASURES = {
    "Photo": [
        Measure("quality", lambda frame: frame.overview.quality, _FRAME, headline=_FRAME,
                meaning="How likely graders are to accept the photo, from 0 to 1; higher is better"),
        Measure("visibility", Landmarks.visibility, _FRAME, headline=_FRAME,
                meaning="The share of the vessel tree that the photo lets one see, as a network judges it"),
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
    ], "Zones": [
        Measure("zone_{zone.letter}_visible", Part.visible_share, {DISC: ZONES}, meaning="The visible share of {zone}"),
    ], "{Words}": [
        Measure("{one}_density{suffix}", Part.density, _TREES, headline=[VESSELS],
                meaning="The share of the visible retina that {words} cover in {zone}"),
        Measure("vessel_density_posterior_pole", Part.density, {VESSELS: [POSTERIOR_POLE]},
                meaning="The share that vessels cover of a circle round the optic disc and the fovea"),
        # Which kind a thin vessel is remains unsure, and would decide the dimension.
        Measure("{prefix}fractal_dimension{suffix}",
                lambda part: fractal_dimension(part.lines if part.name == VESSELS else part.main, part.fundus.diameter),
                _TREES | {VEINS: ZONES}, why=_FEW, headline=[VESSELS],
                meaning="How fully the {words} fill {zone}, by box counting: 1 for a line, 2 for a plane. "
                        "Of arteries and veins, only the main ones count"),
        Measure("{prefix}calibre{suffix}", Part.calibre, _TREES, WIDTH, why=_FEW,
                headline=[VESSELS], meaning="The mean width of the {words} in {zone}, weighted by area"),
        Measure("{prefix}tortuosity{suffix}", lambda part: arc_over_chord(part.lines), _VEINS_NOT_IN_B, why=_FEW,
                headline=[VESSELS], meaning="How winding the {words} in {zone} are: length over straight distance"),
        Measure("{prefix}curvature_tortuosity{suffix}",
                lambda part: curvature_tortuosity(part.lines, part.fundus.diameter),
                _VEINS_NOT_IN_B | {ARTERIES: (FIELD, ZONE_C)}, [Unit("1/field diameter²")], why=_FEW,
                meaning="How sharply the {words} in {zone} bend: their mean squared curvature"),
        Measure("{prefix}tortuosity_density{suffix}",
                lambda part: tortuosity_density(part.lines, part.fundus.diameter), _VEINS_NOT_IN_B,
                [Unit("1/field diameter")], why=_FEW,
                meaning="How often and how far the {words} in {zone} swing from side to side"),
        Measure("{prefix}bifurcations{suffix}", lambda part: len(part.main.forks),
                {VESSELS: (FIELD, ZONE_C), ARTERIES: [ZONE_C]}, headline=[VESSELS],
                meaning="The number of forks of the main {words} in {zone}, without crossings"),
        Measure("{prefix}branching_angle{suffix}", Part.branching_angle,
                {VESSELS: [ZONE_B], VEINS: [ZONE_C]}, [Unit("degrees", "_deg")],
                why="no {name} fork in {zone.name}", meaning="The median angle at which the {words} in {zone} fork"),
    ], EQUIVALENTS: [
        Measure("{equivalent}", Part.equivalent, dict.fromkeys(_BOTH, (ZONE_B,)), WIDTH, needs=_BOTH, headline=_BOTH,
                meaning="The central retinal {one} equivalent ({EQUIVALENT}): the width of the eye's main {one}, "
                        "estimated from the six widest {words} in {zone}"),
        Measure("{equivalent}_vessels", lambda part: len(part.widths(part.name)), dict.fromkeys(_BOTH, (ZONE_B,)),
                needs=_BOTH, meaning="The number of {words} in the central retinal {one} equivalent; at most six"),
        Measure("avr", Part.artery_to_vein, {VEINS: [ZONE_B]}, needs=_BOTH, headline=_BOTH,
                meaning="The artery-to-vein ratio (AVR): the central retinal artery equivalent over the vein "
                        "equivalent, from equal numbers of vessels"),
    ], "Arcades": [
        Measure("{prefix}arcade_width", lambda part: part.arcade_width(part.name), dict.fromkeys(_BOTH, (ZONE_C,)),
                WIDTH, needs=(*_BOTH, FRAME), headline=_BOTH,
                meaning="The mean width of the main {words} of the upper and lower arcade, in {zone}"),
        Measure("arcade_avr", lambda part: part.arcade_width(ARTERIES) / part.arcade_width(VEINS), {VEINS: [ZONE_C]},
                needs=(*_BOTH, FRAME), headline=_BOTH,
                meaning="The artery-to-vein ratio of the arcades: their arteries' width over their veins'"),
    ], "Disc and cup": [
        Measure("{name}_diameter", lambda part: 2 * part.outline.radius, _DISC | _CUP, LENGTH, needs=[DISC],
                headline=[DISC, CUP], meaning="The diameter of a circle with the optic {words}'s area"),
        Measure("{name}_area", lambda part: part.outline.area, _DISC | _CUP, AREA, needs=[DISC],
                meaning="The optic {words}'s area"),
        Measure("cup_to_disc_vertical", lambda part: part.outline.height / part.fundus.disc.height, _CUP,
                needs=[DISC], headline=_CUP, meaning="The optic cup's height over the optic disc's"),
        Measure("cup_to_disc_horizontal", lambda part: part.outline.width / part.fundus.disc.width, _CUP,
                needs=[DISC], meaning="The optic cup's width over the optic disc's"),
        Measure("cup_to_disc_area", lambda part: part.outline.area / part.fundus.disc.area, _CUP,
                needs=[DISC], meaning="The optic cup's area over the optic disc's"),
    ], "Lesions": [
        Measure("exudate_fovea_distance", Landmarks.nearest_exudate, _FRAME, LENGTH, needs=[EXUDATES],
                why="no hard exudate was found", meaning="The distance from the fovea to the nearest hard exudate"),
        Measure("{name}_count", Part.count, _LESIONS, headline=_LESIONS,
                meaning="The number of {words}. Of the four known lesions, fragments count once and specks not at all"),
        Measure("{name}_area", Part.area, _LESIONS, AREA, meaning="The area of all {words}"),
        Measure("{name}_share", Part.share, _LESIONS, headline=_LESIONS,
                meaning="The share of the visible retina that {words} cover"),
    ], "Layers and cells": [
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
}
_VESSELS_BY_REGION, _LESIONS_BY_REGION = dict.fromkeys(TREES, QUADRANTS), {"lesion": SUBFIELDS}
BY_REGION = {
    "Zones": [
        Measure("visible", Part.visible_share, {LANDMARKS: SUBFIELDS + QUADRANTS},
                meaning="The visible share of the region"),
    ], "{Words}": [
        Measure("{one}_density", Part.density, _VESSELS_BY_REGION | {VESSELS: SUBFIELDS + QUADRANTS},
                meaning="The share of the region's visible retina that {words} cover"),
        Measure("{prefix}calibre", Part.calibre, _VESSELS_BY_REGION, LENGTH, why=_FEW_HERE,
                meaning="The mean width of the {words} in the quadrant, weighted by area"),
        Measure("{prefix}tortuosity", lambda part: arc_over_chord(part.lines), _VESSELS_BY_REGION, why=_FEW_HERE,
                meaning="How winding the {words} in the quadrant are: length over straight distance"),
    ], "Disc and cup": [
        Measure("rim_width", Part.rim_width, {CUP: RIM_SECTORS}, LENGTH, needs=[DISC],
                meaning="The mean distance from the optic cup's edge to the optic disc's in the sector"),
    ], "Lesions": [
        Measure("{name}_count", Part.count, _LESIONS_BY_REGION,
                meaning="The number of separate {words} whose middle lies in the subfield"),
        Measure("{name}_area", Part.area, _LESIONS_BY_REGION, AREA, meaning="The area of the {words} in the subfield"),
        Measure("{name}_share", Part.share, _LESIONS_BY_REGION,
                meaning="The share of the subfield's visible retina that {words} cover"),
    ],
}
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
    zones = [FIELD]
    if DISC in kinds.values():
        zones += ZONES
    if FRAME in kinds:
        zones.append(POSTERIOR_POLE)
    found = {RENAMED.get(name, name): column for name, column in _declared(MEASURES, kinds, zones).items()}
    found |= cell_in_layer_columns(kinds)
    known = repeatabilities() if set(kinds.values()) & {FRAME, DISC, *TREES, "lesion"} else {}
    return {name: column._replace(repeatability=known.get(name)) for name, column in found.items()}


def region_columns(kinds: Mapping[str, str]) -> dict[Zone, dict[str, Column]]:
    """Of each region that has a measure. Only an overview says where they lie, and the quadrants need the disc."""
    zones = () if FRAME not in kinds else REGIONS if DISC in kinds else SUBFIELDS
    found = {zone: _declared(BY_REGION, {LANDMARKS: LANDMARKS, **kinds}, [zone]) for zone in zones}
    return {zone: some for zone, some in found.items() if any(one.part[0] != LANDMARKS for one in some.values())}


def _declared(
    groups: Mapping[str, Sequence[Measure]], kinds: Mapping[str, str], zones: Sequence[Zone]
) -> dict[str, Column]:
    found = {}
    for (title, group), (name, kind), zone in product(groups.items(), kinds.items(), zones):
        for measure in group:
            if zone not in (regions := measure.regions.get(kind, ())) or not set(measure.needs) <= set(kinds):
                continue
            words = _words(name, kind, zone)
            stem, meaning, heading = (text.format(**words) for text in (measure.name, measure.meaning, title))
            headline = kind in measure.headline and zone == regions[0]
            for unit in (one for one in measure.units if _has_a_scale(one, kind, kinds)):
                column = Column(meaning, unit, headline and unit.headline, measure, (name, zone), heading)
                found[stem + unit.suffix] = column
    return found


def _has_a_scale(unit: Unit, kind: str, kinds: Mapping[str, str]) -> bool:
    if unit in (DD, DA):
        return DISC in kinds.values() and kind != DISC
    return unit != UM_ESTIMATED or FRAME in kinds


def _words(name: str, kind: str, zone: Zone) -> dict[str, object]:
    known, words = structure(kind), name.replace("_", " ")
    return {
        **{"name": name, "words": words, "Words": words.capitalize(), "prefix": known.prefix},
        "one": known.singular or ("cell" if name == "cells" else name),
        **{"equivalent": known.equivalent, "EQUIVALENT": known.equivalent.upper()},
        **{"zone": zone, "suffix": zone.letter and f"_zone_{zone.letter}"},
    }
