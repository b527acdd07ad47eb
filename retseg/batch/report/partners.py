"""For each photo, the others that the page can lay over it."""

import json
from collections import defaultdict

from retseg.batch.people.study import People


def partners_of(people: People) -> dict[str, str]:
    """As JSON, by the photo's output name. Each map takes the partner's pixels to the photo's."""
    partners = defaultdict(list)
    for (first, later), alignment in people.pairs.items():
        for shot, other, terms in ((first, later, alignment.to_first), (later, first, alignment.to_later)):
            partner = {
                "image": other.entry.image,
                "visit": other.claim.visit if other.claim.visit != shot.claim.visit else "",
                "aligned": alignment.verdict == "aligned",
                "map": [[float(f"{term:.6g}") for term in row] for row in terms],
            }
            partners[shot.output].append(partner)
    return {output: json.dumps(some, separators=(",", ":")) for output, some in partners.items()}
