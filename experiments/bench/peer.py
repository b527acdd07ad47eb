"""As retseg/export/timed.py, for an ONNX file that takes (1, 3, H, W) floats."""

import sys

import numpy as np

from retseg.export.timed import answer

FREE_SIDE = 544  # where the file takes any size


def main(path: str, threads: str) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = int(threads), 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    given = session.get_inputs()[0]
    size = [side if isinstance(side, int) else FREE_SIDE for side in given.shape[2:]]
    feed = {given.name: np.random.default_rng(0).random((1, 3, *size), np.float32)}
    answer(size, lambda: session.run(None, feed))


if __name__ == "__main__":
    main(*sys.argv[1:])
