"""What these pages share: files to save, and the job that a form started."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header

from agreement.reports import FORMS
from annotation.models import Job, Study


def attachment(content: bytes, name: str, form: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=f"{name}.{form}")
    return HttpResponse(content, content_type=FORMS[form], headers={"Content-Disposition": disposition})


def back_to(path: str, job: Job | None) -> HttpResponse:
    return redirect(f"{path}?job={job.token}" if job else path)


def job_of(request: HttpRequest, study: Study) -> Job | None:
    token = request.GET.get("job", "")
    return study.jobs.filter(token=token).first() if token.isalnum() else None
