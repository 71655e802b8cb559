import pytest

from apps.projects.tokens import issue_token


@pytest.fixture
def call(client, people):
    tokens = {}

    def call(path, body=None, *, who="admin", expect=200):
        tokens[who] = tokens.get(who) or issue_token(people[who])
        headers = {"Authorization": f"Bearer {tokens[who]}"}
        if body is None:
            response = client.get(f"/api/v1{path}", headers=headers)
        else:
            response = client.post(f"/api/v1{path}", body, "application/json", headers=headers)
        assert response.status_code == expect, response.content
        return response.json() if "json" in response["Content-Type"] else response.text

    return call
