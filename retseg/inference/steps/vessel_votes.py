"""Settle a network's votes for artery or vein along the vessels' graph.

A vessel keeps its kind along its length, mostly passes it on at a fork, and mostly crosses the other kind. Each of
those is a link between two short pieces of vessel, and belief propagation weighs the links against the votes.
"""

from collections.abc import Iterator
from itertools import combinations

import cv2
import numpy as np

from retseg.anatomy import ARTERIES, VEINS
from retseg.measures.skeleton import Arm, Branch, junctions, trace

_PIECE_PX = 12
# Half the log odds that two linked pieces are of one kind.
_ALONG, _FORK, _ONWARD_AT_A_FORK, _ONWARD_AT_A_CROSSING, _ACROSS = 4.5, 0.75, 0.6, 1.0, -0.4
_ALONG_WIDE, _WIDE_PX = 1.6, 4.5  # A branch of that radius may be an artery and a vein that thinned to one line.
_PIECE_VOTE = 0.13  # Neighbouring pieces err together, so each counts for little.
_PIXEL_VOTE = 2  # It tells the two sides apart where an artery and a vein run together.
_ROUNDS, _DAMPING = 40, 0.3
# Where both kinds are this probable, a pixel is both. Away from a crossing that mostly means doubt.
_BOTH_AT_A_CROSSING, _BOTH_ELSEWHERE = 0.6, 0.75

Link = tuple[int, int, float]


def share_out(vessels: np.ndarray, arteries: np.ndarray, veins: np.ndarray) -> dict[str, np.ndarray]:
    """From a network's (h, w) probabilities: the chance that a vessel, if there is one here, is of each kind.

    The mask of the `vessels` may be coarser than those.
    """
    votes = np.log((arteries + 0.02) / (veins + 0.02))
    size = votes.shape[::-1]
    gain = np.full(vessels.shape, 0.5 / _BOTH_ELSEWHERE, np.float32)
    if branches := trace(vessels)[0]:
        for arms in (arms for arms in junctions(branches).values() if len(arms) > 3):
            centre = np.mean([branch.outward(end)[0] for branch, end in arms], axis=0).round().astype(int).tolist()
            cv2.circle(gain, centre, round(2 * max(one.radius for one, _ in arms)), 0.5 / _BOTH_AT_A_CROSSING, -1)
        beliefs = _settled(branches, vessels, cv2.resize(votes, vessels.shape[::-1]))
        votes = _PIXEL_VOTE * votes + cv2.resize(beliefs, size)
    artery = 0.5 + 0.5 * np.tanh(votes, out=votes)
    both = np.minimum(cv2.resize(gain, size) * np.minimum(arteries, veins), 1)
    return {ARTERIES: np.maximum(artery, both), VEINS: np.maximum(1 - artery, both)}


def _settled(branches: list[Branch], vessels: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """(h, w): the belief of each pixel's nearest piece."""
    piece_of = np.full(vessels.shape, -1, np.int32)
    ends: dict[Arm, int] = {}
    links: list[Link] = []
    weights: list[float] = []
    for branch in branches:
        first, length = len(weights), len(branch.points)
        count = max(1, round(length / _PIECE_PX))
        columns, rows = branch.points.astype(int).T
        piece_of[rows, columns] = first + np.arange(length) * count // length
        ends[branch, 0], ends[branch, 1] = first, first + count - 1
        along = _ALONG_WIDE if branch.radius > _WIDE_PX else _ALONG
        links += [(piece, piece + 1, along) for piece in range(first, first + count - 1)]
        weights += [_PIECE_VOTE * min(1, length / count / _PIECE_PX) * (branch.radius / 2) ** -0.4] * count
    for arms in junctions(branches).values():
        links += [(ends[one], ends[other], strength) for one, other, strength in _meeting(arms)]
    _, nearest = cv2.distanceTransformWithLabels(
        (piece_of < 0).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    nearest = np.asarray(nearest, np.int32)
    labelled = np.r_[0, piece_of[piece_of >= 0]]  # The labels count from 1.
    pieces, count = labelled.take(nearest[vessels]), len(weights)
    means = np.bincount(pieces, votes[vessels], count) / np.bincount(pieces, minlength=count).clip(1)
    return _propagated(means * weights, links).astype(np.float32).take(labelled).take(nearest)


def _meeting(arms: list[Arm]) -> Iterator[tuple[Arm, Arm, float]]:
    """Each pair of arms at a junction, and its link."""
    headings = {arm: arm[0].heading(arm[1], arm[0].radius) for arm in arms} if len(arms) > 1 else {}
    for one, other in combinations(arms, 2):
        straight, radii = float(-headings[one] @ headings[other]), (one[0].radius, other[0].radius)
        onward = min(max((straight - 0.5) / 0.45, 0), 1) * min(radii) / max(radii)
        if len(arms) > 3:
            yield one, other, _ACROSS * (1 - onward) + _ONWARD_AT_A_CROSSING * onward
        else:  # Two arms that leave side by side are more often an artery and a vein that part.
            yield one, other, _FORK * min(max(2 * straight + 1.7, -0.5), 1) + _ONWARD_AT_A_FORK * onward


def _propagated(votes: np.ndarray, links: list[Link]) -> np.ndarray:
    """Half the log odds that each piece is an artery."""
    first, second, strengths = np.array(links).reshape(-1, 3).T
    senders, receivers = (np.concatenate(pair).astype(np.intp) for pair in ((first, second), (second, first)))
    trust, messages, beliefs = np.tile(np.tanh(strengths), 2), np.zeros(len(senders)), votes
    for _ in range(_ROUNDS):
        # A piece does not tell its neighbour what it has heard from that neighbour.
        told = np.arctanh(trust * np.tanh(beliefs[senders] - np.roll(messages, len(links))))
        messages = _DAMPING * messages + (1 - _DAMPING) * told
        beliefs = votes + np.bincount(receivers, messages, len(votes))
    return beliefs
