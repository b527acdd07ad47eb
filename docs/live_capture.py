"""Segment a video's best frame: python live_capture.py overview.tflite vessels.tflite video.avi OUT

It prints for each frame what a camera would tell its user, and writes the best frame and its masks to OUT.
"""

import sys
from pathlib import Path

import cv2
from ai_edge_litert.interpreter import Interpreter
from litert_example import segment
from PIL import Image

SURE, CLEAR = 0.5, 0.65  # that it is a fundus; that it is clear enough to measure
LEAST_PEAK = 0.3  # of a point

overview_path, model_path, video_path, out = sys.argv[1:]
look = Interpreter(overview_path, num_threads=2).get_signature_runner("frame")
_, height, width, _ = look.get_input_details()["photo"]["shape"]

video, number, best, best_merit = cv2.VideoCapture(video_path), -1, None, 0
while (pixels := video.read()[1]) is not None:
    frame, number = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), number + 1
    seen = look(photo=cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)[None])
    fundus, quality, clarity = (seen[name][0, 0] for name in ("kind", "quality", "clarity"))
    if fundus < SURE:
        print(f"{number}: no retina in view")
        continue
    places = [
        f"{name} at {x * frame.shape[1]:.0f}, {y * len(frame):.0f}" if peak > LEAST_PEAK else f"no {name}"
        for name in ("disc", "fovea")
        for x, y, peak in seen[name]
    ]
    print(f"{number}: quality {quality:.2f}; clarity {clarity:.2f}; {'; '.join(places)}")
    if clarity > CLEAR and quality * clarity > best_merit:  # A camera could fire here.
        best, best_merit = (number, Image.fromarray(frame)), quality * clarity

if best is None:
    sys.exit(f"No frame of {video_path} shows a retina clearly")
print(f"The best frame is {best[0]}")
Path(out).mkdir(parents=True, exist_ok=True)
best[1].save(Path(out, "frame.png"))
for name, mask in segment(model_path, best[1]).items():
    Image.fromarray(mask).convert("L").save(Path(out, f"{name}.png"))
