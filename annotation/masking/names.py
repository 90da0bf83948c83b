"""The names of models and vendors, well-known ones and the study's own."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from msgspec import Struct
from msgspec.structs import replace

from annotation.families import family_of
from annotation.masking.everyday import ALSO_WORDS, EVERYDAY, TECHNICAL, WORDLIKE, is_everyday
from annotation.masking.inflection import any_of, fold, forms
from annotation.masking.transliteration import sounds

# Family -> its vendor's names, and its models'. A slash parts the spellings of one name.
KNOWN = {
    "OpenAI": ("OpenAI/ОпенАИ/Опен Эй Ай", "ChatGPT/GPT/ЧатГПТ/ЧатGPT/Чат Джипити/ГПТ/Джипити"),
    "Anthropic": ("Anthropic/Антропик/Энтропик", "Claude/Клод/Клауд, Sonnet/Соннет, Opus/Опус, Haiku/Хайку"),
    "Google": ("Google/Гугл, DeepMind", "Gemini/Джемини/Гемини, Gemma/Джемма, Bard"),
    "Meta": ("Meta, Facebook", "Llama/Ллама, Meta AI"),
    "Mistral": ("", "Mistral/Мистраль, Mixtral, Codestral, Le Chat"),
    "DeepSeek": ("", "DeepSeek/Дипсик/深度求索"),
    "Alibaba": ("Alibaba/Алибаба/阿里云", "Qwen/Квен/Tongyi Qianwen/Тунъи Цяньвэнь/通义千问, Tongyi/Тунъи"),
    "Microsoft": ("Microsoft/Майкрософт", "Phi, Copilot, Bing Chat"),
    "xAI": ("xAI/x.ai", "Grok/Грок"),
    "Cohere": ("Cohere", "Command R, Command A"),
    "Moonshot": ("Moonshot/月之暗面", "Kimi/Кими"),
    "Zhipu": ("Zhipu/Z.ai/Z-ai/智谱", "ChatGLM, GLM"),
    "Baidu": ("Baidu", "ERNIE Bot/文心一言"),
    "NVIDIA": ("NVIDIA", "Nemotron"),
    "Amazon": ("Amazon", "Amazon Nova/Nova Micro/Nova Lite/Nova Pro/Nova Premier"),
    "IBM": ("IBM", ""),
    "Perplexity": ("", "Perplexity"),
    "LMSYS": ("LMSYS", "Vicuna"),
    "Yandex": (
        "Yandex/Яндекс",
        "YandexGPT/YaGPT/ЯндексГПТ/ЯндексGPT/Яндекс Джипити, Алиса/Alice AI, Нейро, Нейроюрист",
    ),
    "Sber": ("Sber/Sberbank/SberDevices/Сбер/Сбербанк/СберДевайс", "GigaChat/ГигаЧат, GigaLegal, Гига"),
    "T-Bank": ("T-Bank/Т-Банк/Tinkoff/Тинькофф/T-Tech/Т-Технологии", "T-lite, T-pro"),
    "MTS": ("MTS AI/МТС/MWS AI", "Cotype"),
    "Saiga": ("", "Saiga/Сайга"),
    "Vikhr": ("", "Vikhr"),
}
# Also the names of people.
PERSONAL = ("Claude", "Gemma", "Kimi", "Bard", "Mistral", "Алиса")
# These name nothing outside this trade. A model may take one for its own, so every study hides them.
UNMISTAKABLE = (
    "ChatGPT Mixtral Codestral DeepSeek Qwen ChatGLM Nemotron GigaChat YandexGPT Cotype OpenAI Anthropic"
).split()
# What follows a vendor's name in that of a service which any model may mention, and which is no model.
SERVICES = (
    "Word Excel Office Outlook Teams Windows Docs Drive Sheets Forms Maps Play Pay Ads Analytics Workspace "
    "Онлайн Бизнес Банк Карты Диск Почта Документы Формы Такси Маркет Еда Доставка Директ Метрика Недвижимость"
).split()

WORD = re.compile(r"[^\W\d_]+")
HUMP = re.compile("(?<=[a-zа-яё])(?=[A-ZА-ЯЁ])")
COMPANY_ENDING = re.compile("(?<=[a-z])(?:Tech|AI|Labs?|Team|Research|Inc)$")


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
        """Three letters sound like too much: Phi is not the end of Wi-Fi, nor Z.ai «за и против»."""
        longest_first = sorted(self.spellings, key=len, reverse=True)
        heard = [
            sounds(fold(name))
            for name in longest_first
            if self.hidden and (sum(map(str.isalnum, name)) > 3 or not self.known)
        ]
        return [*filter(None, map(forms, longest_first)), *heard]

    @cached_property
    def words(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        """The everyday words, and the rarer ones, that this name can be taken for: `pravo` is «право»."""
        sounds_like = re.compile("|".join(self.patterns)).fullmatch
        everyday, rarer = (re.compile(any_of(filter(sounds_like, words))) for words in (EVERYDAY, ALSO_WORDS))
        return everyday, rarer


def names_of(models: Iterable[str], families: Iterable[str]) -> list[Name]:
    """Every name to look for in a study of these models."""
    models, families = ({name.strip() for name in names} for names in (models, families))
    kin = {family_of(word) for model in models for word in (model, *WORD.findall(model))} | families
    study = " ; ".join(models | families)
    names = [*known_names(kin, fold(f"{study} ; {HUMP.sub(' ', study)}")), *own_names(models, families)]
    # One word may come from two models, and is then as sure as the surer makes it.
    names = [n for n in names if not (n.likely_a_word and replace(n, likely_a_word=False) in names)]
    # Models before vendors, and the longest first: «Яндекс GPT» is not «Яндекс».
    return sorted(set(names), key=lambda n: (n.vendor, -max(map(len, n.spellings)), repr(n)))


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


@lru_cache(4096)
def is_known(name: str) -> bool:
    return any(named_in(fold(name), *listed) for listed in KNOWN.values())


def is_label(name: str) -> bool:
    """Whether a name is all everyday words, like `human`, `zero-shot` or «Вариант 2»."""
    low = fold(name)
    return not re.search(r"\d[bб]\b", low) and all(
        len(word) < 3 or is_everyday(word) for word in WORD.findall(low)
    )


def stems_of(name: str) -> list[str]:
    """The `femida` of `legal-femida-7b-chat` and of `gpt-4o-femida`."""
    return [
        word for word in WORD.findall(name) if not (is_label(word) or fold(word) in TECHNICAL or is_known(word))
    ]


def own_names(models: set[str], families: set[str]) -> Iterator[Name]:
    for model in models:
        *path, name = model.split("/")
        if re.match(r"o\d\b", name):
            yield Name((name[:2],))
        if not is_label(name) and not WORD.fullmatch(name):
            yield Name((name,))
        for index, stem in enumerate(stems_of(name)):
            # Surely a name is the word that stands alone, or first in one with a version.
            sure = stem == name or (
                not index and re.search(r"\d", name) and not is_known(name.partition(stem)[0])
            )
            yield Name((stem,), likely_a_word=not sure or len(stem) < 4 or bool(WORDLIKE.fullmatch(fold(stem))))
        for owner in stems_of(path[-1]) if path else ():
            yield Name((owner,), vendor=True, likely_a_word=True)
            # `AvitoTech` is Avito.
            if (short := COMPANY_ENDING.sub("", owner)) != owner and stems_of(short):
                yield Name((short,), vendor=True, likely_a_word=True)
    for family in families:
        for stem in stems_of(family)[:1]:
            yield Name((family, stem) if stem != family else (stem,), vendor=True, likely_a_word=" " in family)
