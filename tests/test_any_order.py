"""A study in which everything happens in a random order: no label is lost, and all its figures agree."""

import json
from collections import Counter
from contextlib import suppress
from random import Random

import msgspec
import pytest

from agreement.report.build import build_report
from agreement.reports import tables_of
from agreement.samples import freeze_sample
from agreement.tables import tabulate
from annotation import arbitration, members, queue, ratings, seating, seats
from annotation.errors import InputError
from annotation.files.reading import read_study
from annotation.models import Item, Rating, Ruling, Seat, Study
from annotation.records import StudyData
from annotation.studies import change_settings
from annotation.work import Work
from judging.loading import load_study
from judging.storing import store_study
from tests.desk import let_holds_lapse
from tests.factories import default_answers, make_item, make_member, make_rating, make_study, make_user
from workbench.exporting import export_folder
from workbench.importing import import_files

pytestmark = pytest.mark.django_db


class Life:
    """Each step is something that a person can do. `rated` and `ruled` hold what they were told is stored."""

    def __init__(self, seed):
        self.random, self.items = Random(seed), [make_item(number) for number in range(6)]
        study = make_study(self.items, rate_all=seed % 3 > 0, raters_per_item=2 + seed % 2)
        self.researcher = make_user("researcher")
        for name, *roles in (
            ("a", "rater"),
            ("b", "rater"),
            ("c", "rater"),
            ("d", "rater", "arbiter"),
            ("e", "arbiter"),
        ):
            make_member(study, name, *roles)
        self.rated, self.ruled = {}, {}

    @property
    def study(self):
        return Study.objects.get(slug="study")

    @property
    def stored(self):
        return Item.objects.of(self.study)

    def someone(self, role):
        return self.pick(self.study.members.filter(active=True, **{f"is_{role}": True}))

    def pick(self, rows):
        if not (rows := list(rows.order_by("pk"))):
            raise InputError("There is none.")
        return self.random.choice(rows)

    def any_seat(self, role):
        """Also one that was skipped, has expired or is done, as an old tab would have it."""
        return self.pick(Seat.objects.filter(role=role, member__active=True).exclude(token=None))

    def answers(self):
        return default_answers(self.random.choice(["no", "no", "no", "yes"]), self.random.choice([3, 4, 4, 5]))

    def work(self, seat, **fields):
        standing = seats.label_of(seat)
        return Work(
            answers=self.answers(), note="Why.", revision=standing.revision if standing else 0, **fields
        )

    def submit(self, seat):
        if seat:
            work = self.work(seat, flagged=self.random.random() < 0.05)
            ratings.submit(seat.member, seat.token, work)
            self.rated[seat.item.key, seat.member.name] = work.answers

    def settle(self, seat):
        if seat:
            work = self.work(seat, votes_version=seat.item.votes_version)
            arbitration.rule(seat.member, seat.token, work)
            self.ruled[seat.item.key] = work.answers

    def step_rate(self):
        self.submit(queue.deal(self.someone("rater")))

    def step_rule(self):
        self.settle(arbitration.deal_dispute(self.someone("arbiter")))

    def step_hold(self):
        queue.deal(self.someone("rater"))
        arbitration.deal_dispute(self.someone("arbiter"))

    def step_rate_in_an_old_tab(self):
        self.submit(self.any_seat("rater"))

    def step_rule_in_an_old_tab(self):
        self.settle(self.any_seat("arbiter"))

    def step_pass(self):
        seat = self.pick(Seat.objects.filter(state="held", member__active=True))
        seats.pass_on(seat.member, seat.token, role=seat.role, reason=self.random.choice(["", "", "field"]))

    def step_wait(self):
        let_holds_lapse()

    def step_remove_or_bring_back(self):
        member = self.pick(self.study.members.exclude(user=None))
        if member.active:
            members.remove(member, by=self.researcher)
        else:
            members.set_roles(member, members.roles_of(member), by=self.researcher)

    def step_change_settings(self):
        rule = self.random.choice(["gap", "any", "no_majority", "none"])
        change = self.random.choice(
            [{"raters_per_item": self.random.randint(1, 4)}, {"arbitration": {"rule": rule}}]
        )
        change_settings(self.study, user=None, **change)

    def step_send_to_rater(self):
        arbitration.send_to_rater(self.study, self.pick(Item.objects).pk, user=None)

    def step_send_to_arbiter(self):
        item = self.pick(Item.objects)
        arbitration.send_to_arbiter(self.study, item.pk, user=None)
        self.ruled.pop(item.key, None)

    def step_second_look(self):
        seating.send_to_people(self.study, [self.pick(Item.objects).pk])

    def step_sample(self):
        design = {"method": "random", "seed": self.random.getrandbits(32), "size": 3}
        design |= {"split": "", "tag": "", "judges": [], "criterion": ""}
        freeze_sample(self.study, None, name=f"sample-{self.study.samples.count()}", design=design)

    def step_import_an_item(self):
        self.items.append(make_item(len(self.items)))
        store_study("study", StudyData(self.study.spec, self.items[-1:]))

    def step_import_a_rating(self):
        item, name = self.pick(Item.objects), self.random.choice(["a", "d", "elsewhere"])
        rating = make_rating(item, name, self.answers(), purpose=item.purpose)
        if store_study("study", StudyData(self.study.spec, ratings=[rating])).ratings:
            self.rated[item.key, name] = rating.answers

    def live(self, steps):
        names = [name for name in vars(Life) if name.startswith("step_")]
        weights = [{"step_rate": 10, "step_rule": 3, "step_hold": 4}.get(name, 1) for name in names]
        for name in self.random.choices(names, weights, k=steps):
            with suppress(InputError):
                getattr(self, name)()
            yield name

    def finish(self):
        """Those who are there work until they are dealt nothing, and then newcomers do."""
        let_holds_lapse()
        for member in self.study.members.filter(active=True, is_rater=True):
            while seat := queue.deal(member):
                self.submit(seat)
            spent = member.seats.filter(state__in=["done", "declined"]) | member.seats.filter(role="arbiter")
            assert not self.stored.filter(queued=True, open_seats__gt=0).exclude(pk__in=spent.values("item"))
        for number in range(8):
            newcomer = make_member(self.study, f"new-{number}")
            while seat := queue.deal(newcomer):
                self.submit(seat)
        arbiter = make_member(self.study, "new arbiter", "arbiter")
        while seat := arbitration.deal_dispute(arbiter):
            self.settle(seat)


