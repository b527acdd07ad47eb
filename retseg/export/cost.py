"""What one input costs in a written file, when LiteRT alone runs it."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.machine import cores

# A process of its own, since this one's peak memory is TensorFlow's.
_MEASURING = """
import json, pathlib, re, sys, time
import numpy as np
from ai_edge_litert.interpreter import Interpreter
interpreter = Interpreter(sys.argv[1], num_threads=int(sys.argv[2]))
interpreter.allocate_tensors()
given, seconds = interpreter.get_input_details()[0], []
while len(seconds) < 2 or sum(seconds) < 0.2:
    interpreter.set_tensor(given["index"], np.full(given["shape"], 100, np.uint8))
    began = time.perf_counter()
    interpreter.invoke()
    seconds.append(time.perf_counter() - began)
status = pathlib.Path("/proc/self/status")
peak = int(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]) * 1024 if status.exists() else None
print(json.dumps([float(np.median(seconds[1:])), peak]))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int | None  # with Python's own; only Linux tells it
    threads: int

    @classmethod
    def of(cls, path: Path) -> "Cost":
        threads = min(cores(), 2)
        printed = subprocess.run([sys.executable, "-Pc", _MEASURING, path, str(threads)], capture_output=True)
        if printed.returncode:
            raise RetsegError(f"{path} is written, but LiteRT alone could not run it; it may need too much memory")
        seconds, peak_bytes = json.loads(printed.stdout)
        return cls(seconds, peak_bytes, threads)

    def __str__(self) -> str:
        time = f"{1000 * self.seconds:,.0f} ms on {'one thread' if self.threads == 1 else 'two threads'}"
        return f"{time}, and {self.peak_bytes / 1e6:,.0f} MB with Python's own" if self.peak_bytes else time
