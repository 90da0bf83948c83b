"""A pattern for a name as it sounds: `femida` matches «Фемидой», `Themida` and `**Fe**mida` once folded."""

import re

from annotation.masking.inflection import ADJECTIVE, HARD, SOFT

# Each group spells one sound. The last three are letters that only look alike.
SOUNDS = (
    "a а, b б, v w в, g г, d д, e е э, zh ж, z з, i y и й ы, k c q ck к, l л ль, m м, n н, o о, p п, r р, s с, "
    "t т, u у, f ph th ф, h kh х, ts tz ц, c ц, c с, ch ч, ch х, sh ш, shch sch щ, x ks кс, yu ju iu ю, u ю, "
    "ya ja ia я, ia iya ия, ye е, j дж, g дж, j й, j ж, ee и, ea и, oo у, th т, qu кв, w у, s з, eu ей, ay ей, "
    "ai эй, i ай, ju джа, e и, aw оу, a ей, p р, x х, y у"
)
SPELLINGS: dict[str, set[str]] = {}
for group in map(str.split, SOUNDS.split(", ")):
    for letters in group:
        SPELLINGS.setdefault(letters, set()).update(group)
# What may stand between two letters: a space, a dot, a hyphen, Markdown's emphasis, or an invisible sign.
GAP = "[ ._*`~-]{0,5}+"
AFTER_CONSONANT = f"(?:e?s|'[а-я]{{1,3}}|{SOFT}|{HARD})"
FOR_FINAL_A = f"(?:as?|ya|'?(?:а|ы|и|е|у|я|ю|ой|ою|ей|ин(?:а|о|ы|у|{ADJECTIVE})?))"


def spelled(letters: str) -> str:
    """Any spelling of a letter, or of several that make one sound."""
    if letters in "ьъ":
        return "[ьъ']?"
    longest_first = sorted(SPELLINGS.get(letters, ()), key=lambda way: (-len(way), way))
    ways = [GAP.join(way) for way in longest_first] or [re.escape(letters)]
    if len(letters) > 1:
        ways.append(GAP.join(map(spelled, letters)))
    return f"(?:{'|'.join(ways)})"


def sounded(word: str) -> str:
    pattern, at = "", 0
    while at < len(word):
        size = next((n for n in (4, 3, 2) if at + n <= len(word) and word[at : at + n] in SPELLINGS), 1)
        sound = GAP * bool(at) + spelled(word[at : at + size])
        doubled = at and word[at].isalpha() and word[at - 1] == word[at]
        pattern += f"(?:{sound})?" if doubled else sound
        at += size
    return pattern


def sounds(name: str) -> str:
    """For a folded name of one or more words. The last one may be declined."""
    *first, last = re.findall(r"[^\W\d_]+|\d+", name) or [""]
    if len(last) < 3 or last[-1] in "iouyиоуюыэ" or not re.fullmatch("[a-zа-я]+", last):
        ending = sounded(last)
    elif last[-1] in "aая":
        ending = sounded(last[:-1]) + GAP + FOR_FINAL_A
    elif last[-1] in "eе":
        # Russian drops an English silent e.
        ending = f"{sounded(last[:-1])}(?:{GAP}[eеэ]|(?<=[а-я]){HARD})"
    else:
        ending = sounded(last.removesuffix("ь")) + AFTER_CONSONANT
    return f"[/:]?{GAP}".join([*map(sounded, first), ending]) or "(?!)"
