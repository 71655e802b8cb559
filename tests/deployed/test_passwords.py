import os
from urllib.parse import urlsplit

import pytest

from apps.errors import Refused
from apps.executors import asking, own_servers
from apps.sources.session import Target

pytestmark = pytest.mark.django_db


def test_a_server_that_asks_for_no_password_is_named(settings):
    settings.REDIS_URL = os.environ["TEST_REDIS_URL"]
    urls = {"PostgreSQL": os.environ["TEST_DATABASE_URL"], "Redis": settings.REDIS_URL}
    named = {sentence.split()[0] for sentence in own_servers.unguarded()}
    assert named >= {name for name, url in urls.items() if not urlsplit(url).password}
    assert ("Redis" in named) == (not urlsplit(settings.REDIS_URL).password)


def test_a_source_cannot_open_our_database_with_a_guess(settings):
    settings.RELAY_ERRANDS = False
    ours = settings.DATABASES["default"]
    typed = {"host": ours["HOST"], "port": ours["PORT"], "user": ours["USER"]}
    typed |= {"database": ours["NAME"], "password": "guess"}
    target = Target(
        source_id=1,
        project_id=1,
        name="sales",
        kind="postgresql",
        development=False,
        file="",
        settings=typed,
    )
    with pytest.raises(Refused, match="Dateloom's own database"):
        asking.check(target)
