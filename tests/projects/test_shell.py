import re
from datetime import UTC, datetime, timedelta

import pytest
from django.conf import settings
from django.template.loader import render_to_string
from django.test import Client

from apps.projects.templatetags import ui
from apps.projects.templatetags.modules import preload_modules
from config.static import fingerprint


@pytest.mark.parametrize("header", ["HX-Request", "X-Requested-With"])
def test_a_signed_out_script_gets_401(client, header):
    assert client.get("/account/", headers={header: "true"}).status_code == 401


def test_a_page_allows_only_its_own_scripts_and_its_files_are_cached(client):
    response = client.get("/sign-in/")
    assert "script-src 'self';" in response["Content-Security-Policy"]
    urls = re.findall(r'"(/static/[^"#]+)', response.text)
    assert len(urls) > 10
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


def test_modules_are_preloaded_with_all_that_they_import():
    links = preload_modules("js/ide/main.js")
    for module in ("js/ide/draft.js", "js/dom.js", "vendor/codemirror.js"):
        assert links.count(f'/{module}"') == 1
