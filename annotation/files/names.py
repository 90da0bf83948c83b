"""One spelling for each model, person, judge, split and tag."""

import unicodedata
from collections.abc import Iterable, Mapping


class Names:
    """`Anna` and `anna` are one person. Kept apart, she would fill two seats and agree with herself."""

    def __init__(self, stored: Iterable[str] = ()) -> None:
        self.spellings = {name: name for name in stored}
        self.first = {_folded(name): name for name in self.spellings}

    @classmethod
    def of_people(cls, people: Mapping[str, str]) -> "Names":
        """From every name that a person has had to their present one."""
        names = cls(people.values())
        names.first = {_folded(old): name for old, name in people.items()} | names.first
        return names

    def __call__(self, name: str) -> str:
        """The stored spelling, else the first one met."""
        if name not in self.spellings:
            self.spellings[name] = self.first.setdefault(_folded(name), name)
        return self.spellings[name]

    @property
    def merged(self) -> list[str]:
        return [f"{name} → {kept}" for name, kept in self.spellings.items() if name != kept]


def _folded(name: str) -> str:
    words = " ".join(unicodedata.normalize("NFKC", name).casefold().replace("ё", "е").split())
    # «Иванова А. П.» is «Иванова А.П.»
    return words.replace(". ", ".").removesuffix(".") or words