def check_labels(life):
    stored = list(load_study(life.study).ratings)
    assert {(r.item, r.rater): r.answers for r in stored if r.purpose != "ruling"} == life.rated
    assert {r.item: r.answers for r in stored if r.purpose == "ruling"} == life.ruled


def check_seats(life):
    votes = Counter(Rating.objects.filter(current=True).values_list("item", "purpose"))
    held = Counter(Seat.objects.filter(role="rater", state="held").values_list("item", flat=True))
    for item in Item.objects.all():
        assert item.rated == votes[item.pk, item.purpose]
        assert item.seats == item.rated + held[item.pk] + item.open_seats
    assert not seating.unsettled(life.study, list(Item.objects.values_list("pk", flat=True)))
    rulers = set(Ruling.objects.values_list("item", "arbiter"))
    assert not rulers & set(Rating.objects.values_list("item", "rater"))


def states(study):
    return {item.key: item.state for item in Item.objects.of(study)}


def check_figures(life, folder):
    study, tables = life.study, tables_of(life.study)
    progress = tables.progress
    reported = {
        key: "ruled" if ruled else "disputed" if disputed else "agreed" if full else "open"
        for key, ruled, disputed, full in zip(
            tables.items.keys, progress.ruled, progress.disputed, progress.full, strict=True
        )
    }
    assert reported == states(study)
    export_folder(study, folder)
    finals = {json.loads(line)["id"] for line in (folder / "final/model-a.jsonl").read_text().splitlines()}
    assert finals <= {id for (id, _model), state in reported.items() if state in ("agreed", "ruled")}
    import_files("copy", folder)
    copy = Study.objects.get(slug="copy")
    assert states(copy) == reported
    reports = [build_report(t) for t in (tables, tables_of(copy), tabulate(read_study(folder)))]
    assert len(set(map(msgspec.json.encode, reports))) == 1


@pytest.mark.parametrize("seed", range(8))
def test_no_order_of_events_loses_a_label_strands_an_item_or_sets_the_figures_apart(
    seed, tmp_path, monkeypatch
):
    monkeypatch.setattr(queue, "random", Random(seed))
    monkeypatch.setattr("secrets.randbits", Random(seed).getrandbits)
    life = Life(seed)
    for _step in life.live(80):
        check_labels(life)
        check_seats(life)
    check_figures(life, tmp_path / "export")
    life.finish()
    check_labels(life)
    assert set(life.stored.filter(queued=True).values_list("state", flat=True)) <= {"agreed", "ruled"}
