"""Segment a video's best frame: python live_capture.py overview.tflite vessels.tflite video.avi OUT

It prints for each frame what a camera would tell its user, and writes the best frame and its masks to OUT.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from litert_example import segment
from PIL import Image

SURE, CLEAR = 0.5, 0.7  # that it is a fundus; that it is clear enough to measure
OFF_CENTRE = 0.06  # of the frame's shorter side
READY = "ready"
# One for each of the `fault` output's choices: too dark, washed out, blurred and mostly hidden.
REMEDIES = ("too dark", "too much glare", "hold still and focus", "open the eye wide")


def lit_part(frame):
    """Its share of the frame, and how far right of and below the frame's middle it lies."""
    brightness = cv2.blur(frame.max(axis=2), (9, 9)).astype(float)
    surround = min(brightness.min(), 20)
    lit = brightness >= surround + 0.25 * (np.percentile(brightness, 95) - surround)
    down, right = (np.argwhere(lit).mean(axis=0) - np.divide(lit.shape, 2)) / min(lit.shape)
    return lit.mean(), right, down


def sight(seen):
    """What retseg withholds a photo by."""
    return seen["visibility"][0, 0] * seen["clarity"][0, 0]


def advice(seen, right, down):
    """A direction is the one in which the retina lies in the picture. Swap them if your optics turn it over."""
    if seen["kind"][0, 0] < SURE:
        return "no retina in view"
    if abs(right) > max(abs(down), OFF_CENTRE):
        return "move right" if right > 0 else "move left"
    if abs(down) > OFF_CENTRE:
        return "move down" if down > 0 else "move up"
    return READY if sight(seen) > CLEAR else REMEDIES[seen["fault"].argmax()]


overview_path, model_path, video_path, out = sys.argv[1:]
look = Interpreter(overview_path, num_threads=2).get_signature_runner("frame")
_, height, width, _ = look.get_input_details()["photo"]["shape"]

video, number, best, best_merit = cv2.VideoCapture(video_path), -1, None, (False, 0)
while (pixels := video.read()[1]) is not None:
    frame, number = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), number + 1
    small = cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)
    seen, (lit, right, down) = look(photo=small[None]), lit_part(small)
    print(f"{number}: {(told := advice(seen, right, down))}")  # A camera could fire when it is ready.
    # The scores judge only what is lit, however little that is.
    merit = (told == READY, seen["quality"][0, 0] * sight(seen) * lit**2)
    if seen["kind"][0, 0] >= SURE and sight(seen) > CLEAR and merit > best_merit:
        best, best_merit = (number, Image.fromarray(frame)), merit

if best is None:
    sys.exit(f"No frame of {video_path} shows a retina clearly")
print(f"The best frame is {best[0]}")
Path(out).mkdir(parents=True, exist_ok=True)
best[1].save(Path(out, "frame.png"))
for name, mask in segment(model_path, best[1]).items():
    Image.fromarray(mask).convert("L").save(Path(out, f"{name}.png"))
