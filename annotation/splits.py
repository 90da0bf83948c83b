"""Splits: made by cluster with the mix of tags kept, sealed until opened, and every opening logged."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from random import Random

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from annotation import audit
from annotation.bulk import chunks, stream
from annotation.errors import Conflict, InputError
from annotation.loading import tags_of
from annotation.models import Event, Item, Study, Task, User
from annotation.models.items import EXERCISES
from annotation.records import TaskRecord
from annotation.studies import change_settings

# The split that is sealed as soon as it is made.
TEST = "test"
ACTIONS = ("splits_made", "split_sealed", "split_opened")
MAX_SPLITS = 10


@dataclass
class Split:
    """What a split holds. The tasks that are in none have the name ""."""

    name: str
    sealed: bool
    tasks: int = 0
    clusters: int = 0
    tags: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Overview:
    splits: list[Split]
    # Clusters with tasks in more than one split, through which a test result can leak.
    straddling: int

    def mix(self) -> dict[str, list[tuple[int, int]]]:
        """Each tag, largest first: its tasks in every split, and their percentage of that split."""
        everywhere = sum((Counter(split.tags) for split in self.splits), Counter[str]())
        return {
            tag: [(n := split.tags.get(tag, 0), round(100 * n / split.tasks)) for split in self.splits]
            for tag in sorted(everywhere, key=lambda tag: (-everywhere[tag], tag))
        }


def assign_splits(tasks: Iterable[TaskRecord], shares: Mapping[str, float], seed: int = 0) -> dict[str, str]:
    """Cluster -> split. A cluster that has a split keeps it, and each other goes where it is most needed.

    The need is how far a split has fallen behind its share: in tasks, and in each of the cluster's tags.
    """
    content: dict[str, Counter[str | None]] = defaultdict(Counter)
    chosen: dict[str, str] = {}
    for task in sorted(tasks, key=lambda task: task.split):
        content[task.cluster].update((None, *task.tags))
        if task.split:
            chosen[task.cluster] = task.split
    free = sorted(content.keys() - chosen.keys())
    Random(seed).shuffle(free)
    # Large clusters first, so that small ones can even things out.
    free.sort(key=lambda cluster: -content[cluster][None])
    total = sum(shares.values())
    behind: dict[str, dict[str | None, float]] = {name: defaultdict(float) for name in shares}
    for cluster in free:
        need = dict.fromkeys(shares, 0.0)
        for name, share in shares.items():
            for tag, count in content[cluster].items():
                behind[name][tag] += count * share / total
                need[name] += count * behind[name][tag]
        chosen[cluster] = name = max(need, key=need.__getitem__)
        for tag, count in content[cluster].items():
            behind[name][tag] -= count
    return chosen


def stored_tasks(study: Study) -> dict[int, TaskRecord]:
    """Without texts, and less the tasks that are only for practice or gold items."""
    items = Item.objects.of(study).exclude(purpose__in=EXERCISES)
    rows = stream(study.tasks.filter(pk__in=items.values("task")), "pk key scenario split tags")
    return {row[0]: TaskRecord(key=row[1], scenario=row[2], split=row[3], tags=tags_of(row[4])) for row in rows}


def distinct_tasks(tasks: Iterable[TaskRecord]) -> list[TaskRecord]:
    """Wordings of one task count once."""
    return list({(task.key, task.cluster, task.split): task for task in tasks}.values())


def overview(study: Study) -> Overview:
    sealed = study.spec.sealed_splits
    splits: dict[str, Split] = {}
    homes: dict[str, set[str]] = defaultdict(set)
    for task in distinct_tasks(stored_tasks(study).values()):
        if (split := splits.get(task.split)) is None:
            split = splits[task.split] = Split(task.split, task.split in sealed)
        split.tasks += 1
        for tag in task.tags:
            split.tags[tag] = split.tags.get(tag, 0) + 1
        split.clusters += task.split not in homes[task.cluster]
        homes[task.cluster].add(task.split)
    ordered = sorted(splits.values(), key=lambda split: (not split.name, split.name))
    return Overview(ordered, sum(len(names - {""}) > 1 for names in homes.values()))


def withheld(study: Study) -> list[str]:
    """The sealed splits that hold anything. A preset seals `test` before there is one."""
    tasks = study.tasks.filter(batch__published=True)
    return [name for name in study.spec.sealed_splits if tasks.filter(split=name).exists()]


def history(study: Study) -> QuerySet[Event]:
    return study.events.filter(action__in=ACTIONS).select_related("user").order_by("-pk")


def describe(event: Event) -> str:
    words = {
        "splits_made": _("Splits made (%(shares)s). Tasks: %(tasks)s"),
        "split_sealed": _("Sealed “%(split)s”"),
        "split_opened": _("Opened “%(split)s”"),
    }
    return words[event.action] % event.details


def parse_shares(pairs: Iterable[str]) -> dict[str, float]:
    """From `validation=30` and `test=70%`. Shares are relative, so they need not add up to 100."""
    shares = {}
    for pair in pairs:
        name, _equals, number = (part.strip() for part in pair.rpartition("="))
        try:
            share = float(number.rstrip("% ").replace(",", "."))
        except ValueError:
            share = 0
        name = TEST if name.casefold() == TEST else name
        if not (0 < share <= 1e6 and 0 < len(name) <= 100 and name.isprintable()) or name in shares:
            message = _("Give each split once, as a name and a share such as test=70, not “%(value)s”.")
            raise InputError(message % {"value": pair[:120]})
        shares[name] = share
    if not 1 <= len(shares) <= MAX_SPLITS:
        raise InputError(_("Give from 1 to %(limit)s splits.") % {"limit": MAX_SPLITS})
    return shares


@transaction.atomic
def make_splits(study: Study, shares: Mapping[str, float], *, user: User | None, seed: int = 0) -> int:
    """Give a split to the tasks that have none, and say how many. A task never moves: that would unseal it."""
    _lock(study)
    tasks = stored_tasks(study)
    chosen = assign_splits(distinct_tasks(tasks.values()), shares, seed)
    moved = defaultdict(list)
    for pk, task in tasks.items():
        if not task.split:
            moved[chosen[task.cluster]].append(pk)
    if not moved:
        raise Conflict(_("No task is without a split. A task never moves from one split to another."))
    for name, ids in moved.items():
        for chunk in chunks(ids, 2000):
            Task.objects.filter(pk__in=chunk).update(split=name)
    count = len({task.key for task in tasks.values() if not task.split})
    described = ", ".join(f"{name}={share:g}" for name, share in shares.items())
    audit.record("splits_made", study=study, user=user, shares=described, seed=seed, tasks=count)
    if TEST in moved and not history(study).filter(action="split_opened", details__split=TEST).exists():
        seal_split(study, TEST, user=user)
    study.touch()
    return count


@transaction.atomic
def seal_split(study: Study, name: str, *, user: User | None) -> None:
    """Withhold the split's results. Its items are still rated and judged."""
    sealed = _lock(study)
    if not (name and name.isprintable() and study.tasks.filter(split=name).exists()):
        raise InputError(_("The study has no split “%(name)s”.") % {"name": name[:100]})
    if name not in sealed:
        change_settings(study, user=user, sealed_splits=(*sealed, name))
        audit.record("split_sealed", study=study, user=user, split=name)


@transaction.atomic
def open_split(study: Study, name: str, *, user: User | None) -> None:
    sealed = _lock(study)
    if name not in sealed:
        raise Conflict(_("The split “%(name)s” is not sealed.") % {"name": name[:100]})
    change_settings(study, user=user, sealed_splits=tuple(other for other in sealed if other != name))
    audit.record("split_opened", study=study, user=user, split=name)


def _lock(study: Study) -> tuple[str, ...]:
    """Have other changes to the splits wait, and return the sealed ones as they are now."""
    return Study.objects.select_for_update(no_key=True).get(pk=study.pk).spec.sealed_splits
