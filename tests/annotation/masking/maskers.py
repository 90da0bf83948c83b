"""A study's masker, and what it shows."""

from annotation.masking import MASK, Masker

MASKER = Masker(
    terms=["КонсультантПлюс", "Гарант", "LexBot", "Правовая Сова", "Кодекс Онлайн", "C++ Counsel"],
    domains=["https://www.lexbase.example/search", "право.example"],
    models=["acme/lexa-7b-chat", "human", "base", "legal-bert", "Аврора"],
    families=["Acme", "Human"],
)


def shown(text, **options):
    return MASKER.mask(text, **options).text.replace(MASK, "#")
