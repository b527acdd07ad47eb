"""A script that times a TFLite file with LiteRT alone, so that its peak memory is a device's: timed.py FILE THREADS

It answers each line that it reads with the fields of a `Cost`.
"""

import json
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

_LEAST_SECONDS = 0.2


def answer(size: Sequence[int], run: Callable[[], object]) -> None:
    """`run` is one pass, from an array to an array."""
    for _ in sys.stdin:
        run()  # It takes the memory, and fills the caches.
        passes, began, cpu_began = 0, time.perf_counter(), time.process_time()
        while (seconds := time.perf_counter() - began) < _LEAST_SECONDS:
            run()
            passes += 1
        cpu_seconds = time.process_time() - cpu_began
        print(json.dumps([size, seconds / passes, cpu_seconds / passes, _peak_bytes()]), flush=True)


def _peak_bytes() -> int | None:
    """`getrusage` would begin at the peak of the parent, which may hold TensorFlow."""
    status = Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return 1024 * int(found[1]) if found else None


def _main(path: str, threads: str) -> None:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(path, num_threads=int(threads))
    interpreter.allocate_tensors()
    given, taken = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    frame = np.full(given["shape"], 100, np.uint8)

    def run() -> object:
        interpreter.set_tensor(given["index"], frame)
        interpreter.invoke()
        return interpreter.get_tensor(taken["index"])

    answer(frame.shape[1:3], run)


if __name__ == "__main__":
    _main(*sys.argv[1:])
