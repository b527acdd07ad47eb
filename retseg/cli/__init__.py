"""The `retseg` command. Exit status: 0 all done, 1 some inputs failed, 2 wrong usage or input."""

import os
import sys
from typing import Annotated

import typer

from retseg._support.errors import RetsegError
from retseg._support.progress import say
from retseg._support.quiet import mute_readers
from retseg._support.version import __version__
from retseg.cli import exporting, scoring, segmenting, training

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    segmenting.segment,
    segmenting.measure,
    segmenting.forget,
    training.train,
    scoring.evaluate,
    scoring.compare,
    exporting.export,
    training.models,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"retseg {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False,
) -> None:
    """Segment retinal images. Research software, not a medical device."""


def main(arguments: list[str] | None = None) -> None:
    # Before NumPy loads. Its matrices here are small, and idle threads that spin take the workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    mute_readers()
    try:
        app(arguments, prog_name="retseg")
    except (RetsegError, OSError) as error:
        say(f"error: {error}")
        sys.exit(2)
