"""Splits and samples: the parts of a study that a validation is held on."""

from typing import Annotated

from drf_spectacular.utils import extend_schema
from msgspec import Meta, Struct
from msgspec.structs import asdict
from rest_framework.request import Request
from rest_framework.response import Response

from agreement import samples
from agreement.keeping import kept
from annotation import splits
from annotation.models import Sample
from annotation.rest import Page, PageQuery, StudyEndpoint
from annotation.rubric.kinds import Settings
from annotation.work import parse
from workbench.api.waiting import Building, building, is_under_way, not_ready


class StudySplits(Struct):
    """The split with no name has the tasks that are in none. `straddling` counts clusters in several."""

    splits: list[splits.Split]
    straddling: int
    stale: bool


class Shares(Settings, frozen=True, kw_only=True):
    """Such as `{"validation": 30, "test": 70}`. They need not add up to 100."""

    shares: dict[str, float]
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0


class Seal(Settings, frozen=True, kw_only=True):
    split: str
    sealed: bool


class Seals(Struct):
    sealed_splits: tuple[str, ...]


class Dealt(Seals):
    tasks: int


@extend_schema(tags=["validations"])
class Splits(StudyEndpoint):
    @extend_schema(responses={200: StudySplits, 202: Building})
    def get(self, request: Request, slug: str) -> Response:
        """The splits, with their sizes and tags."""
        result = kept(self.study, splits.overview, splits.Overview)
        if (found := result.value) is None:
            return not_ready(result)
        return Response(StudySplits(found.splits, found.straddling, result.stale))

    @extend_schema(request=Shares, responses=Dealt)
    def post(self, request: Request, slug: str) -> Response:
        """Give a split to the tasks that have none. One named `test` is sealed at once."""
        asked = parse(request.data, Shares)
        shares = splits.parse_shares(f"{name}={share}" for name, share in asked.shares.items())
        tasks = splits.make_splits(self.study, shares, user=self.user, seed=asked.seed)
        return Response(Dealt(self.study.spec.sealed_splits, tasks))

    @extend_schema(request=Seal, responses=Seals)
    def patch(self, request: Request, slug: str) -> Response:
        """Seal or open a split. Either is logged with your name."""
        asked = parse(request.data, Seal)
        (splits.seal_split if asked.sealed else splits.open_split)(self.study, asked.split, user=self.user)
        return Response(Seals(self.study.spec.sealed_splits))


class NewSample(Settings, frozen=True, kw_only=True):
    """A random sample, of about `size` new items. Two `judges` enrich it with their flags on `criterion`."""

    name: str
    size: Annotated[int, Meta(ge=1, le=10**9)]
    split: str = ""
    tag: str = ""
    judges: list[str] = []
    criterion: str = ""


class FrozenSample(Struct):
    """`method` is `random` or `enriched`, or empty for a sample that was imported."""

    name: str
    method: str
    items: int


class Samples(Page[FrozenSample]):
    pass


def frozen(sample: Sample) -> FrozenSample:
    return FrozenSample(
        sample.name, sample.design.get("method", ""), sample.entries.filter(selected=True).count()
    )


@extend_schema(tags=["validations"])
class SampleList(StudyEndpoint):
    @extend_schema(parameters=[PageQuery], responses=Samples)
    def get(self, request: Request, slug: str) -> Response:
        """The study's samples, oldest first."""
        return self.page_of(self.study.samples.all(), frozen)

    @extend_schema(request=NewSample, responses={200: FrozenSample, 202: Building})
    def post(self, request: Request, slug: str) -> Response:
        """Draw and freeze a sample. The same request again returns it, and draws nothing."""
        design = asdict(parse(request.data, NewSample))
        name = " ".join(design.pop("name").split())
        if is_under_way(self.study, samples.freeze_sample, name=name):
            return building()
        named = self.study.samples.filter(name=name)
        drawn = any(design.items() <= sample.design.items() for sample in named)
        if not drawn and samples.request_sample(self.study, user=self.user, name=name, **design):
            return building()
        return Response(frozen(named.get()))
