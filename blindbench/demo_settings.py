"""The demo's settings. It shares no data, secret or service with a real installation."""

import os

from blindbench.home import home_path

for name in ("BLINDBENCH_SECRET_KEY", "BLINDBENCH_URL", "DATABASE_URL", "REDIS_URL"):
    os.environ.pop(name, None)
os.environ["BLINDBENCH_HOME"] = str(home_path() / "demo")
# A background job's process inherits the directory above, and must not go a level deeper.
os.environ["DJANGO_SETTINGS_MODULE"] = "blindbench.settings"

from blindbench.settings import *  # noqa: E402, F403

DEMO = True
# Browsers share cookies between ports, and a real installation may be open in the next tab.
SESSION_COOKIE_NAME = "demo_session"
CSRF_COOKIE_NAME = "demo_csrf"
