"""Every route of the product, found by walking the URL configuration, so that a new one cannot be missed."""

from dataclasses import dataclass

from django.urls import URLResolver, get_resolver, reverse


@dataclass(frozen=True)
class Route:
    name: str
    pattern: str
    parameters: tuple[str, ...]

    def url(self, **values):
        """The address for these parameter values. Values that the route has no use for are ignored."""
        missing = [name for name in self.parameters if name not in values]
        assert not missing, f"this test needs a value for {missing} to reach {self.pattern}"
        return reverse(self.name, kwargs={name: values[name] for name in self.parameters})


def routes():
    def walk(entries, pattern, parameters):
        for entry in entries:
            here = pattern + str(entry.pattern), (*parameters, *entry.pattern.regex.groupindex)
            if isinstance(entry, URLResolver):
                yield from walk(entry.url_patterns, *here)
            else:
                assert entry.name, f"{here[0]} needs a name"
                yield Route(entry.name, *here)

    return list(walk(get_resolver().url_patterns, "/", ()))
