"""The set-up of docs/deployment.md, run for real on loopback."""

import re
import ssl
import subprocess

import httpx

from tests.factories import PASSWORD
from tests.operation.running import follow_link, inside, submit
from tests.services import ROOT, Process, free_port, require, wait_until


def start_nginx(folder, *, port, upstream):
    """The shipped site, with only its addresses and paths changed."""
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    files = ["-keyout", folder / "privkey.pem", "-out", folder / "fullchain.pem"]
    command = [require("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files]
    subprocess.run(command, check=True, capture_output=True)
    site = (ROOT / "deploy" / "nginx.conf").read_text(encoding="utf-8")
    own = {
        "${UPSTREAM}": upstream,
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/blindbench/tls": str(folder),
        "/var/log/nginx": str(folder),
    }
    for shipped, here in own.items():
        site = site.replace(shipped, here)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    main = f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ {temporary}\n{site} }}"
    (folder / "nginx.conf").write_text(main, encoding="utf-8")
    command = [require("nginx", "/usr/sbin"), "-e", "stderr", "-c", folder / "nginx.conf"]
    return Process(command, log=folder / "nginx.log", port=port).start()


def test_gunicorn_celery_postgresql_and_redis_serve_behind_https(installation, postgres, redis, tmp_path):
    port, inner = free_port(), free_port()
    url = f"https://localhost:{port}"
    installation.env |= {"BLINDBENCH_URL": url, "DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
    installation.processes.append(start_nginx(tmp_path, port=port, upstream=f"127.0.0.1:{inner}"))
    printed = installation.run("setup").stdout
    installation.run("check", "--deploy", "--fail-level", "WARNING")
    inside(installation, "from tests.factories import make_study; make_study()")
    installation.start("celery", "-A", "blindbench", "worker")
    arguments = ("-c", "python:blindbench.gunicorn", "--bind", f"127.0.0.1:{inner}", "--workers", 2)
    gunicorn = installation.start("gunicorn", *arguments, port=inner)

    trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
    admin = follow_link(printed, "admin", PASSWORD, verify=trust)
    home = admin.get("/")
    assert "A test study" in home.text
    assert "max-age" in home.headers["Strict-Transport-Security"]
    assert {cookie.secure for cookie in admin.cookies.jar} == {True}
    assert admin.get(re.search(r'href="(\S+\.css)"', home.text)[1]).headers["Content-Encoding"] == "gzip"
    assert f"{url}/join/" in submit(admin, "/accounts/", action="invite").text

    # With Redis, only Celery does background work.
    erasing = submit(admin, "/studies/study/delete/", confirmation="study").headers["Location"]
    wait_until(lambda: "is deleted" in admin.get(erasing).text)

    assert httpx.get(f"{gunicorn.url}/health", trust_env=False).json() == {"status": "ok"}
    assert httpx.get(f"{gunicorn.url}/login/", trust_env=False).headers["Location"] == f"{url}/login/"
    assert "/join/... 302" in (tmp_path / "access.log").read_text()
    gunicorn.stop()
    assert "не отвечает" in admin.get("/").text
