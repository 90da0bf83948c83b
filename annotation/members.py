"""Changing who is in a study. A person's ratings and rulings stay, whatever happens to their roles."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from annotation import audit, invitations, seats
from annotation.errors import InputError
from annotation.files.names import Names
from annotation.invitations import ROLES
from annotation.models import Invitation, Item, Member, Seat, Study, User
from annotation.seating import ratable

HEAD = 100


def roles_of(member: Member) -> list[str]:
    return [role for role in ROLES if getattr(member, f"is_{role}")]


def set_roles(member: Member, roles: Collection[str], *, by: User) -> None:
    """This also brings back a person who was removed."""
    if not roles or not set(roles) <= set(ROLES):
        raise InputError(_("Choose at least one role: rater, arbiter or researcher."))
    if "researcher" not in roles:
        refuse_lockout(member, by)
    lost = [role for role in roles_of(member) if role not in roles]
    for role in ROLES:
        setattr(member, f"is_{role}", role in roles)
    member.active, member.saw_models = True, member.saw_models or member.is_researcher or "researcher" in lost
    with transaction.atomic():
        member.save(update_fields=["active", "saw_models", *(f"is_{role}" for role in ROLES)])
        audit.record("roles_changed", study=member.study, user=by, name=member.name, roles=roles_of(member))
    for role in lost:
        seats.free_seats(member, role)


def rename(member: Member, name: str, *, by: User) -> None:
    """Mend a name that an import gave. A link made for the old name would start another person."""
    study, old = member.study, member.name
    name = " ".join(name.split())
    invitations.check_name(name, required=True)
    others = study.members.exclude(pk=member.pk).values_list("name", flat=True)
    if Names(others)(name) in others:
        raise InputError(_("The study already has someone called %(name)s.") % {"name": name})
    with transaction.atomic():
        study.members.filter(pk=member.pk).update(name=name)
        invitations.pending(study).filter(name=old).update(name=name)
        audit.record("member_renamed", study=study, user=by, name=name, former=old, member=member.pk)
        study.touch()


def former_names(study: Study) -> dict[str, str]:
    """Each with the present name of the person who had it."""
    names = dict(study.members.values_list("pk", "name"))
    renamed = study.events.filter(action="member_renamed").order_by("pk").values_list("details", flat=True)
    return {line["former"]: names[line["member"]] for line in renamed if line["member"] in names}


def remove(member: Member, *, by: User) -> None:
    """End the person's access, and give the items that they hold to others."""
    refuse_lockout(member, by)
    member.active = False
    with transaction.atomic():
        member.save(update_fields=["active"])
        audit.record("member_removed", study=member.study, user=by, name=member.name)
    seats.free_seats(member)


def replace(member: Member, *, by: User) -> str:
    """Remove the person, and return the token of an invitation for a successor with the same roles."""
    remove(member, by=by)
    return invitations.invite(member.study, roles_of(member), by=by)


def refuse_lockout(member: Member, by: User) -> None:
    if member.user_id == by.pk and not by.is_admin:
        raise InputError(_("You cannot end your own role as researcher. Ask another researcher to do it."))


def invited_roles(study: Study) -> Counter[str]:
    return Counter(
        role for roles in invitations.pending(study).values_list("roles", flat=True) for role in roles
    )


def link_numbers(study: Study) -> dict[int, int]:
    """Each unused link's number within the study. The log counts them, since a revoked link leaves no row."""
    made = sorted(study.events.filter(action="invited").values_list("at", flat=True))
    numbers, number = {}, len(made) + 1
    for link in invitations.pending(study).reverse():
        issued = link.expires_at - invitations.LIFETIMES[Invitation.Kind.MEMBER]
        # A coarse clock gives several links one time.
        number = numbers[link.pk] = min(number - 1, bisect_right(made, issued))
    return numbers


def shortage(study: Study) -> dict[str, int]:
    """How many more raters and arbiters must join before the work can be finished.

    Nobody gets an item twice, so a head count would not tell. Items that nobody can take are left
    behind at the head of each queue, and only that is looked at.
    """
    present = study.members.filter(active=True, user__is_active=True)
    raters, arbiters = (
        set(present.filter(**{role: True}).values_list("pk", flat=True)) for role in ("is_rater", "is_arbiter")
    )
    waiting = ratable(study).filter(queued=True, open_seats__gt=0).order_by("position")
    unfilled = dict(waiting.values_list("pk", "open_seats")[:HEAD])
    disputes = Item.objects.unsealed(study).filter(state=Item.State.DISPUTED).order_by("-severity", "position")
    disputed = list(disputes.values_list("pk", flat=True)[:HEAD])
    spent = Seat.objects.filter(
        Q(state__in=(Seat.State.DONE, Seat.State.DECLINED)) | Q(state=Seat.State.HELD, role=Seat.Role.RATER),
        item__in=[0, *unfilled, *disputed],
    )
    had = defaultdict(set)
    for item, member in spent.values_list("item", "member"):
        had[item].add(member)
    gaps = [free - len(raters - had[item]) for item, free in unfilled.items()]
    if not study.item_count:
        gaps = [study.spec.raters_per_item - len(raters)]
    to_come = bool(gaps) and study.spec.arbitration.rule != "none"
    no_arbiter = any(arbiters <= had[item] for item in disputed) or (to_come and not arbiters)
    return {"rater": max([0, *gaps]), "arbiter": int(no_arbiter)}
