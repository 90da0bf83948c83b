"""The names of models and vendors, well-known ones and the study's own, and where a text mentions them."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from msgspec import Struct

from annotation.families import family_of
from annotation.masking.everyday import ALSO_WORDS, EVERYDAY, TECHNICAL, WORDLIKE
from annotation.masking.inflection import END, START, any_of, fold, forms
from annotation.masking.transliteration import sounds

# Family -> its vendor's names, and its models'. A slash parts the spellings of one name.
KNOWN = {
    "OpenAI": ("OpenAI/ОпенАИ/Опен Эй Ай", "ChatGPT/GPT/ЧатГПТ/ЧатGPT/Чат Джипити/ГПТ/Джипити"),
    "Anthropic": ("Anthropic/Антропик/Энтропик", "Claude/Клод/Клауд, Sonnet/Соннет, Opus, Haiku"),
    "Google": ("Google/Гугл, DeepMind", "Gemini/Джемини/Гемини, Gemma/Джемма, Bard"),
    "Meta": ("Meta, Facebook", "Llama/Ллама, Meta AI"),
    "Mistral": ("", "Mistral/Мистраль, Mixtral, Codestral, Le Chat"),
    "DeepSeek": ("", "DeepSeek/Дипсик/深度求索"),
    "Alibaba": ("Alibaba/Алибаба/阿里云", "Qwen/Квен/Tongyi Qianwen/通义千问"),
    "Microsoft": ("Microsoft/Майкрософт", "Phi, Copilot, Bing Chat"),
    "xAI": ("xAI", "Grok/Грок"),
    "Cohere": ("Cohere", "Command R"),
    "Moonshot": ("Moonshot", "Kimi/Кими"),
    "Zhipu": ("Zhipu", "ChatGLM/GLM"),
    "Baidu": ("Baidu", "ERNIE Bot/文心一言"),
    "NVIDIA": ("NVIDIA", "Nemotron"),
    "Amazon": ("Amazon", ""),
    "IBM": ("IBM", ""),
    "Perplexity": ("", "Perplexity"),
    "LMSYS": ("LMSYS", "Vicuna"),
    "Yandex": ("Yandex/Яндекс", "YandexGPT/YaGPT/ЯндексГПТ/ЯндексGPT/Яндекс Джипити, Алиса/Alice AI"),
    "Sber": ("Sber/Sberbank/SberDevices/Сбер/Сбербанк/СберДевайс", "GigaChat/ГигаЧат"),
    "T-Bank": ("T-Bank/Т-Банк", "T-lite, T-pro"),
    "MTS": ("MTS AI/МТС", "Cotype"),
    "Saiga": ("", "Saiga/Сайга"),
    "Vikhr": ("", "Vikhr"),
}
# Also the names of people.
PERSONAL = ("Claude", "Gemma", "Kimi", "Bard", "Mistral", "Алиса")
# These name nothing outside this trade. A model may take one for its own, so every study hides them.
UNMISTAKABLE = (
    "ChatGPT Mixtral Codestral DeepSeek Qwen ChatGLM Nemotron GigaChat YandexGPT Cotype OpenAI Anthropic"
).split()

# «Claude 3.5 Sonnet» is one name. After a space only a version or a size is a part of it, and not «30 дней».
NUMBER = r"[_:-]?v?\d[a-zа-я0-9]{0,8}(?:\.\d[a-z0-9]{0,4}){0,2}| v?\d(?:\.\d)?[a-zо]?| \d+[bб]"
SUFFIX = (
    r"[ _:-]?(?:r1|sonnet|opus|haiku|instant|pro|flash|ultra|nano|mini|turbo|max|lite|plus|large|medium|small"
    r"|instruct|chat|coder|preview|oss|ai|gpt|llm|bot|cloud|labs?|research|deepmind|code|advanced"
    r"|про(?! \w)|макс|лайт|гпт|бот)"
)
WORD = re.compile(r"[^\W\d_]+")
SURNAME = re.compile(r" (?!(?i:vs|versus|against|or|против|или)\b)(?:[A-ZА-ЯЁ]\. ?)?([A-ZА-ЯЁ][^\W\d]+)")
PATRONYMIC = re.compile(r" [А-ЯЁ][а-яё]+(?:[ое]вн|[ое]вич|ичн)[а-я]{0,2}\b")
BEFORE_PERSON = re.compile(r"\b(?:(?:Mrs?|Ms|Dr)\.? |[A-ZА-ЯЁ][a-zа-яё]+-)$")
BEFORE_PARTY = re.compile(r"(?:\w\.? v\.?|[\w»] против) «?$")
AFTER_PARTY = re.compile(r"(?:,? (?:LLC|Inc|Corp|Ltd)\.?)? v\.? [A-Z]|»? против «?[А-ЯЁA-Z]")


class Name(Struct, frozen=True, dict=True):
    """`hidden` is true of the study's own names, which are also found by their sound.

    A `vendor` may be a party to a contract. A name that is `likely_a_word` counts only with a capital.
    """

    spellings: tuple[str, ...]
    hidden: bool = True
    vendor: bool = False
    known: bool = False
    likely_a_word: bool = False

    @cached_property
    def patterns(self) -> list[str]:
        """Three letters sound like too much: Phi is not the end of Wi-Fi."""
        longest_first = sorted(self.spellings, key=len, reverse=True)
        heard = [
            sounds(fold(name)) for name in longest_first if self.hidden and (len(name) > 3 or not self.known)
        ]
        return [*filter(None, map(forms, longest_first)), *heard]

    @cached_property
    def words(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        """The everyday words, and the rarer ones, that this name can be taken for: `pravo` is «право»."""
        sounds_like = re.compile("|".join(self.patterns)).fullmatch
        everyday, rarer = (re.compile(any_of(filter(sounds_like, words))) for words in (EVERYDAY, ALSO_WORDS))
        return everyday, rarer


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
        return bool(titled or (surname and fold(surname[1]) not in EVERYDAY))

    def is_litigant(self, text: str) -> bool:
        """A vendor in the name of a case, which a rater has to check: Lloyd v Google."""
        sued = BEFORE_PARTY.search(text, max(0, self.start - 20), self.start)
        return self.name.vendor and bool(sued or AFTER_PARTY.match(text, self.end))


class Names:
    def __init__(self, models: Iterable[str], families: Iterable[str]) -> None:
        models, families = ({name.strip() for name in names} for names in (models, families))
        kin = {family_of(word) for model in models for word in (model, *WORD.findall(model))} | families
        names = [*known_names(kin, fold(" ; ".join(models | families))), *own_names(models, families)]
        # Models before vendors, and the longest first: «Яндекс GPT» is not «Яндекс».
        names = sorted(set(names), key=lambda n: (n.vendor, -max(map(len, n.spellings)), repr(n)))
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

    def mentions(self, text: str, low: str) -> Iterator[Mention]:
        """`low` is the text, folded."""
        at = 0
        while match := self.pattern.search(low, at):
            index = match.lastindex or 0
            name, start, end = self.by_group[index - 1], match.start(), match.end(index)
            everyday, needs_capital = reading(name, low[start:end])
            bare = end == match.end()
            # Meta-analysis has its capital from the sentence.
            compound = bare and re.match(r"-[a-z]", text[end : end + 2])
            doubtful = needs_capital and bool(compound or not text[start].isupper())
            # What is no name must not hide one that starts inside it: «у Юриши» sounds like `yurisha`.
            at = start + 1 if everyday or doubtful else match.end()
            if not everyday:
                yield Mention(start, match.end(), name, doubtful, bare)


@lru_cache(4096)
def reading(name: Name, word: str) -> tuple[bool, bool]:
    """Whether this spelling of a name is an everyday word, and whether it is a name only with a capital."""
    everyday, rarer = name.words
    # Short names sound like many words, and so do the letters of two words together.
    by_chance = (len(word) < 6 or " " in word) and not re.fullmatch(any_of(name.spellings), word)
    return bool(everyday.fullmatch(word)), bool(name.likely_a_word or by_chance or rarer.fullmatch(word))


def spellings_in(listed: str) -> list[tuple[str, ...]]:
    return [tuple(name.split("/")) for name in listed.split(", ") if name]


def named_in(text: str, *listed: str) -> bool:
    """Whether a folded text has one of the names in these lists of `KNOWN`."""
    spellings = [spelling for names in listed for name in spellings_in(names) for spelling in name]
    return bool(re.search(rf"(?<![a-zа-я]){any_of(spellings)}(?![a-zа-я])", text))


def known_names(kin: set[str], study: str) -> Iterator[Name]:
    for family, (vendors, models) in KNOWN.items():
        own = family in kin or named_in(study, vendors, models)
        for listed in (vendors, models):
            for spellings in spellings_in(listed):
                yield Name(spellings, own or spellings[0] in UNMISTAKABLE, listed is vendors, known=True)


def is_known(name: str) -> bool:
    return any(named_in(fold(name), *listed) for listed in KNOWN.values())


def is_label(name: str) -> bool:
    """Whether a name is all everyday words, like `human`, `zero-shot` or «Вариант 2»."""
    words = WORD.findall(fold(name))
    sized = re.search(r"\d[bб]\b", fold(name))
    return not sized and all(word in EVERYDAY or len(word) < 3 or is_inflected(word) for word in words)


def is_inflected(word: str) -> bool:
    """«Базовый» for «базовая», and `contracts`."""
    stem = re.sub("(?:ый|ий|ой|ое|ые|ы|и|а|ом|s)$", "", word)
    return stem != word and not EVERYDAY.isdisjoint((stem, stem + "ая", stem + "яя"))


def stem_of(name: str) -> str:
    """The `femida` of `legal-femida-7b-chat`. What follows a well-known name only describes it."""
    for word in WORD.findall(name):
        if is_known(word):
            break
        if not is_label(word) and fold(word) not in TECHNICAL:
            return word
    return ""


def own_names(models: set[str], families: set[str]) -> Iterator[Name]:
    for model in models:
        *path, name = model.split("/")
        if re.match(r"o\d\b", name):
            yield Name((name[:2],))
        if stem := stem_of(name):
            yield Name((stem,), likely_a_word=len(stem) < 4 or bool(WORDLIKE.fullmatch(fold(stem))))
        if not is_label(name) and not WORD.fullmatch(name):
            yield Name((name,))
        if path and (owner := stem_of(path[-1])):
            yield Name((owner,), vendor=True, likely_a_word=True)
    for family in families:
        if stem := stem_of(family):
            yield Name((family, stem) if stem != family else (stem,), vendor=True, likely_a_word=" " in family)
