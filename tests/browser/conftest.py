"""Chromium on a real `start`. Each test has a project of its own on the one server."""

import itertools

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.chromium import launch_chromium, leave, sign_in
from tests.server import Server

expect.set_options(timeout=20_000)
_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("browser") / "home").migrated().start()
    yield server
    server.stop()
    assert "Traceback" not in server.output


# Not for the whole session: Django refuses queries while Playwright's event loop is running.
@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def name(server):
    """The name of a new project in the Asia/Shanghai zone."""
    name = f"shop{next(_numbers)}"
    server.apply(name, timezone="Asia/Shanghai")
    return name


@pytest.fixture(scope="package")
def context(browser, server):
    """Shared, so that the IDE's scripts are fetched and compiled once."""
    context = browser.new_context(
        base_url=server.url, viewport={"width": 1366, "height": 820}, reduced_motion="reduce"
    )
    context.set_default_timeout(20_000)
    return context


@pytest.fixture(scope="package")
def cookies(context, server):
    page = context.new_page()
    sign_in(page, server.url, server.password)
    page.wait_for_url(lambda url: "/sign-in/" not in url)
    leave(page)
    return context.cookies()


@pytest.fixture
def page(context, cookies, server):
    """Signed in as the site admin, with nothing remembered. Any uncaught error fails the test."""
    errors = []

    def note(event):
        errors.append(event.error.stack or event.error.message)

    context.set_offline(False)
    context.clear_cookies()
    context.add_cookies(cookies)
    page = context.new_page()
    context.new_cdp_session(page).send(
        "Storage.clearDataForOrigin", {"origin": server.url, "storageTypes": "local_storage"}
    )
    context.on("weberror", note)
    yield page
    context.remove_listener("weberror", note)
    for each in context.pages:
        leave(each)
    assert not errors
