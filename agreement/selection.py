"""Which items a report is about, whose ratings count, and with what weight."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from django.utils.translation import gettext_lazy as _
from msgspec import Struct

from agreement.stats.jackknife import Floats, Mask
from agreement.tables import Sample, Tables
from annotation.errors import InputError

# How the rated items were chosen: all of them; with recorded probabilities; or in some other way.
Design = Literal["census", "sample", "unknown"]


class Cut(Struct, frozen=True, kw_only=True):
    """A part of a study. An empty field does not narrow it."""

    split: str = ""
    tag: str = ""
    model: str = ""
    sample: str = ""


WHOLE_STUDY = Cut()


@dataclass(frozen=True)
class Selection:
    """Masks and weights over `Tables.items`."""

    design: Design
    # In the cut, failed generations included.
    inside: Mask
    # What the ratings speak for, rated or not. With an unknown design, every response in the cut.
    population: Mask
    # Meant to be rated.
    chosen: Mask
    # 1/π scaled to mean 1 where an item's ratings count, else 0.
    weight: Floats
    # π of every item in `population`, drawn or not. All 0 unless each one's is known.
    chance: Floats
    # Rated, but left out: not drawn by a sample, or picked for a second look.
    outside: Mask
    # An item's weight in a judge's mean: 1, or as 1/π if the study holds nothing but the items drawn.
    judge_weight: Floats

    @property
    def correctable(self) -> bool:
        """Whether a judge's mean over `population` can correct the ratings.

        It cannot if the study holds only the items drawn, and those were drawn unevenly.
        """
        even = np.allclose(self.weight[self.weight > 0], 1)
        return self.design != "unknown" and (even or bool((self.population & ~self.chosen).any()))


def select(tables: Tables, cut: Cut = WHOLE_STUDY) -> Selection:
    inside = _inside(tables, cut)
    responses = inside & ~tables.items.failed
    labeled = responses & (tables.progress.ruled | (tables.progress.ratings > 0))
    samples = [tables.samples[cut.sample]] if cut.sample else list(tables.samples.values())
    rated = labeled & ~tables.items.second_look
    only_drawn = (tables.drawn | tables.items.failed).all()

    def selection(design: Design, population: Mask, chosen: Mask, probability: Floats | float) -> Selection:
        counted = rated & chosen
        weight = np.where(counted, 1 / np.where(counted, probability, 1), 0)
        if counted.any():
            weight /= weight[counted].mean()
        chance = np.where(population, np.nan_to_num(probability), 0)
        chance = chance * (design == "sample" and chance[population].all())
        judged = np.ones(len(chance))
        if only_drawn and chance.any() and (population <= chosen).all() and np.ptp(chance[population]) > 1e-12:
            judged[population] = chance[population].mean() / chance[population]
        return Selection(design, inside, population, chosen, weight, chance, labeled & ~counted, judged)

    # A sample that nobody has begun changes nothing, unless nothing else is rated.
    begun = [sample for sample in samples if (sample.selected & rated).any()]
    frame, chosen, probability = _combine(begun or samples, rated, responses)
    # A folder may hold nothing but a sample's items. Having rated them all is then no census.
    only_the_sample = (chosen == responses).all() and (probability[chosen] < 1).any()
    # One person may rate everything, and others only a sample. Agreement is then that sample's.
    twice, beyond = rated & (tables.progress.ratings > 1), rated & frame & ~chosen
    seconded = begun and (twice & chosen).sum() > (twice & beyond).sum() < beyond.sum() / 2
    if not cut.sample and seconded and not np.isnan(probability[chosen]).any():
        return selection("sample", frame, chosen, probability)
    if not cut.sample and rated.any() and (rated == responses).all() and not only_the_sample:
        return selection("census", responses, responses, 1)
    rest = responses & ~frame
    if not cut.sample and (rated[rest]).all():
        frame, chosen, probability = frame | rest, chosen | rest, np.where(rest, 1, probability)
    if not cut.sample and (not samples or (rated & ~chosen).sum() > (rated & chosen).sum()):
        return selection("unknown", responses, responses, 1)
    if np.isnan(probability[chosen]).any() or _passes_over(probability[chosen], rated[chosen]):
        return selection("unknown", responses, chosen if cut.sample else responses, 1)
    return selection("sample", frame, chosen, probability)


def _passes_over(probability: Floats, rated: Mask) -> bool:
    """Whether items of one probability have no rating where ten were due, as if flagged ones went first."""
    stratum = np.unique(probability.round(9), return_inverse=True)[1]
    expected = np.bincount(stratum) * rated.sum() / max(len(rated), 1)
    return bool(((np.bincount(stratum, rated) == 0) & (expected >= 10)).any())


def _combine(samples: list[Sample], rated: Mask, responses: Mask) -> tuple[Mask, Mask, Floats]:
    """The union of independent samples: its frame, its items, and each item's chance to be rated by now."""
    times = sum((sample.selected.astype(int) for sample in samples), np.zeros(len(rated), dtype=int))
    frame, missed = np.zeros(len(rated), dtype=bool), np.ones(len(rated))
    for sample in samples:
        # Queues are shuffled, so a sample that is half rated is a sample with half the probabilities.
        own = sample.selected & responses & (times == 1)
        done = rated[own].mean() if rated[own].any() else float(not own.any() or len(samples) == 1)
        # A file may give probabilities only for the items drawn. That is enough if no item was drawn twice.
        unlisted = ~sample.selected & np.isnan(sample.probability) & (times.max(initial=0) < 2)
        missed *= 1 - np.where(sample.frame & ~unlisted, sample.probability, 0) * max(done, 1e-6)
        frame |= sample.frame
    return frame & responses, (times > 0) & responses, 1 - missed


