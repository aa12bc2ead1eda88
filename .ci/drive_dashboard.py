"""Start an installed `trimwidget` command, and change alpha in its dashboard in Chromium."""

import re
import shutil
import subprocess
import sys

from playwright.sync_api import expect, sync_playwright


def main(command: str) -> None:
    arguments = [command, "--no-browser", "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(match[0] for line in server.stdout if (match := re.search(r"http\S+", line)))
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(
                    executable_path=shutil.which("chromium")
                ).new_page()
                page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
                page.goto(url, timeout=120_000)
                status, alpha = page.locator(".tw-status").first, page.locator(".tw-alpha input")
                expect(status).to_contain_text("Trimmed 14 of", timeout=120_000)
                alpha.fill("0.1")
                alpha.press("Enter")
                expect(status).to_contain_text("Trimmed 28 of", timeout=60_000)
                expect(page.locator(".tw-canvas").first).to_be_visible()
        finally:
            server.terminate()
    print("The installed dashboard runs.")


if __name__ == "__main__":
    main(sys.argv[1])
