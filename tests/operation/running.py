"""Looking into an installation that runs in processes of its own."""

import json
import re

import httpx

EVERY_ROW = """
from tests.furnishing import our_models
result = {m._meta.label: list(m.objects.order_by("pk").values()) for m in our_models()}
"""


def inside(installation, code):
    """Run code with the installation's settings, and return its `result` by way of JSON."""
    script = f"import json\nresult = None\n{code}\nprint(json.dumps(result, default=repr))"
    return json.loads(installation.run("shell", "--no-imports", "-c", script).stdout.splitlines()[-1])


def furnished(installation):
    installation.run("setup")
    inside(installation, "from tests.furnishing import furnish; furnish('kept', 'MARKER')")
    return installation


def submit(client, path, **fields):
    """Open a page and send its form, as a browser does."""
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(path).text)[1]
    headers = {"Origin": str(client.base_url).rstrip("/")}
    return client.post(path, data={"csrfmiddlewaretoken": token, **fields}, headers=headers)


def follow_link(output, username, password, **options):
    """Sign up by the link that a command printed, and return the signed-in client."""
    base, path = re.findall(r"(http\S+?)(/join/\S+)", output)[-1]
    client = httpx.Client(base_url=base, trust_env=False, timeout=60, **options)
    assert submit(client, path, username=username, password1=password, password2=password).status_code == 302
    return client
