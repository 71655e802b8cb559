import pytest
from django.test import Client

from apps.projects.models import AuditEvent, Identity, User
from tests.projects.provider import Provider, new_key

MEI = {"sub": "u-1", "preferred_username": "mei"}


@pytest.fixture
def provider(settings, db):
    provider = Provider()
    for name, value in provider.settings.items():
        setattr(settings, name, value)
    provider.claims = dict(MEI)
    yield provider
    provider.close()


def come_through(provider, client, query=""):
    return client.get(provider.authorize(client.get(f"/sign-in/oidc/{query}").url))


def who(client):
    return User.objects.filter(pk=client.session.get("_auth_user_id")).first()


def test_someone_new_gets_no_project_and_is_known_by_subject_after_a_rename(provider, project):
    first, second = Client(), Client()
    assert come_through(provider, first, "?next=/account/").url == "/account/"
    mei = who(first)
    assert (mei.username, mei.is_superuser, mei.has_usable_password()) == ("mei", False, False)
    assert "not in a project yet" in first.get("/").text
    provider.claims["preferred_username"] = "mei.lin"
    assert come_through(provider, second, "?next=//elsewhere.test/").url == "/"
    assert who(second) == mei
    User.objects.update(is_active=False)
    assert "mei is deactivated" in come_through(provider, Client()).text


def test_a_name_missing_from_the_id_token_comes_from_userinfo(provider, client):
    provider.claims, provider.userinfo = {"sub": "u-1"}, {"preferred_username": "林 美"}
    come_through(provider, client)
    assert who(client).username == "林-美"


def test_neither_a_name_nor_a_mail_address_leads_into_an_account(provider, people, client):
    User.objects.filter(username="root").update(email="root@shop.test")
    provider.claims |= {"preferred_username": "ROOT", "email": "root@shop.test"}
    assert "already exists" in come_through(provider, client).text
    assert who(client) is None
    provider.claims |= {"preferred_username": "mei", "email_verified": True}
    come_through(provider, client)
    assert who(client).username == "mei"


def test_a_user_connects_with_their_password_even_when_nobody_may_sign_up(
    provider, people, visit, settings
):
    settings.DATELOOM_OIDC_SIGN_UP = False
    assert "No user is connected" in come_through(provider, Client()).text
    assert visit("viewer").post("/account/oidc/connect/", {"current": "no"}).status_code == 422
    for name in ("viewer", "admin"):
        client = visit(name)
        leaving = client.post("/account/oidc/connect/", {"current": "old-loom-42"})
        page = client.get(provider.authorize(leaving.url), follow=True).text
        assert ("already signs in as viewer" in page) == (name == "admin")
    come_through(provider, client := Client())
    assert who(client) == people["viewer"]
    client.post("/account/oidc/disconnect/", {"current": "old-loom-42"})
    assert not Identity.objects.exists()


@pytest.mark.parametrize(
    "fault",
    [
        {"claims": MEI | {"aud": "another"}},
        {"claims": MEI | {"iss": "https://another.test"}},
        {"claims": MEI | {"nonce": "another"}},
        {"claims": MEI | {"exp": 1}},
        {"claims": MEI | {"sub": ""}},
        {"signing_key": new_key()},
        {"sends_id_token": False},
    ],
)
def test_an_answer_that_proves_nothing_signs_nobody_in(provider, client, fault):
    vars(provider).update(fault)
    assert "failed or was cancelled" in come_through(provider, client).text
    assert not User.objects.exists()
    assert AuditEvent.objects.get().action == "sign_in.failed"


def test_an_answer_counts_only_in_the_browser_that_asked(provider, client):
    back = provider.authorize(Client().get("/sign-in/oidc/").url)
    assert "failed or was cancelled" in client.get(back).text
    assert not User.objects.exists()


def test_without_a_provider_there_is_no_way_in_by_one(client, db):
    assert "oidc" not in client.get("/sign-in/").text
    assert client.get("/sign-in/oidc/").status_code == 404
    assert client.get("/sign-in/oidc/callback/").status_code == 404
