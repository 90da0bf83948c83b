"""The command-line options of every command that reads files."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.files.options import ReadOptions
from annotation.files.sources import read_spec
from annotation.presets import preset_spec
from annotation.rubric.spec import StudySpec


def add_read_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading files")
    group.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="HEADER=FIELD",
        help="what a column holds, such as Reply=response or Anna=hallucination@Anna; may be repeated",
    )
    group.add_argument("--encoding", default="", help="such as cp1251; detected by default")
    group.add_argument("--rubric", metavar="PRESET-OR-TOML", help="settings to use in place of study.toml")
    group.add_argument("--model", default="", help="the model of rows that name none")
    group.add_argument(
        "--people",
        default="",
        metavar="NAME,NAME",
        help="the names in headers, as in 'Quality (Anna)', that are those of raters",
    )
    source = group.add_mutually_exclusive_group()
    source.add_argument(
        "--rater",
        default="",
        help="the person whose answers a file with no rater column holds; '*' takes each table's name",
    )
    source.add_argument("--judge", default="", help="the judge whose answers a file with no judge column holds")
    source.add_argument("--final", action="store_true", help="such a file holds final labels")


def read_options(arguments: dict[str, Any]) -> ReadOptions:
    columns = {}
    for pair in arguments["column"]:
        header, equals, target = pair.rpartition("=")
        if not equals:
            raise InputError(_("Write --column as HEADER=FIELD, not “%(value)s”.") % {"value": pair})
        columns[header.strip()] = target
    stated = {name: arguments[name] for name in ("encoding", "model", "rater", "judge", "final")}
    people = tuple(filter(None, map(str.strip, arguments["people"].split(","))))
    return ReadOptions(columns=columns, people=people, **stated)


def stated_spec(arguments: dict[str, Any]) -> StudySpec | None:
    if not (name := arguments["rubric"]):
        return None
    return read_spec(Path(name)) if name.lower().endswith(".toml") else preset_spec(name)
