"""The dashboard in Chromium: reloads, outages, expiry and the visitor limit."""

import os
import re
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from browser.hosts import find_free_port
from playwright.sync_api import expect
from server.command import TIMEOUT_SECONDS, Command, wait_until
from server.proxy import Proxy

from trimwidget import datasets, explore

TIMEOUT_MS = 1000 * TIMEOUT_SECONDS
CLASS_CSV = "id;durée;durée suivante\n" + "".join(
    f"{index:04};{first:.4f};{second:.4f}\n".replace(".", ",")
    for index, (first, second) in enumerate(datasets.geyser2().to_numpy())
)
# Both timeouts expire at once: one is an AbortSignal, and the other a loop on `Date.now`.
SHORT_TIMEOUTS_SCRIPT = """
const createTimeout = AbortSignal.timeout, getTime = Date.now, start = getTime();
AbortSignal.timeout = (delay) => createTimeout(delay === 2000 ? 0 : delay);
Date.now = () => start + 100 * (getTime() - start);
"""


def expect_text(page, selector, text):
    expect(page.locator(f"{selector}:visible").first).to_contain_text(text, timeout=TIMEOUT_MS)


def expect_explorer(page, status):
    expect_text(page, "#rendered_cells:not([inert]) .tw-status:not(.tw-busy)", status)


def expect_first_proposal(page, row_count):
    expect_explorer(page, f"of {row_count:,} rows")
    expect_text(page, ".tw-controls .tw-note", "Showing proposal 1")


def set_alpha(page, alpha):
    page.locator(".tw-alpha input").fill(str(alpha))
    page.locator(".tw-alpha input").press("Enter")


def open_tab(page, name):
    page.locator(".tw-tab-bar").get_by_role("button", name=name, exact=True).click()


def upload_file(page, name, content):
    """Upload a file, and wait until the page has its copy for a later restoration."""
    page.evaluate("addEventListener('trimwidget:upload', (e) => (window.uploadCopy = e.detail))")
    file = {"name": name, "mimeType": "text/csv", "buffer": content.encode()}
    page.locator(".tw-upload:visible input").set_input_files(file)
    page.wait_for_function("window.uploadCopy")


def download_table(page):
    open_tab(page, "Export")
    with page.expect_download() as download:
        page.locator(".tw-table-csv button").click()
    return download.value.path().read_text(encoding="utf-8-sig")


def get_session_id(page):
    return page.evaluate("sessionStorage.getItem('trimwidget.sessionId')")


@pytest.fixture
def open_page(browser):
    """Open a tab. All tabs share one browser profile, as on a classroom's shared computer."""
    errors = []
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(TIMEOUT_MS)

        def open_page(url):
            page = context.new_page()
            page.on("pageerror", lambda error: errors.append(error.stack))
            page.goto(url)
            return page

        yield open_page
    assert not errors


@pytest.fixture
def start_dashboard(tmp_path):
    (tmp_path / "class.csv").write_text(CLASS_CSV, encoding="utf-8")
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(Command(tmp_path, *arguments))


def test_reload_and_back_resume_the_session_of_that_tab_only(open_page, start_dashboard):
    dashboard = start_dashboard("class.csv", "--port", 0)
    page = open_page(dashboard.url)
    expect_first_proposal(page, 271)
    upload_file(page, "mine.csv", datasets.swissbank().to_csv(index=False))
    expect_first_proposal(page, 200)
    set_alpha(page, 0.2)
    expect_explorer(page, "Trimmed 40 of 200")
    session_id = get_session_id(page)

    page.reload()
    expect_explorer(page, "Trimmed 40 of 200")
    expect_text(page, ".tw-report", "mine.csv")
    page.goto(f"{dashboard.url}health")
    page.go_back()
    expect_explorer(page, "Trimmed 40 of 200")
    expect(page.locator(".tw-alpha input")).to_have_value(re.compile(r"^0\.20*$"))
    expect(page.locator(".tw-canvas").first).to_be_visible()
    expect(page.locator("#tw-banner")).to_be_hidden()
    set_alpha(page, 0.1)
    expect_explorer(page, "Trimmed 20 of 200")
    assert get_session_id(page) == session_id

    other_page = open_page(page.url)
    expect_first_proposal(other_page, 271)
    assert "mine.csv" not in other_page.content()
    saved_lines = download_table(other_page).splitlines()
    assert [line.split(";")[:3] for line in saved_lines] == [
        line.split(";") for line in CLASS_CSV.splitlines()
    ]
    files = [path for path in dashboard.temporary_directory.rglob("*") if path.is_file()]
    assert all(path.match("kernel-*.json") for path in files)


def test_page_survives_a_dropped_handshake_and_outages(open_page, start_dashboard):
    dashboard = start_dashboard("--port", 0)
    with Proxy(dashboard.url) as proxy:
        proxy.handshakes_to_drop = 1
        page = open_page(proxy.url)
        expect_explorer(page, "Trimmed 14 of 271")
        assert proxy.handshakes_to_drop == 0
        session_id = get_session_id(page)
        for interrupt, alpha, status in [
            (proxy.disconnect, 0.1, "Trimmed 28 of 271"),
            (proxy.stall, 0.2, "Trimmed 55 of 271"),
        ]:
            interrupt()
            expect_text(page, "#tw-banner", "Disconnected")
            expect(page.locator("#rendered_cells")).to_have_attribute("inert", "")
            proxy.reconnect()
            expect_explorer(page, "Trimmed")
            set_alpha(page, alpha)
            expect_explorer(page, status)
        assert get_session_id(page) == session_id
        page.close()


