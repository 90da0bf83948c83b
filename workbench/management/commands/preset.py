import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _
from msgspec.structs import replace

from annotation import commands
from annotation.errors import InputError
from annotation.files.sources import read_spec
from annotation.files.writing import settings_text
from annotation.presets import EXAMPLE_ONLY, PRESETS, preset_files, preset_folder, preset_spec


class Command(commands.Command):
    help = "List the protocols, or write one’s study.toml to start from."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", metavar="PRESET")
        parser.add_argument(
            "-o", "--output", type=Path, metavar="FOLDER", help="without it, study.toml is printed"
        )
        parser.add_argument(
            "--language", choices=("en", "ru"), help="of the rubric, the guidelines and the example"
        )
        parser.add_argument("--example", action="store_true", help="also write a small synthetic study")

    def handle(
        self, *, name: str | None, output: Path | None, language: str | None, example: bool, **arguments: Any
    ) -> None:
        if name is None:
            self.stdout.write("\n".join(f"{preset.name:<24}{preset.description}" for preset in PRESETS))
            return
        spec, source = preset_spec(name, language), preset_folder(name)
        if output is None:
            if example:
                raise InputError(_("An example is several files. Name a folder for them with -o."))
            self.stdout.write(settings_text(spec))
            return
        folder = Path(output)
        if (folder / "study.toml").exists() or (example and any(folder.glob("*"))):
            raise InputError(_("%(path)s already holds a study. Name another folder.") % {"path": folder})
        folder.mkdir(parents=True, exist_ok=True)
        if example:
            own = read_spec(source / "study.toml")
            spec = replace(spec, **{setting: getattr(own, setting) for setting in EXAMPLE_ONLY})
            for table in preset_files(name, language).values():
                if table.suffix != ".toml":
                    shutil.copyfile(table, folder / table.name)
        (folder / "study.toml").write_text(settings_text(spec), encoding="utf-8")
        self.stdout.write(_("Wrote %(path)s") % {"path": folder})
