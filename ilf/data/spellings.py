"""Which texts are one value, though they are spelled differently."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ilf.data.cells import FLAGS

_CODE = re.compile(r".{1,2}|((.)\2)+", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d{1,15}([.,]\d+)?")


def canonical(text: str) -> str:
    """One spelling for texts that look alike: composed accents, no no-break space, no NUL."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\0", "").strip()


def loose(name: str) -> str:
    """What is left of a name when case, spacing and the form of accents are ignored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def commonest_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """``Sports``, ``sports`` and ``sports.`` are one word, under whichever spelling is commoner."""
    totals: Counter[str] = Counter()
    for text, count in counts.items():
        totals[canonical(text)] += count
    commonest: dict[str, str] = {}
    for text in sorted(totals, key=lambda text: (-totals[text], text.swapcase())):
        commonest.setdefault(_core(text), text)
    return {text: commonest[_core(text)] for text in counts}


def value_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """As `commonest_spellings`, but codes keep their case, as the genotypes Aa and aa must."""
    if all(_CODE.fullmatch(text.strip()) for text in counts):
        return {text: canonical(text) for text in counts}
    return commonest_spellings(counts)


def places_among(texts: Sequence[str], known: Sequence[str]) -> list[int]:
    """Each text's position among the known ones, or -1. The closest spelling counts."""
    exact = {text: place for place, text in enumerate(known)}
    places = [exact.get(text, -1) for text in texts]
    for key in (canonical, _core, _gist):
        if -1 not in places:
            break
        alike = defaultdict(list)
        for place, text in enumerate(known):
            alike[key(text)].append(place)
        for k, text in enumerate(texts):
            if places[k] < 0 and len(candidates := alike[key(text)]) == 1:
                places[k] = candidates[0]
    return places


def _core(text: str) -> str:
    folded = " ".join(unicodedata.normalize("NFKC", canonical(text)).casefold().split())
    return re.sub(r"^(\d+)\.0$|\.$", r"\1", folded)


def _gist(text: str) -> str | float:
    """What is left of a cell however it is saved: 07, 7 and 7.0 are one, as are yes and TRUE."""
    if _NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    return FLAGS.get(text.lower(), loose(text))
