"""A headless Chromium that reaches only this machine's loopback, with axe-core."""

import os
import shutil
from contextlib import contextmanager

from axe_selenium_python import Axe
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.common.by import By

from fakes.doors import eventually

FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking"
    " disable-component-update disable-sync hide-scrollbars"
)


def is_installed():
    return bool(shutil.which("chromium") and shutil.which("chromedriver"))


@contextmanager
def started(folder):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = [*FLAGS.split(), f"user-data-dir={folder / 'profile'}"]
    if os.geteuid() == 0:
        flags.append("no-sandbox")
    for flag in [*flags, "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]:
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(folder)})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield Browser(driver, folder)


class Browser:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def resize(self, width, height, scale=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def prefer(self, scheme="light", text=16):
        """The colours and the text size that a user has chosen in their browser's settings."""
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.execute_cdp_cmd("Page.setFontSizes", {"fontSizes": {"standard": text}})

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        """As a user would, after scrolling it clear of the bars at the foot."""
        found = self.find(selector)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", found)
        found.click()

    def sees(self, words):
        def shown():
            try:
                return words in self.find("body").text
            except WebDriverException:  # the page is being replaced
                return False

        eventually(shown, pause=0.1)
        assert self.fits()

    def fits(self):
        return self.driver.execute_script("return document.body.scrollWidth <= innerWidth")

    def go(self, link, heading):
        self.driver.get(self.driver.find_element(By.PARTIAL_LINK_TEXT, link).get_attribute("href"))
        self.sees(heading)

    def violations(self, *rules):
        """What axe-core finds, by those rules or else by all of its usual ones."""
        axe = Axe(self.driver)
        if not self.driver.execute_script("return 'axe' in window"):
            axe.inject()
        options = {"runOnly": list(rules)} if rules else {}
        found = self.driver.execute_async_script(
            "axe.run({...arguments[0], resultTypes: ['violations'], preload: false})"
            ".then((result) => arguments[1](result.violations))",
            options,
        )
        return [(one["id"], node["html"][:150]) for one in found for node in one["nodes"]]

    def errors(self):
        """Those of scripts and of the content security policy, since the last call."""
        return [line for line in self.driver.get_log("browser") if line["source"] != "network"]
