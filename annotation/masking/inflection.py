"""Patterns that match a name or a term in all its forms, in text that `fold` has leveled."""

import re
import unicodedata
from collections.abc import Iterable

# Not \b: Markdown's underscores and Chinese characters may touch a name.
START = r"(?<![a-zа-я0-9])"
END = r"(?![a-zа-я0-9])"

ADJECTIVE = "(?:ый|ий|ой|ая|яя|ое|ее|ые|ие|ого|его|ому|ему|ыми?|ими?|ом|ем|ей|ую|юю|ых|их)"
HARD = f"(?:а|у|ом|ем|е|ы|и|ов|ев|ей|ами?|ах|(?:овск|евск|ов){ADJECTIVE})?"
SOFT = "(?:ь|й|я|ю|ью|ем|ей|ею|е|и|ев|ями?|ях)"
FEMININE = "(?:а|ы|и|е|у|о|ой|ою|ей|ом|ами?|ах)?"
# Accented, full-width and “bold” letters, then a stress mark and the signs that have no width.
ODD = re.compile("[À-ɏＡ-ｚ𝐀-𝟿\u0301\xad\u200b-\u200d\u2060]")


def typed(text: str) -> str:
    """With a keyboard's space and hyphen for the typographer's. Every character keeps its place."""
    for sign, plain in zip("\xa0\u2009\u202f\u2010\u2011", "   --", strict=True):
        text = text.replace(sign, plain)
    return text


def fold(text: str) -> str:
    """Lower case, with plain letters and one apostrophe. Every character keeps its place."""
    return ODD.sub(plain_letter, typed(text)).lower().replace("ё", "е").replace("’", "'")


def plain_letter(match: re.Match[str]) -> str:
    """What is not seen becomes an asterisk, which patterns pass over as they do Markdown's."""
    unseen = unicodedata.category(match[0]) in ("Mn", "Cf")
    return "*" if unseen else unicodedata.normalize("NFKD", match[0])[0]


def word_forms(word: str) -> str:
    if not re.fullmatch("[а-я]{3,}", word):
        return re.escape(word)
    if len(word) > 4 and re.search("(?:ый|ий|ой|ая|яя|ое|ые|ие)$", word):
        return f"{word[:-2]}(?:{ADJECTIVE}|и{SOFT}|о{SOFT})"
    if word[-1] in "ьйяе":
        return word[:-1] + SOFT
    if word[-1] in "ыи" and len(word) > 4:
        return f"{word[:-1]}(?:{HARD}|{SOFT}|ой)"
    if word[-1] in "аоыи":
        return word[:-1] + (FEMININE if len(word) > 4 else FEMININE[:-1])
    if re.search("[^аеиоуыэюя][ое][кц]$", word):
        # The vowel drops out: «Знаток» keeps it, «Помощничек» and «Образец» do not.
        return f"{word[:-2]}{word[-2]}?{word[-1]}{HARD}"
    return word + HARD


def forms(term: str) -> str:
    """`Консультант Плюс` also matches «КонсультантПлюсе», and `LexBot` matches `Lex-Bots`."""
    words = re.findall(r"[^\W\d_]+|\d+|[^\w\s-]", fold(re.sub(r"(?<=[a-zа-я])(?=[A-ZА-Я])", " ", term)))
    pattern = r"[\s_*-]{0,3}".join(map(word_forms, words))
    return pattern + "(?:e?s|'?[а-я]{1,3})?" if re.search("[a-z]$", pattern) else pattern


def any_of(terms: Iterable[str]) -> str:
    """Longest first. With no terms, a pattern that never matches."""
    patterns = [forms(term) for term in sorted(set(terms), key=lambda term: (-len(term), term))]
    return "(?:" + ("|".join(filter(None, patterns)) or "(?!)") + ")"
