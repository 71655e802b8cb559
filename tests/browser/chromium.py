"""Finding Chromium, signing in and leaving, for the tests and the benchmarks."""

import os
import shutil
from contextlib import suppress

from playwright.sync_api import Browser, Error, Page, Playwright

# The first is the same engine without its windows, and much lighter.
BROWSERS = ("chromium-headless-shell", "chromium", "google-chrome")


def launch_chromium(playwright: Playwright) -> Browser:
    """The one that CHROMIUM names, or else the system's, or else Playwright's own."""
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    return playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


def sign_in(page: Page, url: str, password: str) -> None:
    page.goto(f"{url.rstrip('/')}/sign-in/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def leave(page: Page) -> None:
    """Closing a page in the middle of a navigation can hang, and closing has no timeout."""
    for _ in range(3):
        # The page's own navigation may interrupt ours.
        with suppress(Error):
            page.goto("about:blank")
            break
    page.close()
