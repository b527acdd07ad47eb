import ast

import pytest
from support import ROOT, python

PACKAGE = ROOT / "retseg"
_BY_LEVEL = [
    "images anatomy reasons _support",
    "datasets scoring measures",
    "layers losses metrics models inference presets",
    "analysis evaluation",
    "batch training export",
    "cli __init__ __main__",
]
LEVELS = {part: level for level, parts in enumerate(_BY_LEVEL) for part in parts.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_part_has_a_level():
    assert {path.relative_to(PACKAGE).with_suffix("").parts[0] for path in PACKAGE.rglob("*.py")} == set(LEVELS)


def test_no_level_imports_from_one_above():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).with_suffix("").parts[0]
        for library, *inner in imports(path):
            if library == "retseg":
                assert LEVELS[inner[0]] <= LEVELS[part], f"{path} imports {inner[0]}"
                assert {part, inner[0]} not in ({"batch", "training"}, {"batch", "export"}), path
            assert library != "keras" or part in ("layers", "losses", "metrics", "models", "training", "export"), path
            assert library != "tensorflow" or part in ("training", "export"), path


WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["distributed", "tensorflow", "keras", "matplotlib", "tomli_w"]))
sys.stderr = sys.stdout
from retseg.cli import main
try:
    main(sys.argv[1:])
except SystemExit as ended:
    print("status", ended.code)
"""


def test_segmenting_and_scoring_need_no_tensorflow(generated, tmp_path):
    assert "status 0" in python(WITHOUT_EXTRAS, "measure", generated / "images/00.png", "--out", "one", cwd=tmp_path)
    assert "status 0" in python(WITHOUT_EXTRAS, "segment", generated / "images", "--out", "out", cwd=tmp_path)
    assert "status 0" in python(WITHOUT_EXTRAS, "evaluate", "out", "--data", generated, cwd=tmp_path)


@pytest.mark.parametrize("command", [["train", "msfa", "--generated"], ["export", "vessels"]])
def test_a_missing_extra_is_named(command, tmp_path):
    said = python(WITHOUT_EXTRAS, *command, "--out", tmp_path / "out")
    assert "needs the 'train' extra" in said
    assert "status 2" in said
