"""Jobs that are killed, run out of disk, meet another run, or lose a worker."""

import errno
import os
import random
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from conftest import run_command
from distributed import Client, LocalCluster
from support import files, python, rows_of, save, statuses, write_dicom

from retseg._support import machine
from retseg._support.files import alone_in
from retseg.batch.executors import Workers


def filled(folder, photo):
    for turn in range(6):
        save(folder / f"{turn}.png", photo.rotate(60 * turn))
    (folder / "cut.png").write_bytes(b"\x89PNG")
    return folder


@pytest.fixture
def folder(photo, tmp_path):
    return filled(tmp_path / "in", photo)


@pytest.fixture(scope="module")
def calm(photo, tmp_path_factory):
    """The results of a job that nothing disturbs."""
    study = tmp_path_factory.mktemp("calm")
    run_command("measure", filled(study / "in", photo), "--out", study / "out", "--model", "disc")
    return results(study / "out")


def written(out):
    return {path.stem: path.stat().st_mtime_ns for path in Path(out).glob("overlays/[!.]*")}


def done_by(cli, *more):
    """The photos that the command works on."""
    before = written("out")
    cli(*measure("out", *more))
    return sorted(name for name, time in written("out").items() if time != before.get(name))


def results(out):
    assert not list(Path(out).rglob(".partial-*"))
    return {name: Path(out, name).read_bytes() for name in files(out) if name != "progress.sqlite"}


def measure(out, *more):
    return ["measure", "in", "--out", out, "--model", "disc", *more]


def start(arguments):
    # A test run in the background would pass on that it ignores Ctrl-C.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [sys.executable, "-m", "retseg", *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed)


def wait_for_masks(out, count, process):
    while len(list(Path(out).glob("disc/[!.]*"))) < count and process.poll() is None:
        time.sleep(0.005)


def test_only_what_has_changed_is_done_again(cli, folder, photo):
    assert len(done_by(cli)) == 6
    assert done_by(cli) == done_by(cli, "--overwrite") == []
    save(folder / "1.png", photo.rotate(5))
    Path("out/disc/2.png").unlink()
    assert done_by(cli) == ["1", "2"]
    for other in (["--pixel-size-um", "30"], ["--model", "vessels"]):
        assert len(done_by(cli, *other)) == 6
    (folder / "cut.png").unlink()
    assert cli(*measure("out", "--model", "vessels")).status == 0
    assert len(statuses("out")) == 6


def test_a_full_disk_stops_the_job_and_the_same_command_finishes_it(cli, folder, calm, monkeypatch):
    sync = os.fsync

    def filling(file):
        if len(written("out")) >= 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(file)

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", filling)
        outcome = cli(*measure("out", "--workers", "1"))
    assert (outcome.status, "No space left" in outcome.err, Path("out/results.csv").exists()) == (2, True, False)
    assert done_by(cli) == ["2", "3", "4", "5"]
    assert results("out") == calm


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_job_resumes(cli, folder, calm, how):
    process = start(measure("out", "--workers", "1"))
    wait_for_masks("out", 3, process)
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    assert not Path("out/results.csv").exists()
    assert 0 < len(done_by(cli)) < 6
    assert results("out") == calm


@pytest.mark.full
def test_twenty_kills_at_random_moments(cli, folder, photo):
    for number in range(64):  # enough for worker processes
        save(folder / "more" / f"{number}.jpg", photo.rotate(number))
    cli(*measure("calm"))
    chance = random.Random(0)
    for kill in range(20):
        process = start(measure("out"))
        wait_for_masks("out", 4 * kill if kill % 4 else 0, process)
        time.sleep(chance.uniform(0, 0.3 if kill % 4 else 2))
        process.kill()
        process.communicate()  # It returns once the workers have gone too.
    cli(*measure("out"))
    assert results("out") == results("calm")


def test_a_second_run_on_a_folder_is_refused(cli, folder):
    with alone_in(Path("out")):
        outcome = cli(*measure("out"))
    assert (outcome.status, "another run" in outcome.err, files("out")) == (2, True, [])


def double_unless_seven(number):
    if number == 7:
        os._exit(1)
    return 2 * number


def test_a_photo_that_crashes_its_process_fails_alone():
    outcomes = Workers(2, 1, processes=True).map(double_unless_seven, ((number,) for number in range(4, 10)))
    assert dict(outcomes) == {(4,): 8, (5,): 10, (6,): 12, (7,): None, (8,): 16, (9,): 18}


def test_a_cluster_that_loses_a_worker_gives_the_same_results(cli, folder, calm):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 50}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster, set_as_default=False) as client:
        victim = next(iter(client.run(os.getpid).values()))
        process = start(measure("out", "--scheduler", cluster.scheduler_address))
        wait_for_masks("out", 1, process)
        os.kill(victim, signal.SIGKILL)
        assert "6 ok, 0 flagged, 1 failed" in process.communicate()[1]
    assert results("out") == calm


@pytest.mark.full
def test_a_thousand_damaged_copies(cli, photo):
    kinds = [".jpg", ".png", ".tif", ".bmp", ".gif", ".webp", ".jp2", ".ppm"]
    originals = [save(Path(f"in/good-{kind[1:]}{kind}"), photo.resize((240, 240))) for kind in kinds]
    originals.append(write_dicom(Path("in/good-dicom.dcm"), np.asarray(photo.resize((240, 240)))))
    cli("segment", "in", "--out", "calm")
    chance = random.Random(0)
    for number in range(1000):
        original = chance.choice(originals)
        content, reach = bytearray(original.read_bytes()), chance.choice([40, 200, 1000])
        for _ in range(chance.randrange(1, 12)):
            content[chance.randrange(reach)] = chance.randrange(256)
        Path(f"in/{number}{original.suffix}").write_bytes(content[: chance.randrange(2 * len(content))])
    assert cli("segment", "in", "--out", "out").status == 1
    rows = rows_of("out")
    assert len(rows) == 1009
    assert [row for row in rows.values() if "fault in retseg" in row["reason"] or "crashed" in row["reason"]] == []
    for name, row in rows_of("calm").items():
        mask = f"vessels/{Path(name).stem}.png"
        assert (rows[name], Path("out", mask).read_bytes()) == (row, Path("calm", mask).read_bytes())


def test_cores_and_memory_stay_within_the_allowance(tmp_path, monkeypatch):
    (tmp_path / "job/step").mkdir(parents=True)
    for name, text in {"own": "0::/job/step", "job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert machine.cores() == 3
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "2")
    assert Workers.choose(1000, None, None).count == 2
    (tmp_path / "job/memory.max").write_text("1500000000")
    assert Workers.choose(1000, None, None).count == 1


def test_memory_limits_the_workers_where_there_is_no_sysconf(monkeypatch):
    monkeypatch.delattr(os, "sysconf")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=4e9))
    monkeypatch.setattr("retseg.batch.executors.cores", lambda: 64)
    assert Workers.choose(1000, None, None).count == 2


FORKING = """
import gc, os, signal, sys
import numpy as np
import retseg

model = retseg.load("vessels", threads=2)
window = np.ones((1, *model.card.window.size, 3), np.uint8)
expected = model.predict(window)
if not os.fork():
    signal.alarm(60)
    same = np.array_equal(model.predict(window), expected)
    own = retseg.load("vessels", threads=2)
    own.predict(window)  # Its threads take the place of the parent's.
    del model
    gc.collect()
    sys.exit(not same)
print(os.wait()[1])
"""


def test_a_forked_process_uses_its_parents_model_and_lets_go_of_it():
    assert python(FORKING) == "0\n"
