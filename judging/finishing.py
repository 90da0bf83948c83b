"""What follows a run's last call: collected responses go into the study, and panels catch up."""

from annotation import jobs
from annotation.errors import InputError
from annotation.models import Job
from judging.generation import store_responses
from judging.models import Run
from judging.panels import panels_with, refresh_panel


def follow_up(run: Run) -> bool:
    """Queue the job that finishes the run, and say whether it needs one."""
    if run.judge and not panels_with(run.judge):
        return False
    jobs.enqueue(finish_run, study=run.study, user=run.user, run=run.pk)
    return True


def finish_run(job: Job) -> None:
    run = Run.objects.get(pk=job.arguments["run"])
    finishing = Run.objects.filter(pk=run.pk, state=Run.State.FINISHING)
    try:
        if run.judge:
            for panel in panels_with(run.judge):
                refresh_panel(panel)
        else:
            store_responses(run)
    except Exception as error:
        detail = str(error) if isinstance(error, InputError) else ""
        finishing.update(state=Run.State.PAUSED, halt=Run.Halt.INTERNAL, halt_detail=detail)
        raise
    finishing.update(state=Run.State.DONE)
