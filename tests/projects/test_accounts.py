import pytest

from apps.projects.models import Token, User
from apps.projects.tokens import issue_token, user_for_token


def test_sign_in_forgives_case_and_spaces_then_sign_out(client, people):
    assert "don&#x27;t match" in client.post("/sign-in/", {"username": "x", "password": "y"}).text
    typed = {"username": " Viewer ", "password": "old-loom-42", "next": "/account/"}
    assert client.post("/sign-in/", typed).url == "/account/"
    assert client.get("/account/").status_code == 200
    client.post("/sign-out/")
    assert client.get("/account/").url == "/sign-in/?next=/account/"


@pytest.mark.parametrize(
    ("current", "password", "again", "changed"),
    [
        ("old-loom-42", "new-loom-42", "new-loom-42", True),
        ("wrong", "new-loom-42", "new-loom-42", False),
        ("old-loom-42", "new-loom-42", "new-loom-43", False),
        ("old-loom-42", "short", "short", False),
    ],
)
def test_changing_ones_password(visit, current, password, again, changed):
    client = visit("viewer")
    response = client.post("/account/", {"current": current, "password": password, "again": again})
    assert response.status_code == (302 if changed else 422)
    assert User.objects.get(username="viewer").check_password(password) == changed
    assert client.get("/account/").status_code == 200


def test_a_token_is_shown_once_and_revoked_only_by_its_user(
    visit, people, django_assert_num_queries
):
    text = (
        visit("viewer")
        .post("/account/tokens/new/", {"name": "CI", "scope": 1, "days": 7})
        .context["token"]
    )
    token = Token.objects.get()
    assert text not in token.digest + visit("viewer").get("/account/").text
    assert visit("admin").post(f"/account/tokens/{token.pk}/revoke/").status_code == 404
    with django_assert_num_queries(2):
        assert user_for_token(text) == people["viewer"]
    visit("viewer").post(f"/account/tokens/{token.pk}/revoke/")
    assert user_for_token(text) is None


def test_a_deactivated_user_is_locked_out(visit, people):
    text = issue_token(people["viewer"])
    visit("root").post(f"/site/users/{people['viewer'].pk}/")
    assert user_for_token(text) is None
    assert visit("viewer").get("/account/").status_code == 302


@pytest.mark.parametrize("ticked", [{"active": "on"}, {"site_admin": "on"}])
def test_the_last_site_admin_stays(visit, people, ticked):
    client, url = visit("root"), f"/site/users/{people['root'].pk}/"
    assert "root is the last site admin" in client.post(url, ticked).text
    client.post(f"/site/users/{people['admin'].pk}/", {"active": "on", "site_admin": "on"})
    assert client.post(url, ticked).url == "/"


@pytest.mark.parametrize("username", ["VIEWER", "two words", "<b>"])
def test_a_taken_or_malformed_username_is_refused(visit, username):
    data = {"username": username, "password": "new-loom-42"}
    response = visit("root").post("/site/users/new/", data)
    assert list(response.context["form"].errors) == ["username"]
