"""What is wrong with a table, or with an import, as a whole. A row's faults are found as it is read."""

import difflib

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.files import cells, columns, draft
from annotation.files.columns import Layout, listed
from annotation.files.guessing import doubts
from annotation.files.headers import QUOTED, normal
from annotation.files.options import Unstated
from annotation.files.plan import Plan

COLUMN_OPTION = "--column HEADER=FIELD"
NAMES_OPTION = f"--people NAME,NAME, --column HEADER=CRITERION@final, {COLUMN_OPTION}"
TEXT_FIELDS = ("prompt", "response")


def check_tables(plan: Plan) -> None:
    """Refuse what is wrong with a table as a whole, before reading its rows."""
    used = {key for one in plan.all_layouts for key in columns.stated_for(one.table, plan.options).values()}
    used |= {f"{table.name}:{column}" for table in plan.skipped for column in table.columns}
    for key in plan.options.columns.keys() - used:
        raise InputError(_("No table has a column “%(column)s”.") % {"column": cells.storable(key[:200])})
    filled = [layout for layout in plan.layouts if layout.table.rows]
    for layout in plan.layouts:
        if not layout.table.rows and (not filled or (layout.table.kind == "responses" and not plan.has_stored)):
            raise InputError(_("%(file)s has no rows.") % {"file": layout.table.name})
    givers = plan.item_layouts()
    # Tasks that no table of responses uses must be responses whose column was not recognized.
    for layout in givers or plan.of_kind("tasks"):
        _check_responses(plan, layout)
    for layout in plan.of_kind("tasks"):
        if layout.table.kind is None and "model" in layout.column_of:
            raise no_column(plan, layout, "response")
    for layout in filled:
        texts = plan.gives_texts(layout)
        ask(plan, layout)
        if layout.kind in ("ratings", "verdicts") or layout.sources or layout.names_source:
            _check_labels(plan, layout)
        if not texts and layout.column_of.keys().isdisjoint(("id", *QUOTED)):
            raise no_column(plan, layout, "id")
    if plan.options.states_source and not any(layout.has_unowned_answers for layout in plan.layouts):
        if filled and not any(layout.sources for layout in filled):
            raise _no_answers(plan, filled[0], [criterion.key for criterion in plan.spec.criteria])
        raise InputError(
            _("A source was stated, but no table has answers without a rater or judge column of its own.")
        )


def questions(plan: Plan, layout: Layout) -> list[str]:
    """About the columns that could mean two things, and were not stated."""
    if not layout.table.rows:
        return []
    texts, stated = plan.gives_texts(layout), columns.stated_for(layout.table, plan.options)
    return [
        *(why for field, why in layout.doubts.items() if texts or field not in TEXT_FIELDS),
        *(doubts.about_texts(layout, stated) if texts else doubts.about_ids(layout, stated, plan.catalog)),
        *doubts.about_sources(layout, stated),
        *doubts.about_names(layout, stated, plan.options.people),
    ]


def ask(plan: Plan, layout: Layout) -> None:
    if asked := questions(plan, layout):
        draft = rubric_draft(plan) if layout.sources and layout.doubts else ()
        option = NAMES_OPTION if any(whose and ":" not in whose for whose in layout.sources) else COLUMN_OPTION
        raise Unstated(option, *asked, *draft)


def _check_responses(plan: Plan, layout: Layout) -> None:
    name, has = layout.table.name, layout.column_of.keys()
    if not layout.has_responses:
        # A report needs no texts, but a text in a column of an unknown name must not be dropped.
        prose = any(len(cells.text(v)) > 60 for c in layout.unused for v in layout.table.values(c, 50))
        if layout.kind == "tasks" or "id" not in has or prose or ("prompt" in has and layout.unused):
            raise _no_responses(plan, layout)
    if layout.models and "response" in has:
        raise Unstated(
            COLUMN_OPTION,
            _("%(file)s has a column for each model, but “%(column)s” names none. Say whose it is, or hide it.")
            % {"file": name, "column": layout.column_of["response"]},
        )
    if plan.needs_model(layout) and not plan.default_model(layout):
        about_others = _("If it only rates responses that come from another file, name it “ratings”.")
        raise Unstated(
            "--model NAME",
            _("%(file)s does not say which model answered. Add a model column, or state the model.")
            % {"file": name},
            *([about_others] if layout.answered and (plan.has_stored or len(plan.layouts) > 1) else []),
        )
    if ("model_b" in has or "response_b" in has) and not plan.spec.has_pairs:
        raise InputError(
            _(
                "%(file)s holds pairs, so the rubric needs a criterion of the kind preference, in place of "
                "its questions about one response. In the rubric editor, start over from Pairs, or pass "
                "--rubric pairs."
            )
            % {"file": name},
            *rubric_draft(plan, pairs=True),
        )
    if plan.spec.has_pairs and not ("model_b" in has and not layout.models) and len(layout.models) != 2:
        raise Unstated(
            COLUMN_OPTION,
            _(
                "The rubric compares pairs, so each row of %(file)s needs two responses: a column for "
                "each of two models, or the columns model_a, response_a, model_b and response_b."
            )
            % {"file": name},
        )
    has_checks = "checklist" in has or plan.answers.gold_checks or plan.of_kind("tasks")
    # Beside other questions a checklist may stay empty, but not while a hidden column may be holding it.
    overlooked = plan.answers.wants_checks and layout.unused
    # Stored tasks lend theirs.
    if (plan.answers.needs_checks or overlooked) and not (has_checks or plan.has_stored):
        error = no_column(plan, layout, "checklist")
        if plan.skipped or len(plan.layouts) > 1:
            error.problems.append(
                _("The checks may also have a sheet of their own, with the task’s id and no answers.")
            )
        raise error


