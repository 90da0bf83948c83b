"""A validation's record, worded."""

from collections.abc import Iterable
from dataclasses import replace

import msgspec
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agreement.deciding import Drift
from agreement.models import Outcome, Record, Validation
from agreement.rendering.decisions import DECISIONS, TONES, use_it
from agreement.rendering.document import Block, Card, Cell, Document, Section, Table, Text
from agreement.rendering.methods import thresholds_table
from agreement.rendering.numbers import count, figure
from agreement.rendering.outline import cut_words, outline
from agreement.report.schema import Report
from annotation.rubric.spec import StudySpec, Thresholds, parse_spec


def signed(step: Record | None) -> str:
    if step is None:
        return _("not yet")
    by = step.by or _("from the command line")
    return f"{step.at:%Y-%m-%d %H:%M} UTC, {by}"


def uses_sentence(split: str, use: int) -> str:
    if split:
        return _("This was decision number %(n)s on the split “%(split)s”.") % {"n": use, "split": split}
    return _("This was decision number %(n)s on these items.") % {"n": use}


def part_words(validation: Validation) -> str:
    """What was sealed when it was decided stays out of it, even once it is opened."""
    outcome, study = getattr(validation, "outcome", None), validation.study
    counts = Report.from_json(outcome.report).counts if outcome else None
    sealed = counts.sealed > 0 if counts else study.tasks.filter(split__in=study.spec.sealed_splits).exists()
    part = cut_words(split=validation.split, sample=validation.sample, sealed=sealed)
    # A sample never changes, but a split or the study can grow.
    if counts and not validation.sample:
        size = ngettext("%(part)s, %(n)s item at the time", "%(part)s, %(n)s items at the time", counts.items)
        part = size % {"part": part, "n": count(counts.items)}
    if counts and counts.uncovered:
        return _("%(part)s, less the items that no sample could draw: %(n)s") % {
            "part": part,
            "n": count(counts.uncovered),
        }
    return part


def record_section(validation: Validation, spec: StudySpec) -> Section:
    outcome: Outcome | None = getattr(validation, "outcome", None)
    names = {criterion.key: criterion.name for criterion in spec.reported}
    facts = [
        (
            _("Judge"),
            _("%(judge)s, version %(version)s") % {"judge": validation.judge, "version": validation.version},
        ),
        (_("Items"), part_words(validation)),
        (_("Required criteria"), ", ".join(names.get(key, key) for key in validation.criteria)),
        (_("Frozen"), signed(validation)),
        (_("Decided"), signed(outcome)),
        (_("Approved"), signed(getattr(outcome, "approval", None))),
    ]
    if outcome:
        repeats = {"first": outcome.first_repeat, "last": outcome.last_repeat}
        if outcome.first_repeat < outcome.last_repeat:
            facts.append((_("Repeats used"), _("numbers %(first)s to %(last)s") % repeats))
        elif outcome.last_repeat > 1:
            facts.append((_("Repeats used"), _("number %(last)s only") % repeats))
        facts.append((_("Uses"), " ".join(uses_sentence(split, use) for split, use in outcome.uses.items())))
        facts.append((_("SHA-256 of the data"), outcome.data_hash))
    title = _("The record")
    blocks: list[Block] = [
        Table(title, ["", ""], [[Cell(name), Cell(fact)] for name, fact in facts], summary=True)
    ]
    if not outcome:
        blocks.append(thresholds_table(msgspec.convert(validation.thresholds, Thresholds)))
    return Section(title, blocks, "record")


def drift_section(drift: Drift, spec: StudySpec) -> Section:
    rows = []
    for key, change in drift.criteria.items():
        row = [Cell(spec.criterion(key).name), figure(change.kappa_then), figure(change.kappa_now)]
        if drift.fresh:
            row += [figure(change.kappa_change, "coefficient_gap"), figure(change.same_answer, "share")]
        rows.append(row)
    head = [_("Criterion"), _("Kappa then"), _("Kappa now")] + [
        _("Change in kappa"),
        _("Same answer as then"),
    ] * drift.fresh
    note = _("The change sets the new verdicts against the old on the same items and today’s ratings.")
    table = Table(_("Drift"), head, rows, note * drift.fresh, summary=True)
    return Section(_("Drift"), [table], "drift")


def drift_caveat(drift: Drift, spec: StudySpec) -> Text:
    words = {"n": drift.since}
    if not drift.fresh:
        sentence = _(
            "No item was judged again after validation %(n)s, so these verdicts cannot show drift. "
            "To check for it, run the judge again with one more repeat."
        )
        return Text(sentence % words, "quiet")
    changes = {spec.criterion(key).name: change.kappa_change for key, change in drift.criteria.items()}
    if worse := [name for name, change in changes.items() if change and change.below(0)]:
        sentence = _("Drift: it agrees with the raters less than in validation %(n)s, on: %(criteria)s.")
        return Text(sentence % (words | {"criteria": ", ".join(worse)}), "bad")
    if unknown := [name for name, e in changes.items() if not e or e.reason not in (None, "no_spread")]:
        sentence = _("There is too little data to check for drift since validation %(n)s, on: %(criteria)s.")
        return Text(sentence % (words | {"criteria": ", ".join(unknown)}), "warn")
    return Text(_("No clear decline since validation %(n)s. The figures are under Drift.") % words, "quiet")


