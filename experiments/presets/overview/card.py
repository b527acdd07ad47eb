"""What the `overview` preset gives. Its thresholds were chosen on validation photos."""

from experiments.presets.overview.harms import FAULTS
from retseg.images.frame import Scaling
from retseg.inference.card import Card, Window
from retseg.inference.outputs import Label, Mask, Point, Score
from retseg.inference.steps import HideLettering

CARD = Card(
    architecture="overview",
    outputs=(
        Mask(name="lettering"),
        Point(name="disc", least=0.25),
        Point(name="fovea", least=0.3),
        Label(name="kind", choices=("fundus", "two", "angiogram", "other")),
        Label(name="eye", choices=("left", "right"), least=0.6, swaps=("left", "right")),
        Label(name="fault", choices=FAULTS, least=0.25),
        Score(name="quality"),
        Score(name="clarity"),
    ),
    task="overlapping",
    scaling=Scaling(longest_px=256),
    window=Window(size=(256, 256)),
    steps=(HideLettering(),),
    credits=(
        "DeepDRiD: Liu et al., Patterns 2022; CC BY-SA 4.0",
        "DRIVE: Staal et al., IEEE TMI 2004; research use only",
        "STARE: Hoover et al., IEEE TMI 2000; no terms stated",
        "CHASE_DB1: Fraz et al., IEEE TBME 2012; CC BY 4.0",
        "IDRiD: Porwal, Pachade, Kokare et al., Data 2018; CC BY 4.0",
        "ORDS: Sarhan et al., ACCV 2020; no terms found",
        "ORVS: Sarhan et al., ICPR 2020; no terms found",
        "ARIA: Farnell et al., J Franklin Inst 2008; research use only",
        "AVRDB: Akram et al., Data in Brief 2020; CC BY 4.0",
        "HEI-MED: Giancardo et al., Med Image Anal 2012; non-commercial research",
        "As no fundus: MoNuSeg (Kumar et al., IEEE TMI 2019; CC BY-NC-SA 4.0), the OCT scans of Yukun Guo's "
        "PyTorchLightning-Template (MIT), and scikit-image's sample pictures",
        "Encoder: timm/mobilenetv2_100.ra_in1k, trained on ImageNet",
        "Discs and foveas are model-labelled",
    ),
    terms="For research only, as some of the training data is. Not a medical device.",
)
