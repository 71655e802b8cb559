import io
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from apps.projects import signing_in
from apps.projects.models import AuditEvent, User
from tests.server import eventually

RIGHT = "old-loom-42"
NEW = {"password": "new-loom-42", "again": "new-loom-42"}


def attempt(name, password="wrong", address="192.0.2.1", client=None):
    data = {"username": name, "password": password}
    return (client or Client()).post("/sign-in/", data, REMOTE_ADDR=address)


@pytest.mark.parametrize("name", ["root", "nobody"])
def test_five_wrong_passwords_mean_a_wait_that_more_tries_do_not_lengthen(
    people, time_machine, name
):
    time_machine.move_to(timezone.now(), tick=False)
    spellings = [name, name.upper(), f" {name}", name.title(), name]
    assert [attempt(spelling).status_code for spelling in spellings] == [200] * 5
    time_machine.shift(timedelta(minutes=14))
    refused = attempt(name, RIGHT)
    assert (refused.status_code, refused["Retry-After"]) == (429, "60")
    assert "Try again in 1 minute." in refused.text
    assert attempt("root", RIGHT, "192.0.2.2").status_code == 302
    time_machine.shift(timedelta(minutes=1))
    assert attempt("root", RIGHT).status_code == 302


def test_guesses_from_everywhere_leave_a_known_browser_and_a_reset_link_working(
    people, visit, monkeypatch
):
    monkeypatch.setattr(signing_in, "TRIES_FOR_A_NAME", 3)
    own, colleagues = Client(), Client()
    for client, name in ((own, "admin"), (colleagues, "viewer")):
        attempt(name, RIGHT, client=client)
        client.post("/sign-out/")
    for number in range(3):
        attempt("admin", address=f"198.51.100.{number}")
    assert attempt("admin", RIGHT).status_code == 429
    assert attempt("admin", RIGHT, client=colleagues).status_code == 429
    assert attempt("admin", RIGHT, client=own).status_code == 302
    assert Client().post(link_for(visit, people["admin"]), NEW).url == "/"


def test_an_address_is_limited_across_names_but_right_passwords_cost_nothing(people, monkeypatch):
    monkeypatch.setattr(signing_in, "TRIES_FROM_AN_ADDRESS", 2)
    for number, name in enumerate(("admin", "root")):
        assert attempt("viewer", RIGHT, "2001:db8::9").status_code == 302
        assert attempt(name, address=f"2001:db8::{number}").status_code == 200
    assert attempt("viewer", RIGHT, "2001:db8::9").status_code == 429
    assert attempt("viewer", RIGHT, "2001:db8:1::9").status_code == 302


def test_tries_at_the_same_moment_share_the_limit(transactional_db):
    def status(_):
        try:
            return attempt("root").status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(status, range(8))) == [200] * 5 + [429] * 3


def test_the_current_password_cannot_be_guessed_from_a_session(visit):
    client = visit("viewer")
    for _ in range(5):
        client.post("/account/", NEW | {"current": "wrong"})
    assert "too many tries" in client.post("/account/", NEW | {"current": RIGHT}).text


def test_comings_and_goings_are_recorded_without_what_was_typed(people, client):
    attempt("my-password-by-mistake")
    attempt("viewer")
    attempt("viewer", RIGHT, client=client)
    client.post("/sign-out/")
    events = AuditEvent.objects.order_by("pk")
    assert [(event.action, event.subject) for event in events] == [
        ("sign_in.failed", "user:?"),
        ("sign_in.failed", "user:viewer"),
        ("sign_in.succeeded", "user:viewer"),
        ("sign_in.ended", "user:viewer"),
    ]
    assert events[0].detail == {"address": "192.0.2.1", "method": "password"}


def link_for(visit, user):
    return visit("root").post(f"/site/users/{user.pk}/reset-link/").context["link"]


def test_a_reset_link_works_once_and_ends_other_sessions(people, visit):
    elsewhere, here = Client(), Client()
    elsewhere.force_login(people["viewer"])
    link = link_for(visit, people["viewer"])
    short = here.post(link, {"password": "short", "again": "short"}, HTTP_ACCEPT_LANGUAGE="zh-CN")
    assert short.status_code == 422
    assert "至少使用 8 个字符" in short.text
    assert here.post(link, NEW).url == "/"
    assert here.get("/account/").status_code == 200
    assert elsewhere.get("/account/").status_code == 302
    assert Client().post(link, NEW).status_code == 410
    assert attempt("viewer", NEW["password"]).status_code == 302


def test_a_reset_link_is_for_one_active_user_and_one_day(people, visit, time_machine):
    viewer, admin = people["viewer"], people["admin"]
    assert visit("admin").post(f"/site/users/{viewer.pk}/reset-link/").status_code == 403
    link, other = link_for(visit, viewer), link_for(visit, people["operator"])
    User.objects.filter(username="operator").update(is_active=False)
    tried = [link, other, link.replace(f"/{viewer.pk}/", f"/{admin.pk}/")]
    assert [Client().get(url).status_code for url in tried] == [200, 410, 410]
    time_machine.move_to(timezone.now() + timedelta(hours=24, minutes=1))
    assert Client().get(link).status_code == 410


def test_a_user_made_without_a_password_gets_a_link(visit):
    link = visit("root").post("/site/users/new/", {"username": "mei"}).context["link"]
    Client().post(link, NEW)
    assert attempt("mei", NEW["password"]).status_code == 302


def test_a_link_is_mailed_without_telling_who_exists(people, client, settings, mailoutbox):
    assert client.get("/sign-in/forgot/").status_code == 404
    settings.DATELOOM_MAIL_URL, settings.DATELOOM_URL = "smtp://mail.test", "http://testserver"
    User.objects.filter(username="viewer").update(email="v@shop.test")
    User.objects.create_user("by-provider", email="v@shop.test")
    for name in ("nobody", "nobody", "nobody", "admin", "by-provider", "V@shop.test"):
        assert "a link is on its way" in client.post("/sign-in/forgot/", {"name": name}).text
    assert "too many tries" in client.post("/sign-in/forgot/", {"name": "nobody"}).text
    assert AuditEvent.objects.get(action="user.reset_mailed").subject == "user:viewer"
    [mail] = eventually(lambda: mailoutbox)
    assert mail.to == ["v@shop.test"]
    assert client.post(re.search(r"http\S+", mail.body)[0], NEW).url == "/"


def test_the_commands_let_an_admin_back_in_and_leave_a_trace(people, client, monkeypatch):
    call_command("reset_link", "ROOT", stdout=(out := io.StringIO()))
    assert client.post(urlsplit(out.getvalue().strip()).path, NEW).url == "/"
    monkeypatch.setattr("getpass.getpass", lambda prompt: "third-loom-42")
    call_command("changepassword", "root", stdout=out)
    assert client.get("/account/").status_code == 302
    actions = AuditEvent.objects.filter(actor=None).order_by("pk").values_list("action", flat=True)
    assert list(actions) == ["user.reset_link", "user.password_set"]
