"""Prose becomes terms, which are words and pairs of words: 1 where a text has the term, else 0.

TF-IDF weights would add nothing, since `Design` scales each column and the learners even out the
rows' lengths. Saved models hold only the terms, so what counts as a word must not change.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import chain, pairwise

import numpy as np
import pandas as pd
from scipy import sparse

Vocabulary = tuple[str, ...]

#: The commonest terms are kept. More than these cost memory and time, and add little.
MOST_TERMS = 20_000
#: A term is kept only if so many different texts have it.
_FEWEST_TEXTS = 2
#: Terms are chosen on about this much text, since counting them holds every pair in memory.
_MOST_CHARACTERS = 20_000_000
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han. Each character counts as a word.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003ffff"
)
_SYMBOLS = "!?\u2205\u2600-\u27bf\U0001f300-\U0001faff"
#: Stands for a missing text, so that being missing is a feature too.
_NO_TEXT = "\u2205"
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_LETTER = re.compile(r"[^\W\d_]")


def count_words(text: str) -> float:
    """About how many words a text has. In a script without spaces, two characters make one."""
    spaced, n_unspaced = _IS_UNSPACED.subn(" ", text)
    return sum(1 for word in spaced.split() if _LETTER.search(word)) + n_unspaced / 2


def learn_vocabulary(column: pd.Series) -> Vocabulary:
    """The commonest terms of those that two different texts share. There may be none."""
    # Copies of a text must not make its terms common.
    texts = list(dict.fromkeys(_texts(column))) + [_NO_TEXT] * bool(column.hasnans)
    texts = texts[:: 1 + sum(map(len, texts)) // _MOST_CHARACTERS]
    n_texts = Counter(chain.from_iterable(set(_terms(text)) for text in texts))
    shared = sorted(term for term, count in n_texts.items() if count >= _FEWEST_TEXTS)
    return tuple(sorted(sorted(shared, key=lambda term: -n_texts[term])[:MOST_TERMS]))


def mark_terms(column: pd.Series, places: Mapping[str, int]) -> sparse.csc_array:
    """Which terms each text has, (rows, terms), given each term's place in the vocabulary."""
    found = [set(map(places.get, _terms(text))) - {None} for text in _texts(column)]
    starts = np.cumsum([0, *map(len, found)])
    terms = np.fromiter(chain.from_iterable(found), np.int32, starts[-1])
    marks = np.ones(len(terms), dtype=np.float32), terms, starts.astype(np.int32)
    return sparse.csr_array(marks, shape=(len(found), len(places))).tocsc()


def shown(term: str) -> str:
    """A term as it was written: no space parts two characters of a script that has none."""
    return term.replace(" ", "") if all(map(_IS_UNSPACED.match, term.split())) else term


def _texts(column: pd.Series) -> list[str]:
    cells = column.to_numpy(dtype=object)
    return [_NO_TEXT if gap else str(cell) for cell, gap in zip(cells, pd.isna(cells), strict=True)]


def _terms(text: str) -> Iterable[str]:
    words = _word_pattern().findall(_folded(text))
    return chain(words, map(" ".join, pairwise(words)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")


@cache
def _word_pattern() -> re.Pattern[str]:
    r"""``\w`` leaves out combining marks, and would cut a Hindi word at every vowel."""
    marks = "".join(c for c in map(chr, range(0x300, 0x3100)) if unicodedata.category(c)[0] == "M")
    part = rf"(?:[^\W{_UNSPACED}]+[{marks}]*)+"
    return re.compile(rf"[{_UNSPACED}][{marks}]*|{part}(?:'{part})?|[{_SYMBOLS}]")
