"""The IDE as its tests drive it."""

from playwright.sync_api import expect


class Studio:
    def __init__(self, page, project):
        self.page = page
        self.url = f"/p/{project}/studio/"
        self.tab = page.locator(".ide-panel:visible")
        self.editor = page.get_by_role("textbox", name="Script", exact=True)
        self.dialog = page.get_by_role("dialog")
        self.output = page.get_by_role("region", name="Output")
        self.status = self.tab.locator("[data-saved]")
        page.goto(self.url)

    def row(self, name):
        return self.page.get_by_role("treeitem", name=name, exact=True)

    def handle(self, name):
        return self.page.get_by_role("tablist", name="Open tabs").get_by_role("tab", name=name)

    def open(self, name):
        self.row(name).click()
        expect(self.handle(name)).to_have_attribute("aria-selected", "true")
        expect(self.editor).to_be_visible()
        return self

    def create(self, kind, name):
        self.page.get_by_role("button", name="New script or workflow").click()
        self.page.get_by_role("button", name=f"{kind} script").click()
        self.dialog.get_by_label("Name").fill(name)
        self.page.keyboard.press("Enter")
        expect(self.handle(name)).to_have_attribute("aria-selected", "true")
        expect(self.editor).to_be_focused()

    def append(self, text):
        self.editor.press("Control+End")
        self.page.keyboard.type(text)

    def press(self, label):
        self.tab.locator(".toolbar").get_by_role("button", name=label, exact=True).click()

    def expect_saved(self):
        expect(self.status).to_have_text("Saved")

    def stored(self):
        """The server's text of the active task."""
        address = self.page.url.replace("studio/?task=", "ide/task/") + "/script/"
        return self.page.request.get(address).json()["script"]
