"""Headless Chromium."""

import json
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--no-first-run", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]


def start_browser(logs_requests=False):
    options = webdriver.ChromeOptions()
    if logs_requests:
        options.set_capability("goog:loggingPrefs", {"performance": "ALL"})
    options.binary_location = shutil.which("chromium")
    options.ignore_local_proxy_environment_variables()
    for flag in ["--headless", "--disable-gpu", *QUIET, *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def requests_of(browser):
    """The URLs that its pages have asked for since the last call, blocked ones too."""
    events = (json.loads(it["message"])["message"] for it in browser.get_log("performance"))
    return [it["params"]["request"]["url"] for it in events if it["method"] == "Network.requestWillBeSent"]


def set_screen(browser, width, height=800):
    """A window cannot be as narrow as a phone."""
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
