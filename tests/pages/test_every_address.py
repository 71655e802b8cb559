"""Walks every URL as everybody, against the table in addresses.py."""

import re
from contextlib import closing
from dataclasses import dataclass
from http.cookies import SimpleCookie

import pytest
from django.db import connection, transaction

from apps.projects.models import Project, Role, Scope, User
from apps.projects.tokens import issue_token
from apps.sources.views.uploads.requests import Begin
from apps.sources.views.uploads.ticket import Upload
from tests.alerts.receiver import Hook
from tests.pages.addresses import ADDRESSES, named_routes, path_of
from tests.pages.furniture import MARKUP, SECRET, furnish
from tests.projects.provider import Provider

WRITE = re.compile(r'(?:INSERT(?: OR IGNORE)? INTO|UPDATE|DELETE FROM) "?(\w+)')
AUDIT = "projects_auditevent"
# These hold nobody's work, so a write to them is no change.
BOOKKEEPING = ("django_session", "projects_tries", "lineage_")
FORM = {"name": "x", "on": "1", "paused": "1", "decision": "reject", "reason": "No."}
JSON = {
    "global_parameters": {"action": {"do": "remove", "name": "key"}},
    "workflow_parameters": {"action": {"do": "add", "name": "colour"}},
    "task_parameters": {"action": {"do": "add", "name": "colour"}},
    "global_usage": {"name": "key"},
    "workflow_usage": {"name": "key"},
    "evaluate_value": {"value": "1"},
    "apply": {"project": "shop", "workflows": [{"name": "x", "tasks": []}]},
    "create_backfill": {"workflow": MARKUP, "dates": {"from": "2024-01-12", "to": "2024-01-12"}},
}
JSON["list_backfills"] = JSON["create_backfill"]
THROUGH = {"GET": {200, 204, 302}, "POST": {200, 204, 302, 400, 409, 422}}


@dataclass
class Visitor:
    name: str
    user: User | None = None
    # In the project `shop`, and within its token.
    role: int = 0
    is_root: bool = False
    session: str = ""
    token: str = ""

    def refusal(self, least, takes_tokens):
        """The status that turns this visitor away, or None."""
        if least in ("anyone", "nobody", "-"):
            return {"anyone": None, "nobody": 404, "-": 405}[least]
        if not (self.token if takes_tokens else self.session):
            return 401
        if least == "user":
            return None
        if least in ("root", "scraper"):
            return None if self.is_root else 403
        if self.role < Role[least.upper()]:
            return 403 if self.role else 404
        return None


def visitors(client, people, mine):
    """Those who come to pages, and those who come to the API."""
    browsers, callers = [Visitor("signed out")], [Visitor("no token")]
    for name, user in people.items():
        role = Role.ADMIN if user.is_superuser else getattr(Role, name.upper(), 0)
        client.cookies = SimpleCookie()
        client.force_login(user)
        session = client.cookies.output(attrs=(), header="")
        browsers.append(Visitor(name, user, role, user.is_superuser, session))
        callers.append(Visitor(name, user, role, user.is_superuser, token=issue_token(user)))
    root = people["root"]
    for scope in Scope:
        token = issue_token(root, scope=scope)
        callers.append(Visitor(f"scope {scope.name}", root, scope, True, token=token))
    callers.append(Visitor("token for another", root, token=issue_token(root, projects=[mine])))
    # Neither way of signing in stands for the other.
    return [*browsers, callers[-2]], [*callers, browsers[-1]]


