import gzip
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.conf import settings
from django.template.loader import render_to_string
from django.test import Client

from apps.projects.templatetags import ui
from apps.studio.templatetags import bundles
from config.static import fingerprint


@pytest.mark.parametrize("header", ["HX-Request", "X-Requested-With"])
def test_a_signed_out_script_gets_401(client, header):
    assert client.get("/account/", headers={header: "true"}).status_code == 401


def test_a_page_allows_only_its_own_scripts_and_its_files_are_cached(client):
    response = client.get("/sign-in/")
    assert "script-src 'self';" in response["Content-Security-Policy"]
    urls = re.findall(r'"(/static/[^"#]+)', response.text)
    assert len(urls) > 5
    for url in urls:
        served = client.head(url)
        assert "immutable" in served["Cache-Control"], url


def test_the_static_address_changes_with_a_file(tmp_path):
    (tmp_path / "a.css").write_text("a")
    before = fingerprint(tmp_path)
    (tmp_path / "a.css").write_text("b")
    assert fingerprint(tmp_path) != before


def test_error_pages_explain_themselves(client, db):
    assert "DATELOOM_URL" in client.get("/", headers={"Host": "other.test"}).text
    assert "could not be verified" in Client(enforce_csrf_checks=True).post("/sign-in/").text
    assert "does not exist" in client.get("/nowhere/").text
    assert "Something went wrong" in render_to_string("500.html")


def test_every_icon_in_use_is_in_the_sprite():
    sprite = (settings.BASE_DIR / "static/vendor/icons.svg").read_text()
    used = set(ui.STATE_ICONS.values())
    for path in (settings.BASE_DIR / "templates").rglob("*.html"):
        used.update(re.findall(r'{% icon "([^"]+)"', path.read_text()))
    assert used - set(re.findall(r'id="([^"]+)"', sprite)) == set()


@pytest.mark.parametrize(
    ("length", "text"),
    [
        (None, "–"),
        (0, "0 ms"),
        (0.042, "42 ms"),
        (0.9999, "1.0 s"),
        (59.7, "1 min"),
        (245, "4 min 5 s"),
        (3605, "1 h"),
        (timedelta(hours=50), "2 d 2 h"),
    ],
)
def test_duration(length, text):
    assert ui.duration(length) == text


def test_a_time_is_shown_in_the_given_zone():
    moment = datetime(2023, 9, 20, 18, tzinfo=UTC)
    assert ">2023-09-21 02:00:00<" in ui.in_zone(moment, "Asia/Shanghai")


def test_an_icon_only_badge_keeps_its_word():
    assert 'aria-label="Succeeded · dry"' in ui.state_badge("succeeded", dry=True, icon_only=True)


@pytest.mark.parametrize("entry", ["css/page.css", "css/studio.css", "js/studio.js"])
def test_the_bundles_are_up_to_date(entry):
    assert not bundles.changed_sources(settings.BASE_DIR / "static", entry), "Run `make assets`."
    assert "/vendor/" in bundles.bundled(entry)


def test_a_stale_bundle_gives_way_to_its_sources(settings, tmp_path):
    (tmp_path / "static/vendor").mkdir(parents=True)
    (tmp_path / "static/vendor/sources.json").write_text('{"a.js": {"a.js": "0", "gone.js": "0"}}')
    (tmp_path / "static/a.js").write_text("edited")
    settings.BASE_DIR = tmp_path
    assert bundles.bundled("a.js") == f"{settings.STATIC_URL}a.js"


def test_libraries_are_sent_compressed(client):
    address = f"{settings.STATIC_URL}vendor/codemirror.js"
    packed = client.get(address, headers={"Accept-Encoding": "gzip"}).getvalue()
    assert gzip.decompress(packed) == client.get(address).getvalue()
