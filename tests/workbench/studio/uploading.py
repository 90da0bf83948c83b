"""Uploading files and confirming their columns, as a researcher does."""

from django.core.files.uploadedfile import SimpleUploadedFile


def file(text, name="data.csv", encoding="utf-8"):
    return SimpleUploadedFile(name, text if isinstance(text, bytes) else text.encode(encoding))


def create(client, *files, preset="hallucination", title="Pilot"):
    return client.post("/new-study/", {"title": title, "preset": preset, "files": files}, follow=True)


def press(client, page, action="import", *, read_as=None, **fields):
    """Submit the mapping as the page shows it, with `read_as` changing some columns."""
    rows = [row for table in page.context["tables"] for row in table["rows"]]
    shown = {row["input"]: (read_as or {}).get(row["column"].name, row["chosen"]) for row in rows}
    shown["encoding"] = page.context["options"].encoding
    return client.post(page.request["PATH_INFO"], shown | fields | {"action": action}, follow=True)
