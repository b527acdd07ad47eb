"""Other runtimes and processors for the slow tests. Each is installed once, without root, in a cache."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

CACHE = Path(os.environ.get("RETSEG_TEST_CACHE", Path.home() / ".cache/retseg-tests"))
_KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"
_ARM_PARTS = {"cortex-a53": ("0xd03", ""), "cortex-a76": ("0xd0b", "atomics fphp asimdhp asimdrdm asimddp")}


def _installed(name, install):
    """The folder that `install` fills. Where that cannot be done, the test is skipped."""
    folder, partial = CACHE / name, CACHE / f"{name}.partial"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                install(partial)
            except FileNotFoundError as error:
                pytest.skip(f"installing {name} needs {error.filename}")
            except subprocess.CalledProcessError as error:
                pytest.skip(f"{name} cannot be installed here: {error.stderr.strip()[-300:]}")
            partial.rename(folder)
    return folder


def _call(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)


def wheels(name, *arguments):
    """A folder for PYTHONPATH."""
    pip = [sys.executable, "-m", "pip", "install", "--only-binary=:all:", "--no-compile", *arguments]
    return _installed(name, lambda folder: _call(*pip, "--target", folder))


def debian(suite, architecture, package, *others):
    """A root folder with these packages and all that they need."""

    def install(root):
        apt = root / "apt"
        for folder in ("lists/partial", "archives/partial"):
            (apt / folder).mkdir(parents=True)
        (apt / "status").touch()
        (apt / "sources.list").write_text(f"deb [signed-by={_KEYS}] http://deb.debian.org/debian {suite} main\n")
        settings = {
            "Dir::Etc::SourceList": apt / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": apt / "lists",
            "Dir::State::Status": apt / "status",
            "Dir::Cache": apt,
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "Acquire::Languages": "none",
            "Debug::NoLocking": "true",
        }
        options = [f"--option={name}={value}" for name, value in settings.items()]
        _call("apt-get", *options, "update")
        _call("apt-get", *options, "install", "--download-only", "--yes", "--no-install-recommends", package, *others)
        for archive in (apt / "archives").glob("*.deb"):
            _call("dpkg-deb", "--extract", archive, root)
        shutil.rmtree(apt)

    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("Debian's packages are unpacked only on x86 Linux")
    return _installed(f"{package}-{suite}-{architecture}", install)


def python_with(*requirements):
    """The command of a Python that has only these packages."""
    return ["env", f"PYTHONPATH={wheels(requirements[0], *requirements)}", sys.executable, "-S"]


def python_on_arm(cpu, litert, scratch):
    """The command of a Python with that LiteRT, under QEMU."""
    qemu = shutil.which("qemu-aarch64-static")
    qemu = qemu or debian("bookworm", "amd64", "qemu-user-static") / "usr/bin/qemu-aarch64-static"
    system = debian("bookworm", "arm64", "python3.11", "libstdc++6")
    platforms = [f"--platform=manylinux_2_{minor}_aarch64" for minor in (17, 27, 28)]
    packages = wheels(f"{litert}-aarch64", litert, "--python-version=3.11", *platforms)

    # LiteRT picks its kernels by these files, and crashes on the host's.
    part, features = _ARM_PARTS[cpu]
    described = {
        "proc/cpuinfo": f"processor : 0\nFeatures : fp asimd {features}\nCPU implementer : 0x41\nCPU architecture: 8\n"
        f"CPU variant : 0x0\nCPU part : {part}\nCPU revision : 1\n",
        **{f"sys/devices/system/cpu/{name}": "0\n" for name in ("possible", "present", "kernel_max")},
    }
    for name, text in described.items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_text(text)
    for name in ("lib", "usr"):
        (scratch / name).symlink_to(system / name)
    settings = ["-E", f"PYTHONPATH={packages}", "-E", f"PYTHONHOME={system / 'usr'}"]
    return [qemu, "-cpu", cpu, "-L", scratch, *settings, system / "usr/bin/python3.11", "-S"]


def compiled_with_litert(source, program):
    """The command that runs a C program. Only Debian's unstable suite has the library, with a libc of its own."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    root = debian("sid", "amd64", "libtensorflow-lite-dev")
    libraries = root / "usr/lib/x86_64-linux-gnu"
    linking = [f"-L{libraries}", "-ltensorflow-lite", "-Wl,--allow-shlib-undefined"]
    subprocess.run(
        ["cc", "-Wall", "-Werror", "-isystem", root / "usr/include", source, *linking, "-o", program], check=True
    )
    return [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, program]
