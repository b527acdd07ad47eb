import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings
from PIL import Image
from support import QUICK_RUN, ROOT, SHARED

from retseg._support.extras import start_tensorflow
from retseg.cli import main
from retseg.datasets.generated import generate_fundus, write_generated

if "PYTEST_XDIST_WORKER" in os.environ and hasattr(os, "sched_setaffinity"):
    # With a core of its own, a worker's networks start no threads that would spin against the other's.
    cores, number = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw"))
    os.sched_setaffinity(0, cores[number % len(cores) :: int(os.environ["PYTEST_XDIST_WORKER_COUNT"])])

start_tensorflow("the tests")
settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run_command(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    return ended.value.code


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in a scratch folder. Any other exception than an exit fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return Outcome(run_command(*arguments), *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def fundus():
    return generate_fundus(100)


@pytest.fixture(scope="session")
def eye():
    """A real photo of a healthy eye, 1411 px across."""
    return Image.open(ROOT / "assets/retina.jpg").convert("RGB")


@pytest.fixture(scope="session")
def photo(eye):
    return eye.resize((400, 400), Image.Resampling.LANCZOS)


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """Eight labelled photos. Shared between tests, so not to be changed."""
    return write_generated(tmp_path_factory.mktemp("data") / "eyes", count=8, size=192)


@pytest.fixture
def data(generated, tmp_path):
    return Path(shutil.copytree(generated, tmp_path / "eyes"))


@pytest.fixture(scope="session")
def run(generated, tmp_path_factory):
    """A finished run of a tiny network that has learnt the generated vessels."""
    out = tmp_path_factory.mktemp("runs") / "tiny"
    assert run_command("train", "light", "--data", generated, "--out", out, *QUICK_RUN) == 0
    return out


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the public data in ../shared/data")
    return SHARED


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    from experiments.bench.report import QUIET

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    assert chromium, "CI needs Chromium"
    with sync_playwright() as playwright:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET, chromium_sandbox=not is_root)


@pytest.fixture
def visitor(browser):
    """Opens a page in a profile of its own. A script error, a dialog or a call on the network fails the test."""
    faults, opened = [], []

    def visit(out, address="", **options):
        opened.append(page := browser.new_page(offline=True, **options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on(
            "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request)
        )
        page.goto(f"{Path(out, 'report.html').resolve().as_uri()}#{address}")
        return page

    yield visit
    for page in opened:
        page.context.close()
    assert faults == []
