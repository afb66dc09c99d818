"""Prose becomes terms, which are words and pairs of words: 1 where a text has the term, else 0.

TF-IDF weights would add nothing, since `Design` scales each column and the learners even out the
rows' lengths. Saved models hold only the terms, so what counts as a word must not change.
"""

import re
import unicodedata
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

Vocabulary = tuple[str, ...]

#: The commonest terms are kept. More than these cost memory and time, and add little.
MOST_TERMS = 20_000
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
    counter, texts = _counter(), _texts(column)
    # Copies of a text must not make its terms common.
    texts = list(dict.fromkeys(texts)) + [_NO_TEXT] * bool(column.hasnans)
    texts = texts[:: 1 + sum(map(len, texts)) // _MOST_CHARACTERS]
    if not any(map(counter.build_analyzer(), texts)):
        return ()
    n_texts = np.bincount(counter.fit_transform(texts).indices)
    commonest = np.argsort(-n_texts, kind="stable")[:MOST_TERMS]
    return tuple(counter.get_feature_names_out()[np.sort(commonest[n_texts[commonest] >= 2])])


def mark_terms(column: pd.Series, vocabulary: Vocabulary) -> sparse.csc_array:
    """Which terms each text has, (rows, terms)."""
    counter = _counter(vocabulary=vocabulary, binary=True, dtype=np.float32)
    return sparse.csc_array(counter.transform(_texts(column)))


def shown(term: str) -> str:
    """A term as it was written: no space parts two characters of a script that has none."""
    return term.replace(" ", "") if all(map(_IS_UNSPACED.match, term.split())) else term


def _texts(column: pd.Series) -> list[str]:
    return [_NO_TEXT if gap else str(cell) for cell, gap in zip(column, column.isna(), strict=True)]


def _counter(**settings: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(
        preprocessor=_folded, token_pattern=_word_pattern(), ngram_range=(1, 2), **settings
    )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")


@cache
def _word_pattern() -> str:
    r"""``\w`` leaves out combining marks, and would cut a Hindi word at every vowel."""
    marks = "".join(c for c in map(chr, range(0x300, 0x3100)) if unicodedata.category(c)[0] == "M")
    part = rf"(?:[^\W{_UNSPACED}]+[{marks}]*)+"
    return rf"[{_UNSPACED}][{marks}]*|{part}(?:'{part})?|[{_SYMBOLS}]"
