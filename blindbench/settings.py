"""Settings. The environment variables are listed in docs/deployment.md."""

import os
import zlib
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from django.utils.functional import lazy

from blindbench.home import home_path, stored_secret

PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates, static files, translations and fixtures inside the package.
RESOURCES = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent
HOME = home_path()

DEBUG = False
# Only blindbench/demo_settings.py turns this on.
DEMO = False
GIVEN_SECRET = os.environ.get("BLINDBENCH_SECRET_KEY")
SECRET_KEY = GIVEN_SECRET or lazy(stored_secret, str)(HOME)
REDIS_URL = os.environ.get("REDIS_URL", "")

LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS = LOOPBACK_HOSTS
# The address that people type. An https address means that a proxy stands in front.
PUBLIC_URL = os.environ.get("BLINDBENCH_URL", "").rstrip("/").lower()
# `serve` sets this when it is open to the network, for links made by someone who sits at the machine.
SHARED_URL = ""
BEHIND_PROXY = PUBLIC_URL.startswith("https://")
if PUBLIC_URL:
    public = urlsplit(PUBLIC_URL)
    if public.scheme not in ("http", "https") or not public.hostname or public.path:
        raise ImproperlyConfigured("BLINDBENCH_URL must look like https://bench.example.com, with no path.")
    ALLOWED_HOSTS = [public.hostname, *LOOPBACK_HOSTS]
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if BEHIND_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = public.netloc
    SECURE_REDIRECT_EXEMPT = ["^health$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

# A request with files, and any other request.
MAX_UPLOAD_BYTES = 512 * 2**20
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
# A minute, in each server process: for an account, and for an address that has not signed in.
REQUESTS_PER_ACCOUNT = 30_000
REQUESTS_PER_STRANGER = 1_200

INSTALLED_APPS = [
    "workbench",
    "agreement",
    "judging",
    "annotation",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "blindbench.middleware.privacy_headers",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "blindbench.middleware.Common",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "blindbench.middleware.personal_language",
    "blindbench.middleware.Limits",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
CSRF_FAILURE_VIEW = "blindbench.error_pages.stale_form"
ROOT_URLCONF = "blindbench.urls"
WSGI_APPLICATION = "blindbench.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [RESOURCES / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.i18n", "django.templatetags.static"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "blindbench.middleware.demo_mark",
            ],
        },
    }
]

SQLITE = {
    "ENGINE": "blindbench.sqlite",
    "NAME": HOME / "blindbench.sqlite3",
    "CONN_MAX_AGE": None,
    "OPTIONS": {
        # A deferred transaction that meets another writer fails at once, whatever the timeout.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=67108864",
    },
}
DATABASES: dict[str, Any] = {"default": SQLITE}
if url := os.environ.get("DATABASE_URL"):
    try:
        if not url.startswith(("postgres://", "postgresql://")):
            raise ValueError
        DATABASES["default"] = dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True)
    except ValueError:
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgres://user:password@host/database. "
            "In the password, write signs such as / # ? as %2F %23 %3F."
        ) from None
    # After a large import PostgreSQL overrates the queue's queries, and would compile each before running it.
    driver = {"connect_timeout": 10, "options": "-c jit=off"}
    DATABASES["default"]["OPTIONS"] = driver | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "annotation.User"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "annotation.accounts.lookups.PasswordBackend"]
SESSION_ENGINE = "annotation.accounts.lookups"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
# By name and address together: an office shares one address, and nobody can lock a colleague out from afar.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_VERBOSE = AXES_ENABLE_ADMIN = False
# People type their password as the name by mistake, so the log has only the address.
AXES_SENSITIVE_PARAMETERS = ["username"]
AXES_USERNAME_FORM_FIELD = "username"
AXES_CLIENT_IP_CALLABLE = "blindbench.middleware.client_address"
AXES_LOCKOUT_CALLABLE = "blindbench.error_pages.locked_out"

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("ru", "Русский")]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LOCALE_PATHS = [RESOURCES / "locale"]
TIME_ZONE = "UTC"

STATICFILES_DIRS = [RESOURCES / "static"]
# The address changes with the files' content, so a browser keeps them for good and never has a stale one.
static_content = b"".join(path.read_bytes() for path in sorted(STATICFILES_DIRS[0].rglob("*.*")))
STATIC_URL = f"/static/{zlib.crc32(static_content):08x}/"
WHITENOISE_IMMUTABLE_FILE_TEST = f"^{STATIC_URL}(css|js)/"
WHITENOISE_USE_FINDERS = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"class": "blindbench.logs.PlainFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "WARNING"}, "waitress.queue": {"level": "ERROR"}},
}

REST_FRAMEWORK = {"DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema"}
SPECTACULAR_SETTINGS = {
    "TITLE": "Blindbench API",
    "VERSION": "1",
    "DESCRIPTION": "Send a personal token as `Authorization: Bearer TOKEN`. It may do what its owner may do.",
    "TAGS": [{"name": name} for name in ("studies", "imports", "items", "results", "validations")],
    "OAS_VERSION": "3.1.0",
    "POSTPROCESSING_HOOKS": [],
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": "/api/",
    "COMPONENT_SPLIT_PATCH": False,
    "AUTHENTICATION_WHITELIST": ["annotation.rest.TokenAuthentication"],
}
