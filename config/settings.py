from contextlib import suppress
from pathlib import Path

import environ
from django.core.exceptions import ImproperlyConfigured
from tzlocal import get_localzone_name

from config.home import private_folder, stored_key
from config.static import fingerprint

env = environ.Env()


def number(name: str, default: int) -> int:
    text = env.str(name, "").strip() or str(default)
    if not text.isdecimal():
        raise ImproperlyConfigured(f"{name} is {text}. It must be a whole number.")
    return int(text)


BASE_DIR = Path(__file__).resolve().parent.parent
DATELOOM_HOME = private_folder(Path(env.str("DATELOOM_HOME", "~/.dateloom")).expanduser().resolve())
# The address that people open, for links in alerts and for a site behind a proxy.
DATELOOM_URL = env.str("DATELOOM_URL", "").rstrip("/")
DATELOOM_PYTHON = env.str("DATELOOM_PYTHON", "")
# Folders that Shell and Python tasks may use besides their own.
DATELOOM_TASK_READ = [path.strip() for path in env.list("DATELOOM_TASK_READ", default=[])]
DATELOOM_TASK_WRITE = [path.strip() for path in env.list("DATELOOM_TASK_WRITE", default=[])]
# Where a worker of another queue has the default queue's DATELOOM_HOME/files mounted.
DATELOOM_MOUNTED_FILES = env.str("DATELOOM_MOUNTED_FILES", "")
DATELOOM_WAREHOUSE_MEMORY_MB = number("DATELOOM_WAREHOUSE_MEMORY_MB", 2048)
# For all the processes of one Shell or Python task. 0 is three quarters of the machine's memory.
DATELOOM_TASK_MEMORY_MB = number("DATELOOM_TASK_MEMORY_MB", 0)
DATELOOM_TASK_PROCESSES = number("DATELOOM_TASK_PROCESSES", 2000)
# Where tasks cannot be confined, whether developers who are not site admins may have scripts run.
DATELOOM_ALLOW_UNCONFINED = env.bool("DATELOOM_ALLOW_UNCONFINED", False)

SECRET_KEY = env.str("DATELOOM_SECRET_KEY", "") or stored_key(DATELOOM_HOME / "keys/secret", 48)
# The first key encrypts; all of them decrypt. With none, apps.projects.secrets reads the key file.
ENCRYPTION_KEYS = env.list("DATELOOM_ENCRYPTION_KEY", default=[])
if not ENCRYPTION_KEYS:
    stored_key(DATELOOM_HOME / "keys/encryption")

DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if DATELOOM_URL:
    if not DATELOOM_URL.startswith(("http://", "https://")):
        raise ImproperlyConfigured(
            f"DATELOOM_URL is {DATELOOM_URL}. Begin it with https:// or http://."
        )
    ALLOWED_HOSTS.append(env.url("DATELOOM_URL").hostname)
    CSRF_TRUSTED_ORIGINS = [DATELOOM_URL]
HTTPS = DATELOOM_URL.startswith("https://")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = HTTPS
SECURE_HSTS_SECONDS = 365 * 86_400 if HTTPS else 0
# These two ask for HSTS on every subdomain, which may be other people's sites.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# How many proxies add to X-Forwarded-For. Dateloom speaks no TLS itself, so https means one.
DATELOOM_PROXIES = number("DATELOOM_PROXIES", int(HTTPS))
# Cookies ignore the port, so Django's default names would clash with other sites on localhost.
SESSION_COOKIE_NAME = "dateloom_session"
CSRF_COOKIE_NAME = "dateloom_csrf"
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
DATA_UPLOAD_MAX_NUMBER_FILES = 1_100

INSTALLED_APPS = [
    # First, so that its `changepassword` replaces Django's.
    "apps.api",
    "apps.projects",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "ninja",
    "apps.sources",
    "apps.environments",
    "apps.executors",
    "apps.tables",
    "apps.studio",
    "apps.lineage",
    "apps.runs",
    "apps.backfills",
    "apps.alerts",
    "apps.upkeep",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "apps.api.middleware.calls_first",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "apps.projects.middleware.page_headers",
    "apps.projects.middleware.refuse_nul",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "apps.projects.middleware.SignInRequiredMiddleware",
    "apps.projects.middleware.remember_project",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

ROOT_URLCONF = "config.urls"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "apps.projects.rendering.shell",
            ],
        },
    }
]

