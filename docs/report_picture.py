"""Remake docs/report.png from the demo's report: python docs/report_picture.py, after `make browser`."""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

WIDTH = 860  # of the page; the picture has twice as many pixels, for sharp screens

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    subprocess.run([sys.executable, "-m", "headway", "demo", folder, "--budget", "1"], check=True, capture_output=True)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": WIDTH, "height": 600}, device_scale_factor=2)
    page.goto((Path(folder) / "report.html").as_uri())
    height = page.locator("figure").first.evaluate("ladder => ladder.getBoundingClientRect().bottom") + 8
    shot = page.screenshot(clip={"x": 0, "y": 24, "width": WIDTH, "height": height - 24}, full_page=True)

Image.open(io.BytesIO(shot)).save(Path(__file__).with_name("report.png"), optimize=True)