def _check_labels(plan: Plan, layout: Layout) -> None:
    name = layout.table.name
    answered = {field.partition(".")[0] for fields in layout.sources.values() for field in fields}
    absent = [criterion.key for criterion in plan.spec.criteria if criterion.key not in answered]
    strays = plan.default_rubric and absent and layout.kind != "responses"
    if not (
        layout.sources
        or layout.table.kind
        or layout.names_source
        or plan.has_stored
        or plan.of_kind("responses")
    ):
        raise no_column(plan, layout, "response")
    if not layout.sources or (strays and draft.answer_columns(layout).keys() & set(layout.unused)):
        raise _no_answers(plan, layout, absent)
    stated = columns.stated_for(layout.table, plan.options)
    for column in (column for column in layout.unused if column not in stated):
        for key in difflib.get_close_matches(normal(column), absent, 1, 0.85):
            raise Unstated(
                COLUMN_OPTION,
                _("%(file)s has no column %(key)s, but has “%(column)s”. Rename it, or map it.")
                % {"file": name, "key": key, "column": column},
            )
    by_row = any(not columns.who_and_about(whose)[0] for whose in layout.sources)
    people = [whose for whose in layout.sources if whose != "final" and not whose.startswith("judge:")]
    if people and not by_row and (raters := layout.column_of.get("rater")) and layout.table.values(raters, 1):
        raise Unstated(
            COLUMN_OPTION,
            _(
                "In %(file)s, “%(column)s” names each row’s rater, but all the answers are read as someone "
                "else’s: %(names)s. Read that rater’s columns as plain answers, or hide “%(column)s”."
            )
            % {"file": name, "column": raters, "names": listed(people)},
        )
    if layout.needs_source and not plan.options.states_source:
        raise Unstated(
            "--column HEADER=rater, --rater NAME, --judge NAME, --final",
            _(
                "%(file)s does not say whose answers it holds. Point out its rater or judge column, or state "
                "the source: a person, a judge or final labels."
            )
            % {"file": name},
        )


def _no_answers(plan: Plan, layout: Layout, keys: list[str]) -> InputError:
    wanted = ", ".join(columns.named(key, plan.spec) for key in keys)
    aside = _("If this table is no part of the study, leave it out: hide every one of its columns.")
    beside_others = len(plan.layouts) > 1 and layout.kind != "responses" and not layout.sources
    return Unstated(
        COLUMN_OPTION,
        _("%(file)s has no column for %(keys)s. Its columns are: %(columns)s.")
        % {"file": layout.table.name, "keys": wanted, "columns": listed(layout.table.columns)},
        *([aside] if beside_others else []),
        *rubric_draft(plan),
    )


def _no_responses(plan: Plan, layout: Layout) -> InputError:
    error = no_column(plan, layout, "response")
    if layout.kind == "tasks" and "model" not in layout.column_of:
        error.problems.append(
            _(
                "If these are tasks that no model has answered yet, have models answer them: from the "
                "Import page, or with blindbench generate."
            )
        )
    return error


def no_column(plan: Plan, layout: Layout, field: str) -> InputError:
    message = _("%(file)s has no column %(field)s. Its columns are: %(columns)s. Say which one holds it.")
    if field == "checklist":
        message += " " + _("If its checks are in several columns, choose it for each.")
    return Unstated(
        f"--column HEADER={field}" + (", --column HEADER=response@MODEL" if field == "response" else ""),
        message
        % {
            "file": layout.table.name,
            "field": columns.named(field, plan.spec),
            "columns": listed(layout.table.columns),
        },
    )


def rubric_draft(plan: Plan, *, pairs: bool = False) -> list[str]:
    answering = [one for one in plan.layouts if one.kind in ("ratings", "verdicts") or one.names_source]
    answering = answering or (plan.layouts if plan.options.states_source else [])
    if not plan.default_rubric or not (settings := draft.draft_settings(answering, pairs=pairs)):
        return []
    advice = _("The default rubric does not fit. Complete this draft, and save it as study.toml:")
    return [f"{advice}\n\n{settings}"]