def test_expired_kernel_is_replaced_with_the_upload_and_settings(open_page, start_dashboard):
    dashboard = start_dashboard("class.csv", "--port", 0, "--session-timeout", 5)
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(1000, 3)), columns=["x", "y", "z"])
    table["comment"] = "text " * 120  # the upload spans two chunks
    with Proxy(dashboard.url) as proxy:
        page = open_page(proxy.url)
        expect_first_proposal(page, 271)
        upload_file(page, "mine.csv", table.to_csv(index=False))
        expect_first_proposal(page, 1000)
        page.locator(".tw-column-list input").first.uncheck()
        set_alpha(page, 0.2)
        expect_explorer(page, "Trimmed 200 of 1,000")
        kernel = dashboard.find_kernel_process(get_session_id(page))

        proxy.disconnect()
        wait_until(lambda: not kernel.is_running())
        proxy.reconnect()
        expect_text(page, "#tw-banner", "Your session was restored")
        expect_explorer(page, "Trimmed 200 of 1,000")
        expect_text(page, ".tw-report", "mine.csv")
        expect(page.locator(".tw-column-list input").first).not_to_be_checked()

        page.goto("about:blank")  # this discards the page's copy of the upload
        wait_until(lambda: dashboard.get_visitor_count() == 0)
        page.go_back()
        expect_text(page, "#tw-banner", "upload it again")
        expect_explorer(page, "Trimmed 55 of 271")
        page.close()


def test_saved_analysis_opens_downloads_and_uploads(open_page, start_dashboard, tmp_path):
    explorer = explore(tmp_path / "class.csv", k=2, alpha=0.2)
    expected = explorer.save(tmp_path / "expected.csv").read_text(encoding="utf-8-sig")
    explorer.save(tmp_path / "work.trimwidget")
    explorer.close()
    page = open_page(start_dashboard("work.trimwidget", "--port", 0).url)
    expect_explorer(page, "Trimmed 55 of 271")
    open_tab(page, "Export")
    with page.expect_download() as analysis:
        page.locator(".tw-analysis-trimwidget button").click()
    assert analysis.value.suggested_filename == "class-analysis.trimwidget"
    with page.expect_download() as standalone:
        page.locator(".tw-page-html button").click()
    assert standalone.value.path().read_bytes().startswith(b"<!doctype html>")

    open_tab(page, "Data")
    page.locator(".tw-example select").select_option(label="Swiss banknotes")
    expect_explorer(page, "Trimmed 40 of 200")
    page.locator(".tw-upload:visible input").set_input_files(analysis.value.path())
    expect_explorer(page, "Trimmed 55 of 271")
    assert download_table(page) == expected


def test_read_options_and_other_sheets_work_without_the_file(open_page, start_dashboard, tmp_path):
    path = tmp_path / "two sheets.xlsx"
    with pd.ExcelWriter(path) as writer:
        datasets.faithful().to_excel(writer, sheet_name="geyser", index=False, header=False)
        datasets.swissbank().to_excel(writer, sheet_name="bank", index=False, header=False)
    dashboard = start_dashboard(path, "--port", 0, "--sheet", "bank", "--header", "none")
    page = open_page(dashboard.url)
    path.unlink()
    expect_first_proposal(page, 200)
    page.locator(".tw-sheet select").select_option(label="geyser")
    expect_first_proposal(page, 272)


def test_page_reports_a_kernel_that_fails_to_start(
    open_page, start_dashboard, tmp_path, monkeypatch
):
    (tmp_path / "ipykernel_launcher.py").write_text("raise SystemExit(1)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    dashboard = start_dashboard("--port", 0)
    page = open_page(dashboard.url)
    expect_text(page, "#tw-banner", "The explorer could not be started")
    assert "a kernel failed to start" in dashboard.output
    (tmp_path / "ipykernel_launcher.py").unlink()
    page.get_by_role("button", name="Try again").click()
    expect_explorer(page, "Trimmed 14 of 271")


def test_page_recovers_after_a_server_restart(open_page, start_dashboard):
    port = find_free_port()
    with start_dashboard("--port", port) as dashboard:
        page = open_page(f"{dashboard.url}?theme=dark")
        set_alpha(page, 0.1)
        expect_explorer(page, "Trimmed 28 of 271")
    expect_text(page, "#tw-banner", "Disconnected")
    start_dashboard("--port", port)
    expect_text(page, "#tw-banner", "Your session was restored")
    expect_explorer(page, "Trimmed 28 of 271")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 17, 17)")


def test_visitor_past_the_limit_waits_for_a_free_session(open_page, start_dashboard):
    dashboard = start_dashboard("--port", 0, "--max-visitors", 1, "--session-timeout", 5)
    first_page = open_page(dashboard.url)
    expect_explorer(first_page, "Trimmed 14 of 271")
    second_page = open_page(dashboard.url)
    expect_text(second_page, "#tw-banner", "It serves 1 visitor at a time")
    first_page.close()
    expect_explorer(second_page, "Trimmed 14 of 271")


def test_a_reload_on_a_slow_computer_keeps_every_widget_working(browser, start_dashboard):
    """The widget manager and anywidget each time out after 2 s."""
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(TIMEOUT_MS)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(start_dashboard("class.csv", "--port", 0).url)
        expect_first_proposal(page, 271)
        open_tab(page, "Export")
        page.locator(".tw-table-csv button").wait_for()
        page.add_init_script(SHORT_TIMEOUTS_SCRIPT)
        page.reload()
        expect_explorer(page, "of 271 rows")
        set_alpha(page, 0.2)
        expect_explorer(page, "Trimmed 55 of 271")
        with page.expect_download() as download:
            page.locator(".tw-table-csv button").click()
        assert download.value.path().read_text(encoding="utf-8-sig").count(";true;") == 55
    assert set(errors) == {"[anywidget] Failed to initialize model."}
