"""Text as the terms of a keyword search. Every repository uses these, so a query matches the same in each."""

import re
import unicodedata
from functools import lru_cache
from math import log
from typing import Any

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han have no spaces, and Korean joins its particles to the word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # `\w` leaves out their vowel signs.
_WORD = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]+|[{_INDIC}]+)+)")
_ACCENTS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u200b-\u200d\u2060]")
_COMMON = frozenset(
    re.split(
        " ",
        "a about an and any are as at be been but by can could did do does for from had has have he her his how i if "
        "in into is it its me my of on or our s she should so such t than that the their them then there these they "
        "this those to was we were what when where which who why will with would you your",
    )
)
_LONGEST_WORD = 64
K1, B = 1.5, 0.75


def terms_of(text: str, leave_out: frozenset[str] = frozenset()) -> list[str]:
    """Words without case, accents and English endings. Text without spaces gives its characters and their pairs."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    terms: list[str] = []
    for run, word in _WORD.findall(text.casefold()):
        if run:
            terms += [*run, *map(str.__add__, run, run[1:])]
        elif word not in leave_out:
            terms.append(word if word in _COMMON else _stem(word[:_LONGEST_WORD]))
    return terms


def query_terms(query: str) -> list[str]:
    return list(dict.fromkeys(terms_of(query, _COMMON) or terms_of(query)))


def length_of(terms: list[str]) -> int:
    return 1 + len(terms) - sum(map(_COMMON.__contains__, terms))


def rarity(holders: int, documents: int) -> float:
    """BM25's for a term that `holders` of the documents have."""
    return log((documents + 1) / (holders + 0.5))


def weight(times: Any, length: Any) -> Any:
    """BM25's for a term that is in a document `times` times. `length` is a multiple of the usual one."""
    return times * (K1 + 1) / (times + K1 * (1 - B + B * length))


@lru_cache(maxsize=2**16)
def _stem(word: str) -> str:
    from Stemmer import Stemmer  # type: ignore[import-not-found]

    return str(Stemmer("english", 0).stemWord(word))  # A new one each time, because threads may not share one.
