"""JupyterLab, opened on copies of the example notebooks."""

import shutil
import signal
from pathlib import Path

from .signals import handle_stop_signals

NOTEBOOK_DIRECTORY = Path("trimwidget-notebooks")


def serve_lab(host: str, port: int | None, *, open_browser: bool) -> None:
    """Run JupyterLab until a stop signal arrives."""
    from jupyterlab.labapp import LabApp

    copy_notebooks(NOTEBOOK_DIRECTORY)
    arguments = [
        *(f"--ServerApp.root_dir={NOTEBOOK_DIRECTORY.resolve()}", f"--ip={host}"),
        "--ServerApp.kernel_websocket_connection_class=trimwidget.connection.PromptConnection",
        *("-y", "--allow-root"),  # no confirmation prompt on Ctrl-C; containers run as root
        # These three features would make network requests.
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    if port is not None:
        arguments += [f"--port={port}", "--ServerApp.port_retries=0"]
    if not open_browser:
        arguments.append("--no-browser")
    # Without a terminal, JupyterLab shuts its kernels down on SIGTERM only.
    handle_stop_signals(lambda *_: signal.raise_signal(signal.SIGTERM))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # until JupyterLab replaces it
    LabApp.launch_instance(arguments)


def copy_notebooks(output_directory: Path) -> None:
    """Copy the example notebooks that `output_directory` does not contain yet."""
    package_directory = Path(__file__).parents[1]
    source_directory = package_directory / "notebooks"
    if not source_directory.is_dir():  # a source checkout
        source_directory = package_directory.parent / "notebooks"
    output_directory.mkdir(exist_ok=True)
    for notebook in source_directory.glob("*.ipynb"):
        if not (output_directory / notebook.name).exists():
            shutil.copyfile(notebook, output_directory / notebook.name)
