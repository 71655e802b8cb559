import atexit
import os
import shutil
import tempfile

os.environ["DATELOOM_HOME"] = tempfile.mkdtemp(prefix="dateloom-test-")
atexit.register(shutil.rmtree, os.environ["DATELOOM_HOME"], ignore_errors=True)
# Only the TEST_ variables choose servers, so a shell set up for production is never touched.
for name in ("DATABASE_URL", "REDIS_URL"):
    os.environ[name] = os.environ.get(f"TEST_{name}", "")

from config.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Tests call pages with no worker running. tests/deployed covers the relay.
RELAY_ERRANDS = False
