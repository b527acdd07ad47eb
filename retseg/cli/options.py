"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from retseg.datasets import Scheme

ClassesFile = Annotated[Path | None, Option("--classes", help="A file to use in place of the data's classes.toml.")]


def read_scheme(file: Path | None) -> "Scheme | None":
    from retseg.datasets import Scheme

    return Scheme.from_toml(file) if file else None
