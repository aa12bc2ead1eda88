import os
from contextlib import ExitStack

import pytest

from browser.hosts import CHROMIUM, CONTAINER_SOURCE, DEFAULT_SIZE, HOSTS, Server, launch_chromium


@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        reason = "Browser tests need `chromium` on the PATH."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with launch_chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """`servers(host)` starts that host's server on first use."""
    started = {}

    def get_server(host):
        if host not in started:
            started[host] = Server(host, tmp_path_factory.mktemp(host))
            stack.callback(started[host].stop)
        return started[host]

    with ExitStack() as stack:
        yield get_server


@pytest.fixture(params=HOSTS)
def host(request):
    return request.param


@pytest.fixture(scope="package")
def idle_apps(browser):
    """The shared page of each host, while no test is using it."""
    apps = {}
    yield apps
    for app in apps.values():
        app.close()


@pytest.fixture
def open_cell(browser, servers, host, idle_apps):
    """`open_cell(code)` returns an `App` that shows the widget on the last line of `code`.

    The test runs once in each host. The page and kernel are reused between tests, unless
    `isolated` or `dark` is set: then `code` runs as a cell of a new notebook.
    """
    errors = []

    def release_shared_app(app):
        errors.extend(app.unmount())
        if host in idle_apps:
            app.close()
        idle_apps.setdefault(host, app)

    def open_app(code, *, size=DEFAULT_SIZE, dark=False, isolated=False):
        if isolated or dark:
            app = servers(host).open(browser, code, size=size, dark=dark)
            stack.callback(lambda: errors.extend(app.close()))
        else:
            app = idle_apps.pop(host, None) or servers(host).open(browser, CONTAINER_SOURCE)
            stack.callback(release_shared_app, app)
            app.mount(code, size)
        return app

    with ExitStack() as stack:
        yield open_app
    assert not errors, "\n\n".join(errors)