def record_document(outcome: Outcome) -> Document:
    """Made from the record alone, so it reads the same whatever happens to the study."""
    validation, spec, report = (
        outcome.validation,
        parse_spec(outcome.settings),
        Report.from_json(outcome.report).pseudonymized(_("Rater {}")),
    )
    standing = _("On record as validation %(n)s, decided %(when)s.") % {
        "n": validation.number,
        "when": signed(outcome),
    }
    document = outline(report, spec, standing=standing)
    caveats, sections = list(document.caveats), [record_section(validation, spec)]
    if skipped := [c.name for c in spec.reported if c.key not in validation.criteria]:
        caveats.append(
            Text(_("It was not tested on: %(criteria)s.") % {"criteria": ", ".join(skipped)}, "warn")
        )
    if before := max(outcome.uses.values()) - 1:
        sentence = ngettext(
            "These items had served %(n)s decision before. With each use, a pass by luck becomes likelier.",
            "These items had served %(n)s decisions before. With each use, a pass by luck becomes likelier.",
            before,
        )
        caveats.append(Text(sentence % {"n": before}, "warn"))
    # An adoption on other criteria gives nothing to compare with.
    if outcome.drift and (drift := msgspec.convert(outcome.drift, Drift)).criteria:
        caveats.insert(0, drift_caveat(drift, spec))
        sections.append(drift_section(drift, spec))
    return replace(document, caveats=caveats, sections=sections + document.sections)


def on_record(report: Report, validations: Iterable[Validation]) -> dict[str, Text]:
    """Each judge's latest recorded decision, which may differ from the provisional one. Newest come first."""
    labels = {(judge.name, judge.version): label for label, judge in report.judges.items()}
    found: dict[str, Text] = {}
    decided = [v for v in validations if hasattr(v, "outcome")]
    for v in decided:
        label = labels.get((v.judge, v.version))
        if label is None or label in found:
            continue
        decision, part = v.outcome.decision, part_words(v)
        words, tone = {"judge": label, "decision": DECISIONS[decision], "part": part}, TONES[decision]
        sentence = _("On record for %(judge)s: %(decision)s (%(part)s).") % words
        if (v.criteria, msgspec.convert(v.thresholds, Thresholds)) != (
            list(report.criteria),
            report.thresholds,
        ):
            sentence += " " + _("Its criteria or thresholds were not the ones used here.")
            tone = "warn" if tone == "good" else tone
        rejections = [
            str(old.number) for old in decided if (old.label, old.outcome.decision) == (v.label, "reject")
        ]
        if decision == "adopt" and rejections:
            sentence += " " + _("But it was rejected in another validation: %(numbers)s.") % {
                "numbers": ", ".join(reversed(rejections))
            }
            tone = "warn"
        link, action = {"page": "validation", "number": str(v.number)}, _("Validation %(n)s") % {"n": v.number}
        found[label] = Text(sentence, tone, link, action, summary=True, informs=True)
    return found


def behind_scores(report: Report, records: dict[str, Text]) -> list[Text]:
    """The records of the judges that the leaderboard uses."""
    used = {board.judge for board in report.leaderboard.boards.values()}
    return [text for label, text in records.items() if label in used]


def with_records(document: Document, report: Report, validations: Iterable[Validation]) -> Document:
    """Put recorded decisions on the cards and the leaderboard; and on top, if they belie an adoption."""
    records = on_record(report, validations)
    adopted = {label: text for label, text in records.items() if report.judges[label].decision == "adopt"}
    belying = [text for text in adopted.values() if text.tone != "good"]

    def noted(card: Card) -> Card:
        if card.judge not in records:
            return card
        confirmed = card.judge in adopted and adopted[card.judge].tone == "good"
        return replace(
            card, record=replace(records[card.judge], tone=""), step=use_it() if confirmed else card.step
        )

    sections = [
        replace(s, blocks=[*behind_scores(report, records), *s.blocks]) if s.anchor == "leaderboard" else s
        for s in document.sections
    ]
    cards = [noted(card) for card in document.cards]
    standing = document.standing
    if standing and records:
        standing = _("These figures can change as data arrives. A decision that is on record is final.")
    caveats = [*belying, *document.caveats]
    return replace(document, standing=standing, caveats=caveats, cards=cards, sections=sections)
