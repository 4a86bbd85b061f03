"""InterCode's rewards, with its own rounding. They agree with scikit-learn and SciPy, which it uses."""

import bisect
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

Changes = Mapping[str, tuple[str, str]]  # path → git's letter for the change, and a digest of the contents

PART = 0.33


def bash_parts(given: Changes, wanted: Changes, given_output: str, wanted_output: str) -> dict[str, float]:
    """Three parts of at most 0.33. The reward is their sum and 0.01."""
    ours, theirs = ({(path, kind) for path, (kind, _) in each.items()} for each in (given, wanted))
    written = [path for path, kind in ours & theirs if kind != "D"]
    same = sum(given[path] == wanted[path] for path in written) / len(written) if written else 1
    return {
        "files": round(PART * (1 - math.erf(len(ours ^ theirs))), 2),
        "contents": round(PART * same, 2),
        "output": round(PART * likeness(given_output, wanted_output), 2),
    }


def likeness(first: str, second: str) -> float:
    """The cosine of TF-IDF vectors, with the defaults of scikit-learn's TfidfVectorizer."""
    one, two = (Counter(re.findall(r"\b\w\w+\b", text.lower())) for text in (first, second))
    if not (one and two):
        return float(first == second)
    rare = math.log(3 / 2) + 1  # the weight of a word that only one of the two has

    def length(own: Counter[str], other: Counter[str]) -> float:
        return math.sqrt(sum((count * (1 if word in other else rare)) ** 2 for word, count in own.items()))

    return sum(count * two[word] for word, count in one.items()) / (length(one, two) * length(two, one))


def sql_parts(given: Sequence[str], wanted: Sequence[str]) -> dict[str, float]:
    """The rows' intersection over union, Kendall's tau where it is defined, and the reward, from -1 to 1."""
    shared = Counter(given) & Counter(wanted)
    union = (Counter(given) | Counter(wanted)).total()
    overlap = shared.total() / union if union else 1.0
    tau = kendall_tau(_only(given, shared), _only(wanted, shared))
    if tau is None:
        return {"overlap": overlap, "reward": overlap}
    return {"overlap": overlap, "order": tau, "reward": round(tau * overlap, 2)}


def kendall_tau(first: Sequence[str], second: Sequence[str]) -> float | None:
    """Tau-b, or None if either side is all one value."""
    pairs = sorted(zip(first, second, strict=True))
    total = math.comb(len(pairs), 2)
    ties_first, ties_second, ties_both = (
        sum(math.comb(count, 2) for count in Counter(each).values()) for each in (first, second, pairs)
    )
    if total in (ties_first, ties_second):
        return None
    seen: list[str] = []
    discordant = 0
    for _, value in pairs:
        place = bisect.bisect_right(seen, value)
        discordant += len(seen) - place
        seen.insert(place, value)
    difference = total - ties_first - ties_second + ties_both - 2 * discordant
    return difference / math.sqrt((total - ties_first) * (total - ties_second))


def _only(rows: Sequence[str], shared: Counter[str]) -> list[str]:
    left, kept = shared.copy(), []
    for row in rows:
        if left[row] > 0:
            left[row] -= 1
            kept.append(row)
    return kept
