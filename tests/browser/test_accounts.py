"""Signing in through a provider, and the pages round it, under the content security policy."""

import re

from playwright.sync_api import expect

from tests.projects.provider import Provider
from tests.server import Server


def test_a_provider_a_reset_link_and_the_audit_log(browser, tmp_path):
    provider = Provider()
    provider.claims = {"sub": "u-1", "preferred_username": "mei"}
    server = Server(tmp_path / "home", **provider.settings).migrated()
    try:
        server.start()
        page, blocked = browser.new_page(base_url=server.url), []
        page.on("console", lambda m: "Content Security" in m.text and blocked.append(m.text))

        page.goto("/")
        page.get_by_role("link", name="Continue with SSO").click()
        expect(page.get_by_role("heading", name="You are not in a project yet")).to_be_visible()

        page.context.clear_cookies()
        page.goto("/site/users/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(server.password)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("row", name="mei").get_by_role("button", name="Reset link").click()
        page.get_by_role("button", name="Make link").click()
        expect(page.locator("#reset-link")).to_contain_text("/sign-in/reset/")

        page.goto("/site/audit/")
        page.get_by_role("searchbox").fill("reset_link")
        expect(page.locator("tbody tr")).to_have_count(1)
        expect(page.locator("tbody tr")).to_contain_text(re.compile(r"Made a reset link\s+mei"))

        server.apply("shop")
        page.goto("/p/shop/studio/")
        display = page.evaluate("""async () => {
            const { view } = await import(document.querySelector("[href$='codemirror.js']").href);
            return getComputedStyle(new view.EditorView({ parent: document.body }).dom).display;
        }""")
        assert display == "flex"
        page.goto("/api/v1/docs")
        expect(page.get_by_text("/api/v1/eval")).to_be_visible()
        assert blocked == []
        page.close()
    finally:
        server.stop()
        provider.close()
