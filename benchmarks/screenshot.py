"""Takes the README's picture from a running `convrec serve` on the built-in catalog.

python benchmarks/screenshot.py http://127.0.0.1:7860
"""

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "page.png"
MESSAGES = ["a 90s comedy, nothing with Jim Carrey", "crime, and I've seen Pulp Fiction"]

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("address")
address = parser.parse_args().address
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1200, "height": 860}, device_scale_factor=1.5)
    page.goto(address)
    for turn, message in enumerate(MESSAGES):
        page.wait_for_selector(f'[data-turns="{turn}"]')
        page.fill("#message input", message)
        page.keyboard.press("Enter")
    page.wait_for_selector(f'[data-turns="{len(MESSAGES)}"]')
    page.click("#thinking button")
    page.wait_for_timeout(500)
    page.evaluate("document.querySelector('.log').scrollTop = 58")
    page.screenshot(path=PICTURE)