class Walk:
    def __init__(self, client, ids):
        self.client, self.ids, self.faults = client, ids, []
        client.raise_request_exception = False

    def path(self, name, route, visitor, project="shop"):
        ids = self.ids
        if "own_token" in ADDRESSES[name].objects:
            ids = {"own_token": visitor.user.tokens.first().pk if visitor.user else 1}
        return path_of(name, route, ids, project)

    def send(self, name, method, path, visitor):
        """Returns the status, the body and the tables written. Every write is taken back."""
        self.client.cookies, written = SimpleCookie(visitor.session), set()
        headers = {"X-Requested-With": "walk", "Authorization": f"Bearer {visitor.token}"}

        if name.startswith("upload_") and visitor.user:
            wanted = Begin(source=self.ids["source"], name="a.csv", size=100)
            headers["X-Upload"] = Upload.begin(
                visitor.user, Project.objects.get(name="shop"), wanted
            )

        def note(execute, sql, values, many, context):
            result = execute(sql, values, many, context)
            if (write := WRITE.match(sql)) and (context["cursor"].rowcount or "INSERT" in sql):
                written.add(write[1])
            return result

        with transaction.atomic(), connection.execute_wrapper(note):
            if method == "GET":
                response = self.client.get(path, headers=headers)
            elif name in JSON or path.startswith("/api/"):
                body = JSON.get(name, {})
                response = self.client.post(path, body, "application/json", headers=headers)
            else:
                response = self.client.post(path, FORM, headers=headers)
            text = response.getvalue().decode(errors="replace")
            transaction.set_rollback(True)
        is_html = "html" in response.get("Content-Type", "")
        self.check(SECRET not in text, "shows a secret", name, method, visitor)
        self.check(not (is_html and MARKUP in text), "takes text for markup", name, method, visitor)
        return response.status_code, text, {t for t in written if not t.startswith(BOOKKEEPING)}

    def check(self, holds, fault, name, method, visitor):
        if not holds:
            self.faults.append(f"{method} {name} as {visitor.name}: {fault}")

    def visit(self, name, route, method, visitor, takes_tokens):
        where, least = (name, method, visitor), ADDRESSES[name].least[method]
        status, text, written = self.send(name, method, self.path(name, route, visitor), visitor)
        refusal = visitor.refusal(least, takes_tokens)
        # A document for an unknown project asks to create it, which is forbidden.
        refusal = 403 if (name, refusal) == ("apply", 404) else refusal
        expected = {refusal} if refusal else THROUGH[method]
        self.check(status in expected, f"{status}, not {expected}", *where)
        self.check(not (refusal and "img src=x" in text and not takes_tokens), "leaks", *where)
        if refusal or least == "viewer" or method == "GET":
            self.check(written <= {AUDIT}, f"changes {written}", *where)
        self.check(not written or AUDIT in written, f"changes {written} unaudited", *where)

    def trespass(self, name, route, method, outsider):
        """With ids of `shop`, through a project that the outsider is an admin of."""
        path = self.path(name, route, outsider, "mine")
        status, text, _ = self.send(name, method, path, outsider)
        is_refused = status == 404 if "<int:" in route else status < 500
        self.check(
            is_refused and "img src=x" not in text, f"{status} in mine", name, method, outsider
        )


@pytest.fixture
def ways_in(settings):
    """Mail and a provider, without which their pages do not exist."""
    settings.DATELOOM_MAIL_URL, settings.DATELOOM_URL = "memorymail://", "http://testserver"
    # It saves a query in each of thousands of requests.
    settings.SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
    with closing(Provider()) as provider:
        for name, value in provider.settings.items():
            setattr(settings, name, value)
        yield


def test_every_address_lets_through_only_whom_its_row_names(engine, people, client, ways_in):
    found = list(named_routes())
    names = sorted(str(name) for name, _route in found)
    assert names == sorted(ADDRESSES), "Give each URL a name, and a row in addresses.py."

    mine = Project.objects.create(name="mine")
    mine.members.create(user=people["outsider"], role=Role.ADMIN)
    browsers, callers = visitors(client, people, mine)
    outsider, root = (next(v for v in browsers if v.name == n) for n in ("outsider", "root"))
    # In a project, a site admin is only one more admin.
    members = [visitor for visitor in browsers if visitor is not root]
    with Hook() as hook:
        walk = Walk(client, furnish(engine, people, hook.url))
        for name, route in found:
            takes_tokens = route.startswith(("/api/", "/metrics"))
            in_project, address = route.startswith("/p/"), ADDRESSES[name]
            for method, least in address.least.items():
                everybody = callers if takes_tokens else members if in_project else browsers
                for visitor in [root] if least == "-" else everybody:
                    walk.visit(name, route, method, visitor, takes_tokens)
                if in_project and least != "-" and (address.objects or address.query):
                    walk.trespass(name, route, method, outsider)
    assert not walk.faults, "\n".join(walk.faults)
