"""How the measures were taken, in sentences for a paper."""

from collections.abc import Collection, Iterator

from retseg.analysis.models import Models
from retseg.anatomy import ARTERIES, CUP, DISC, LESIONS, SOFT_EXUDATES, TREES, VEINS
from retseg.measures.landmarks import DISC_TO_FOVEA_MM

# By the way in which a sentence cites them.
REFERENCES = {
    "Grisan et al., 2003": "Grisan E, Foracchia M, Ruggeri A. A novel method for the automatic evaluation of retinal "
    "vessel tortuosity. Proc 25th Annu Int Conf IEEE EMBS. 2003:866–869. doi:10.1109/IEMBS.2003.1279902",
    "Hart et al., 1999": "Hart WE, Goldbaum M, Côté B, Kube P, Nelson MR. Measurement and classification of retinal "
    "vascular tortuosity. Int J Med Inform. 1999;53(2–3):239–252. doi:10.1016/S1386-5056(98)00163-4",
    "Jonas et al., 2015": "Jonas RA, Wang YX, Yang H, et al. Optic disc–fovea distance, axial length and parapapillary "
    "zones. The Beijing Eye Study 2011. PLoS One. 2015;10(9):e0138701. doi:10.1371/journal.pone.0138701",
    "Knudtson et al., 2003": "Knudtson MD, Lee KE, Hubbard LD, Wong TY, Klein R, Klein BEK. Revised formulas for "
    "summarizing retinal vessel diameters. Curr Eye Res. 2003;27(3):143–149. doi:10.1076/ceyr.27.3.143.16049",
}


def sentences_on(models: Models) -> Iterator[str]:
    """Only on what these models give."""
    names: Collection[str] = set(models.names)
    if not models.fundus:
        if len(models.cells) < len(names):
            yield "The thickness of each layer was measured at right angles to its midline."
        if models.cells:
            yield "Cells were counted as the connected parts of their masks, once touching cells had been cut apart."
        return
    if any(name in names for name in TREES):
        yield (
            "Vessel widths were read from profiles of the green channel across each vessel, and corrected for the "
            "photograph's blur. Tortuosity was taken as arc over chord, as mean squared curvature (Hart et al., 1999) "
            "and as tortuosity density (Grisan et al., 2003), and fractal dimension by box counting."
        )
    if all(name in names for name in (ARTERIES, VEINS, DISC)):
        yield (
            "The central retinal artery and vein equivalents (CRAE and CRVE) were calculated from up to six of the "
            "widest arteries and veins at 2 to 3 disc radii from the centre of the optic disc (Knudtson et al., 2003), "
            "and their ratio (AVR) from equal numbers of both, where at least three quarters of that ring was "
            "visible."
        )
        if models.overview:
            yield (
                "The widths of the arcade arteries and veins were the length-weighted means over the widest two disc "
                "radii of centreline in each of the superior and inferior temporal quadrants, at 2 to 5 disc radii "
                "from the centre of the disc, and the arcade AVR was their ratio."
            )
    if DISC in names and CUP in names:
        yield "Cup-to-disc ratios were taken from the heights and widths of the two outlines."
    if any(name in names for name in LESIONS):
        yield (
            "Lesions were counted after merging adjacent fragments and discarding specks, with thresholds set for "
            "each type of lesion relative to the field's diameter."
        )
    if SOFT_EXUDATES in names:
        yield "Soft exudates detected within the optic disc were discarded."
    if models.overview and any(name in names for name in (*TREES, *LESIONS)):
        yield (
            "Regional measures used the grid of the Early Treatment Diabetic Retinopathy Study (1, 3 and 6 mm across). "
            "Estimated micrometres, and this grid where the pixel size was not known, assumed a disc–fovea distance "
            f"of {DISC_TO_FOVEA_MM} mm (Jonas et al., 2015)."
        )
