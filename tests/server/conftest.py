import os
import shutil

import pytest
from browser.hosts import launch_chromium


@pytest.fixture(scope="session")
def find_program():
    """Return the path of the first program on the PATH. If none is, skip, or fail in CI."""

    def find_program(*names):
        if path := next(filter(None, map(shutil.which, names)), None):
            return path
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on the PATH.")

    return find_program


@pytest.fixture(scope="module")
def browser(find_program):
    find_program("chromium", "chromium-browser")
    with launch_chromium() as browser:
        yield browser