FORM_RENDERER = "apps.projects.rendering.FormRenderer"

if env.str("DATABASE_URL", ""):
    if not env.str("DATABASE_URL").startswith(("postg", "psql", "pgsql", "sqlite")):
        raise ImproperlyConfigured("DATABASE_URL must be like postgres://USER:PASSWORD@HOST/NAME.")
    DATABASES = {"default": env.db("DATABASE_URL")}
else:
    DATABASES = {
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATELOOM_HOME / "dateloom.db"}
    }
DATABASES["default"]["CONN_MAX_AGE"] = None
DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
    # Tests race real commits from several threads, which a database in memory cannot show.
    DATABASES["default"]["TEST"] = {"NAME": DATELOOM_HOME / "test.db"}
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", "")
# The web role may be on another host than the sources, so a worker runs its errands.
RELAY_ERRANDS = bool(REDIS_URL)
# How long a silent worker keeps its attempts.
DATELOOM_LEASE_SECONDS = number("DATELOOM_LEASE_SECONDS", 20)
if not 4 <= DATELOOM_LEASE_SECONDS <= 3_600:
    raise ImproperlyConfigured("DATELOOM_LEASE_SECONDS must be from 4 to 3600.")

AUTH_USER_MODEL = "projects.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "apps.projects.passwords.LongEnough"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = "/"
PASSWORD_RESET_TIMEOUT = 24 * 3_600

DATELOOM_OIDC_ISSUER = env.str("DATELOOM_OIDC_ISSUER", "")
DATELOOM_OIDC_CLIENT_ID = env.str("DATELOOM_OIDC_CLIENT_ID", "")
DATELOOM_OIDC_CLIENT_SECRET = env.str("DATELOOM_OIDC_CLIENT_SECRET", "")
DATELOOM_OIDC_NAME = env.str("DATELOOM_OIDC_NAME", "") or "SSO"
DATELOOM_OIDC_SIGN_UP = env.parse_value(env.str("DATELOOM_OIDC_SIGN_UP", "") or "true", bool)
if DATELOOM_OIDC_ISSUER and not DATELOOM_OIDC_CLIENT_ID:
    raise ImproperlyConfigured("DATELOOM_OIDC_ISSUER needs DATELOOM_OIDC_CLIENT_ID too.")

# For password resets. Alerts have channels of their own.
DATELOOM_MAIL_URL = env.str("DATELOOM_MAIL_URL", "")
if DATELOOM_MAIL_URL:
    if not DATELOOM_URL:
        raise ImproperlyConfigured("DATELOOM_MAIL_URL needs DATELOOM_URL, for the links it mails.")
    vars().update(env.email_url("DATELOOM_MAIL_URL"))
    DEFAULT_FROM_EMAIL = env.str("DATELOOM_MAIL_FROM")
    EMAIL_TIMEOUT = 20

# Read now, because Django is about to set TZ for the whole process.
HOST_TIME_ZONE = "UTC"
with suppress(LookupError, ValueError):
    HOST_TIME_ZONE = get_localzone_name() or "UTC"
TIME_ZONE = "UTC"
USE_TZ = True
# For alerts and for what workers record. Pages follow each person's choice or browser.
LANGUAGE_CODE = env.str("DATELOOM_LANGUAGE", "").strip().lower() or "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
if LANGUAGE_CODE.partition("-")[0] != "en" and LANGUAGE_CODE not in dict(LANGUAGES):
    raise ImproperlyConfigured(f"DATELOOM_LANGUAGE is {LANGUAGE_CODE}. Use en or zh-hans.")
LOCALE_PATHS = [BASE_DIR / "config" / "locale"]
LANGUAGE_COOKIE_NAME = "dateloom_language"
LANGUAGE_COOKIE_AGE = 365 * 86_400

FINGERPRINT = fingerprint(BASE_DIR / "static", *LOCALE_PATHS)
STATIC_URL = f"/static/{FINGERPRINT}/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_IMMUTABLE_FILE_TEST = "^/static/"

LOG_FORMATS = {
    "plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
    "json": {"()": "config.logs.JsonFormatter"},
}
LOG_FORMAT = env.str("DATELOOM_LOG_FORMAT", "").strip().lower() or "plain"
if LOG_FORMAT not in LOG_FORMATS:
    raise ImproperlyConfigured(f"DATELOOM_LOG_FORMAT is {LOG_FORMAT}. Use plain or json.")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": LOG_FORMATS,
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}
