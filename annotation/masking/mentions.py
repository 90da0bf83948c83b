"""Where a text mentions a model or a vendor, and whether the word may mean something else there."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec import Struct

from annotation.masking.everyday import EVERYDAY
from annotation.masking.inflection import END, START, any_of, fold
from annotation.masking.names import HUMP, PERSONAL, SERVICES, Name, is_known, names_of

# «Claude 3.5 Sonnet» is one name. After a space only a version or a size is a part of it, and not «30 дней».
NUMBER = r"[_:-]?v?\d[a-zа-я0-9]{0,8}(?:\.\d[a-z0-9]{0,4}){0,2}| v?\d(?:\.\d)?[a-zо]?| \d+[bб]"
SUFFIX = (
    r"[ _:-]?(?:r1|sonnet|opus|haiku|instant|pro|flash|ultra|nano|mini|turbo|max|lite|plus|large|medium|small"
    r"|instruct|chat|coder|preview|oss|ai|gpt|llm|bot|cloud|labs?|research|deepmind|code|advanced"
    r"|thinking|reasoning|deep think|fast|heavy|exp|codex|k\d(?:\.\d)?|a\d{1,2}b"
    r"|про(?! \w)|макс|лайт|гпт|бот|сонн?ет|опус|хайку)"
)
GLUED = re.compile(r"(?<![^\W\d_])[^\W\d_]{0,40}?[a-zа-яё][A-ZА-ЯЁ][^\W\d_]{0,40}")
SURNAME = re.compile(r" (?!(?i:vs|versus|against|or|против|или)\b)(?:[A-ZА-ЯЁ]\. ?)?([A-ZА-ЯЁ][^\W\d]+)")
PATRONYMIC = re.compile(r" [А-ЯЁ][а-яё]+(?:[ое]вн|[ое]вич|ичн)[а-я]{0,2}\b")
BEFORE_PERSON = re.compile(r"\b(?:(?:Mrs?|Ms|Dr)\.? |(?:Jean|Marie|Жан|Мари)\w{0,2}-)$")
BEFORE_PARTY = re.compile(r"(?:\w\.? v\.?|[\w»] против) «?$")
AFTER_PARTY = re.compile(r"(?:,? (?:LLC|Inc|Corp|Ltd)\.?)? v\.? [A-Z]|»? против «?[А-ЯЁA-Z]")
AFTER_TRADER = re.compile(rf"[ .]?{any_of(SERVICES)}{END}")
BANK_DETAILS = re.compile(r"\b(?:[рк]/сч?|бик)\b")


class Mention(Struct, frozen=True):
    """A name with its edition. It is `doubtful` where its small letter makes it an ordinary word."""

    start: int
    end: int
    name: Name
    doubtful: bool
    bare: bool

    @property
    def is_first_name(self) -> bool:
        return self.bare and self.name.spellings[0] in PERSONAL

    def is_person(self, text: str) -> bool:
        """Claude Martin, Mr Claude, «Фемида Аркадьевна»."""
        if not self.is_first_name:
            return bool(PATRONYMIC.match(text, self.end))
        surname = SURNAME.match(text, self.end)
        titled = BEFORE_PERSON.search(text, max(0, self.start - 20), self.start)
        return bool(titled or (surname and fold(surname[1]) not in EVERYDAY and not is_known(surname[1])))

    def is_litigant(self, text: str) -> bool:
        """A vendor in the name of a case, which a rater has to check: Lloyd v Google."""
        sued = BEFORE_PARTY.search(text, max(0, self.start - 20), self.start)
        return self.name.vendor and bool(sued or AFTER_PARTY.match(text, self.end))

    def is_trader(self, low: str) -> bool:
        """A well-known vendor in its other trade: Microsoft Word, «р/с в ПАО Сбербанк»."""
        banks = BANK_DETAILS.search(low, max(0, self.start - 80), self.end + 80)
        return self.name.vendor and self.name.known and bool(banks or AFTER_TRADER.match(low, self.end))


class Finder:
    def __init__(self, models: Iterable[str], families: Iterable[str]) -> None:
        names = names_of(models, families)
        self.by_group = [name for name in names for _pattern in name.patterns]
        # An empty group after each pattern says which one matched, and where its edition starts.
        products, vendors = (
            "|".join(f"{pattern}()" for name in names if name.vendor == vendor for pattern in name.patterns)
            for vendor in (False, True)
        )
        self.pattern = re.compile(
            rf"{START}(?=\w)(?:(?:{products})(?:(?:{NUMBER}|{SUFFIX}){END}){{0,6}}"
            rf"|(?:{vendors})(?:{SUFFIX}{END}){{0,3}}){END}"
        )

    def mentions(self, text: str, low: str) -> list[Mention]:
        """In order. `low` is the text, folded. A glued word, like «СберЮрист», mentions any name in it."""
        found = list(self.standing_apart(text, low))
        starts = {mention.start for mention in found}
        for word in GLUED.finditer(text) if re.search("[A-ZА-ЯЁ](?<=[a-zа-яё].)", text) else ():
            if word.start() not in starts and (name := name_inside(self, word[0])):
                found.append(Mention(word.start(), word.end(), name, doubtful=False, bare=False))
        return sorted(found, key=lambda mention: mention.start)

    def standing_apart(self, text: str, low: str) -> Iterator[Mention]:
        at = 0
        while match := self.pattern.search(low, at):
            index = match.lastindex or 0
            name, start, end = self.by_group[index - 1], match.start(), match.end(index)
            everyday, needs_capital = reading(name, low[start:end])
            bare = end == match.end()
            # Meta-analysis has its capital from the sentence.
            compound = bare and re.match(r"-[a-z]", text[end : end + 2])
            # PHI is health information.
            acronym = bare and end - start <= 3 and text[start:end].isupper() and name.spellings[0].istitle()
            doubtful = needs_capital and bool(compound or acronym or not text[start].isupper())
            # What is no name must not hide one that starts inside it: «у Юриши» sounds like `yurisha`.
            at = start + 1 if everyday or doubtful else match.end()
            if not everyday:
                yield Mention(start, match.end(), name, doubtful, bare)


@lru_cache(4096)
def name_inside(finder: Finder, word: str) -> Name | None:
    """Not a name that is also a word: MetaMask has nothing to do with Meta."""
    apart = HUMP.sub(" ", word)
    low = fold(apart)
    inside = finder.standing_apart(apart, low)
    for mention in inside:
        name, spelled = mention.name, low[mention.start : mention.end]
        # The second word of `acme-femida-7b` is in doubt only for its place.
        own = not name.known and len(spelled) > 4 and not name.words[1].fullmatch(spelled)
        if own or not reading(name, spelled)[1]:
            return name
    return None


@lru_cache(4096)
def reading(name: Name, word: str) -> tuple[bool, bool]:
    """Whether this spelling of a name is an everyday word, and whether it is a name only with a capital."""
    everyday, rarer = name.words
    # Short names sound like many words, and so do the letters of two words together.
    by_chance = (len(word) < 6 or " " in word) and not re.fullmatch(any_of(name.spellings), word)
    return bool(everyday.fullmatch(word)), bool(name.likely_a_word or by_chance or rarer.fullmatch(word))