def tasks_spoken_for(tables: Tables, inside: Mask, frame: Mask) -> Mask:
    """Whose failures the ratings stand beside. A frame lists only responses, and may leave out a split."""
    items, size = tables.items, len(tables.items)
    responses, framed = (
        np.bincount(items.task[mask], minlength=size) > 0 for mask in (inside & ~items.failed, frame)
    )
    spoken_for = framed | ~responses
    for rows in items.splits.values():
        if responses[tasks := items.task[rows]].any() and not framed[tasks].any():
            spoken_for[tasks] = False
    return spoken_for


def _with_failures(tables: Tables, frame: Mask) -> Mask:
    """A sample's frame and the failed generations beside it, but for those of a model that came later."""
    items = tables.items
    tasks = tasks_spoken_for(tables, np.ones(len(items), dtype=bool), frame)
    later = np.setdiff1d(items.model[~items.failed], items.model[frame])
    return frame | (items.failed & tasks[items.task] & ~np.isin(items.model, later))


def _inside(tables: Tables, cut: Cut) -> Mask:
    items = tables.items
    if cut.split in tables.spec.sealed_splits:
        raise InputError(_("The split “%(name)s” is sealed. Open it to see its results.") % {"name": cut.split})
    for name, known, problem in (
        (cut.split, items.splits, _("The study has no split “%(name)s”.")),
        (cut.tag, items.tags, _("The study has no tag “%(name)s”.")),
        (cut.model, tables.models, _("The study has no model “%(name)s”.")),
        (cut.sample, tables.samples, _("The study has no sample “%(name)s”.")),
    ):
        if name and name not in known:
            raise InputError(problem % {"name": name})
    inside = np.ones(len(items), dtype=bool)
    if cut.sample:
        inside = _with_failures(tables, tables.samples[cut.sample].frame)
    for name, rows in ((cut.split, items.splits), (cut.tag, items.tags)):
        if name:
            inside &= np.bincount(rows[name], minlength=len(items)) > 0
    if cut.model:
        model = tables.models.index(cut.model)
        inside &= (items.model == model) | (items.model_b == model)
    return inside
