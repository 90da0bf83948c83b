from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from annotation.errors import InputError
from annotation.policy import admin_required, user_of
from judging.connections import delete_connection, has_stored_key, save_connection, shown_headers
from judging.forms import ConnectionForm
from judging.models import Connection
from judging.probing import probe
from judging.providers import PROVIDERS
from judging.views.forms import posted, submit


@admin_required
@require_safe
def connections(request: HttpRequest) -> HttpResponse:
    rows = [(c, has_stored_key(c)) for c in Connection.objects.order_by("name")]
    return render(request, "judging/connections.html", {"rows": rows, "providers": PROVIDERS})


@admin_required
@require_http_methods(["GET", "POST"])
def new_connection(request: HttpRequest) -> HttpResponse:
    if not (provider := PROVIDERS.get(preset := request.GET.get("preset", "custom"))):
        raise Http404
    name, currency = "" if preset == "custom" else provider.title, provider.currency
    return edit(request, Connection(preset=preset, name=name, base_url=provider.base_url, currency=currency))


@admin_required
@require_http_methods(["GET", "POST"])
def connection(request: HttpRequest, connection_id: int) -> HttpResponse:
    return edit(request, get_object_or_404(Connection, pk=connection_id))


def report_test(request: HttpRequest, connection: Connection, model: str) -> None:
    try:
        probe(connection, model)
    except InputError as error:
        messages.error(request, " ".join(error.problems))
    else:
        messages.success(request, _("The test passed: %(model)s replied.") % {"model": model})


def edit(request: HttpRequest, connection: Connection) -> HttpResponse:
    def save(*, key: str, model: str, forget_key: bool = False, **fields: Any) -> HttpResponse:
        save_connection(connection, user=user_of(request), key=key or ("" if forget_key else None), **fields)
        messages.success(request, _("The connection is saved."))
        back = request.GET.get("next", "")
        if "test" in request.POST:
            report_test(request, connection, model)
            query = {"model": model} | ({"next": back} if back else {})
            return HttpResponseRedirect(reverse("connection", args=[connection.pk]) + "?" + urlencode(query))
        local = back.startswith("/") and url_has_allowed_host_and_scheme(back, allowed_hosts=None)
        return HttpResponseRedirect(back) if local else redirect("connections")

    provider = PROVIDERS[connection.preset]
    initial = vars(connection) | {
        "model": request.GET.get("model", ""),
        "headers": "\n".join(f"{name}: {value}" for name, value in shown_headers(connection).items()),
        "prices": "\n".join(f"{model} {p[0]:.10g} {p[1]:.10g}" for model, p in connection.prices.items()),
    }
    form = ConnectionForm(posted(request), initial=initial)
    form.fields["key_env"].widget.attrs["placeholder"] = provider.key_env
    if has_stored_key(connection):
        form.fields["key"].help_text = _("A key is stored. Leave this empty to keep it.")
    else:
        del form.fields["forget_key"]
    context = {"form": form, "connection": connection, "provider": provider}
    if response := submit(form, save):
        return response
    if form.data.get("key") and not form.data.get("key_env"):
        # A key is never written into a page, so the form comes back without it.
        form.add_error("key", _("Enter the key again: it has not been saved."))
    return render(request, "judging/connection.html", context)


@admin_required
@require_POST
def remove_connection(request: HttpRequest, connection_id: int) -> HttpResponse:
    delete_connection(get_object_or_404(Connection, pk=connection_id), user=user_of(request))
    return redirect("connections")
