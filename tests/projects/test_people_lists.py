import pytest

from apps.projects.views import paging


@pytest.mark.parametrize("url", ["/site/users/", "/p/shop/settings/members/"])
def test_people_are_paged_and_found(url, visit, monkeypatch, django_assert_max_num_queries):
    monkeypatch.setattr(paging, "PEOPLE_A_PAGE", 3)
    client = visit("root")
    with django_assert_max_num_queries(7):
        first = client.get(url).text
    assert "viewer" not in first and "viewer" in client.get(url, {"page": 2}).text
    assert len(client.get(url, {"q": " VIEW "}).context["page"]) == 1
    assert "No name holds that text." in client.get(url, {"q": "%"}).text
