"""Chromium on a real `start`. Each test has a project of its own on the one server."""

import itertools
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server import Server

expect.set_options(timeout=20_000)
# The first is the same engine without its windows, and much lighter.
BROWSERS = ("chromium-headless-shell", "chromium", "google-chrome")
_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("browser") / "home").migrated().start()
    yield server
    server.stop()
    assert "Traceback" not in server.output


# Not for the whole session: Django refuses queries while Playwright's event loop is running.
@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, BROWSERS))
    path = os.environ.get("CHROMIUM") or next(found, None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def name(server):
    """The name of a new project in the Asia/Shanghai zone."""
    name = f"shop{next(_numbers)}"
    server.apply(name, timezone="Asia/Shanghai")
    return name


@pytest.fixture(scope="session")
def sign_in_state():
    return {}


@pytest.fixture
def page(browser, server, sign_in_state):
    """Signed in as the site admin. Any uncaught error in the page fails the test."""
    context = browser.new_context(
        base_url=server.url,
        viewport={"width": 1366, "height": 820},
        reduced_motion="reduce",
        storage_state=sign_in_state or None,
    )
    context.set_default_timeout(20_000)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error.stack or error.error.message))
    page = context.new_page()
    if not sign_in_state:
        page.goto("/sign-in/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(server.password)
        page.get_by_role("button", name="Sign in").click()
        sign_in_state["cookies"] = context.cookies()
    yield page
    context.close()
    assert not errors
