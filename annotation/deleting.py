"""Deleting a study for good. It vanishes at once, and a job then erases every trace of its texts."""

import shutil
import time
from collections.abc import Callable
from functools import partial
from graphlib import TopologicalSorter

from django.apps import apps
from django.conf import settings
from django.db import IntegrityError, OperationalError, connection, models, transaction
from django.utils.translation import gettext as _

from annotation import audit, jobs
from annotation.bulk import chunks, erase
from annotation.errors import InputError
from annotation.installation import automatic_backups
from annotation.models import Job, Study, User

# No slug has a colon, so nothing can reach or reuse a study under this name.
DELETED = "deleted:"
ATTEMPTS = 30
# Writers anywhere on the server, and readers of this database.
OLDER_TRANSACTIONS = (
    "SELECT pg_snapshot_xmin(pg_current_snapshot()) <= %s::xid8 OR EXISTS (SELECT FROM pg_stat_activity"
    " WHERE datname = current_database() AND age(backend_xmin) >= age(%s::xid8::xid))"
)
Model = type[models.Model]


@transaction.atomic
def delete_study(study: Study, *, confirmation: str, user: User | None) -> Job:
    if confirmation.strip() != study.slug:
        raise InputError(_("To delete the study, type its short name exactly: %(slug)s") % {"slug": study.slug})
    study.members.update(active=False)
    study.invitations.all().delete()
    hidden = {"slug": DELETED + study.code, "ready": False, "state": Study.State.ARCHIVED}
    Study.objects.filter(pk=study.pk).update(**hidden)
    audit.record("study_deleted", study=None, user=user, slug=study.slug)
    return jobs.enqueue(erase_study, study=None, user=user, code=study.code)


def deletions() -> models.QuerySet[Job]:
    return Job.objects.filter(function=jobs.path_of(erase_study))


def resume_deletions() -> None:
    """Try again where erasing failed, for example on a full disk."""
    if deletions().filter(state=Job.State.FAILED).update(state=Job.State.WAITING, attempts=0, problems=[]):
        jobs.wake()


def paths_to_study() -> dict[Model, str]:
    """Each model that belongs to a study, with its lookup to it; a model comes before those it refers to."""
    keys = {
        model: {
            field: field.related_model
            for field in model._meta.concrete_fields
            if field.related_model and field.related_model is not model
        }
        for model in apps.get_models(include_auto_created=True)
    }
    paths: dict[Model, str] = {Study: "pk"}
    for model in TopologicalSorter({model: keys[model].values() for model in keys}).static_order():
        ways = [(key.null, f"{key.name}__{paths[to]}") for key, to in keys[model].items() if to in paths]
        if ways:
            # A key that every row has, and then the fewest joins.
            paths[model] = min(ways, key=lambda way: (way[0], way[1].count("__")))[1]
    return dict(reversed(paths.items()))


def erase_study(job: Job) -> None:
    code, paths = job.arguments["code"], paths_to_study()
    for study in Study.objects.filter(code=code, slug__startswith=DELETED):
        # An import or a judge run that is still under way may add a row behind us.
        keep_trying(lambda pk=study.pk: erase_rows(pk, paths), IntegrityError)
    for folder in settings.HOME.glob(f"*/{code}"):
        shutil.rmtree(folder)
    for backup in automatic_backups():
        backup.unlink(missing_ok=True)
    job.progress = 0.5
    rewrite_files([model._meta.db_table for model in paths])


def erase_rows(study_pk: int, paths: dict[Model, str]) -> None:
    for model, path in paths.items():
        rows = model._base_manager
        # Short transactions, so that other studies' raters get their turn.
        for pks in chunks(list(rows.filter(**{path: study_pk}).values_list("pk", flat=True)), 500):
            erase(rows.filter(pk__in=pks))


def rewrite_files(tables: list[str]) -> None:
    """A deleted row's bytes stay in the database's files until those are written anew."""
    with connection.cursor() as cursor:

        def empty_journal() -> None:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if cursor.fetchone()[0]:
                raise OperationalError("a reader still uses the journal")

        def outlast(deletion: str) -> None:
            cursor.execute(OLDER_TRANSACTIONS, [deletion, deletion])
            if cursor.fetchone()[0]:
                raise OperationalError("an older transaction can still see the deleted rows")

        if connection.vendor == "sqlite":
            keep_trying(lambda: cursor.execute("VACUUM"), OperationalError)
            # Writers wait for as long as a checkpoint waits for a reader.
            cursor.execute("PRAGMA busy_timeout=500")
            keep_trying(empty_journal, OperationalError)
        else:
            # VACUUM FULL copies the deleted rows that any transaction could still see.
            cursor.execute("SELECT pg_current_xact_id()::text")
            keep_trying(partial(outlast, cursor.fetchone()[0]), OperationalError)
            # While this waits for a table, everyone else waits behind it.
            cursor.execute("SET lock_timeout = '500ms'")
            for table in tables:
                sql = f"VACUUM (FULL, ANALYZE) {connection.ops.quote_name(table)}"
                keep_trying(lambda sql=sql: cursor.execute(sql), OperationalError)
    connection.close()


def keep_trying(step: Callable[..., object], obstacle: type[Exception]) -> None:
    for _attempt in range(ATTEMPTS):
        try:
            step()
            return
        except obstacle:
            time.sleep(2)
    step()
