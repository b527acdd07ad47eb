"""The steps that a card can put after its network."""

from typing import Annotated

from pydantic import Field

from retseg.inference.steps.close_up import CloseUp
from retseg.inference.steps.drop_faint_parts import DropFaintParts
from retseg.inference.steps.follow_vessels import FollowVessels
from retseg.inference.steps.hide_lettering import HideLettering
from retseg.inference.steps.separate_cells import SeparateCells

AnyStep = Annotated[
    CloseUp | DropFaintParts | FollowVessels | HideLettering | SeparateCells, Field(discriminator="kind")
]
