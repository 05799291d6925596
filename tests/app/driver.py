"""What a user does in the browser, in their words."""

from playwright.sync_api import expect

PATIENCE = 180_000  # milliseconds; a first fit compiles its kernels


class Driver:
    def __init__(self, page):
        self.page = page

    def settle(self):
        """Wait until the page's script has run."""
        self.page.wait_for_timeout(250)
        self.page.locator('[data-testid="stApp"][data-test-script-state="notRunning"]').wait_for()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()
        self.settle()

    def tick(self, words):
        """A checkbox, a radio option or a drawer."""
        self.page.get_by_text(words).first.click()
        self.settle()

    def go(self, title):
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
        self.settle()

    def upload(self, path, index=0):
        self.page.locator("input[type=file]").nth(index).set_input_files(path)
        self.page.wait_for_timeout(500)
        self.settle()

    def choose(self, label, *options):
        """From a list of one or of several choices."""
        lists = self.page.locator('[data-testid="stSelectbox"], [data-testid="stMultiSelect"]')
        titled = self.page.get_by_test_id("stWidgetLabel").get_by_text(label, exact=True)
        field = lists.filter(has=titled).last.locator("input")
        for option in options:
            field.click()
            field.fill(option)
            self.page.get_by_role("option", name=option, exact=True).click()
            self.page.keyboard.press("Escape")
            self.settle()

    def enter(self, label, value):
        field = self.page.get_by_label(label).locator("visible=true").and_(self.page.locator("input"))
        field.last.fill(str(value))
        field.last.press("Enter")
        self.settle()

    def download(self, name, path):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name).first.click()
        started.value.save_as(path)
        return path

    def sees(self, words):
        expect(self.page.get_by_text(words).first).to_be_visible(timeout=PATIENCE)

    def fit(self):
        self.click("Fit the rule")
        self.page.wait_for_url("**/results", timeout=PATIENCE)
        self.settle()
