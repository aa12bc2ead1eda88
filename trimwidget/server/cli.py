"""The `trimwidget` command. It imports only the server that the arguments select."""

import argparse
import signal
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .input_file import READ_OPTION_NAMES, load_input_file
from .lab import NOTEBOOK_DIRECTORY, serve_lab
from .signals import handle_stop_signals

_LOOPBACK_ADDRESS = "127.0.0.1"
_ALL_ADDRESSES = "0.0.0.0"
_INTERRUPTED_STATUS = 128 + signal.SIGINT
_MIN_SESSION_TIMEOUT = 5  # seconds; longer than the interval of a page's heartbeat


def main(argv: Sequence[str] | None = None) -> None:
    arguments = parse_arguments(argv)
    handle_stop_signals(signal.default_int_handler)
    try:
        if arguments.output:
            _label_file(arguments)
        else:
            _serve(arguments)
    except KeyboardInterrupt:
        if arguments.output:
            sys.exit(_INTERRUPTED_STATUS)
    except (ValueError, OSError) as error:
        flags = ", ".join(f"--{name}" for name in READ_OPTION_NAMES if f"{name}=" in str(error))
        hint = f" On the command line, that is {flags}." if flags else ""
        sys.exit(f"trimwidget: {error}{hint}")


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Parse and validate the command line. Invalid arguments exit with status 2."""
    parser = _build_parser()
    arguments = parser.parse_args(argv)
    if arguments.file is None and Path(arguments.host).is_file():  # as in `--host data.csv`
        arguments.file, arguments.host = Path(arguments.host), _ALL_ADDRESSES
    if arguments.lab and arguments.file:
        parser.error("--lab takes no FILE. In a notebook, call trimwidget.explore(FILE).")
    if arguments.output is None and (arguments.model or arguments.overwrite):
        parser.error(f"--{'model' if arguments.model else 'overwrite'} needs --output OUT.")
    if arguments.output and arguments.file is None:
        parser.error("--output needs a FILE to label.")
    if arguments.output and arguments.file.suffix.lower() == ".trimwidget":
        parser.error("--output needs a table as FILE. For an analysis, call load(FILE).save(OUT).")
    if arguments.file is None and (read_options := _get_read_options(arguments)):
        parser.error(f"--{next(iter(read_options))} describes a FILE, but none was given.")
    if arguments.port is not None and not 0 <= arguments.port <= 65_535:
        parser.error(f"--port {arguments.port} must be from 0 to 65535.")
    if arguments.max_visitors < 1:
        parser.error(f"--max-visitors {arguments.max_visitors} must be at least 1.")
    if (timeout := arguments.session_timeout) < _MIN_SESSION_TIMEOUT:
        parser.error(
            f"--session-timeout {timeout} must be at least {_MIN_SESSION_TIMEOUT} seconds."
        )
    return arguments


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="trimwidget",
        description="Explore a robust clustering in the browser, or label a file with --output.",
    )
    add = parser.add_argument
    add(
        "file",
        metavar="FILE",
        nargs="?",
        type=Path,
        help="a text, Excel, SPSS, Stata, SAS or Parquet table, or a .trimwidget analysis; "
        "Old Faithful by default",
    )
    add("--sheet", metavar="NAME", help="the worksheet to read")
    add("--decimal", metavar="MARK", choices=[".", ","], help="the file's decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="the file's text encoding, such as cp1252")
    add(
        "--header",
        metavar="ROW",
        type=_parse_header,
        help="the index of the row of column names, counted from 0, or 'none'",
    )
    add(
        "--output",
        metavar="OUT",
        type=Path,
        help="write FILE with the result columns to this .csv or .xlsx file, with no browser",
    )
    add(
        "--model",
        metavar="JSON",
        type=Path,
        help="with --output: label by this parameters file; by default Suggest chooses a model",
    )
    add("--overwrite", action="store_true", help="replace an existing OUT, but never FILE")
    add("--port", metavar="N", type=int, help="by default 8866, or a free port if that is in use")
    add("--no-browser", action="store_true", help="only print the address")
    add(
        "--host",
        metavar="ADDRESS",
        nargs="?",
        const=_ALL_ADDRESSES,
        default=_LOOPBACK_ADDRESS,
        help="let other computers connect, on every address or on this one; they will see FILE",
    )
    add(
        "--max-visitors",
        metavar="N",
        type=int,
        default=40,
        help="the limit on simultaneous visitors, each with a process (default: %(default)s)",
    )
    add(
        "--session-timeout",
        metavar="SECONDS",
        type=int,
        default=600,
        help="how long a disconnected visitor's session is kept (default: %(default)s)",
    )
    add(
        "--lab",
        action="store_true",
        help=f"open the example notebooks, copied to ./{NOTEBOOK_DIRECTORY}",
    )
    return parser


def _parse_header(text: str) -> int | bool:
    if text.lower() in ("none", "false"):
        return False
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} must be a row index from 0, or 'none'.")
    return int(text)


def _get_read_options(arguments: argparse.Namespace) -> dict[str, Any]:
    values = vars(arguments)
    return {name: values[name] for name in READ_OPTION_NAMES if values[name] is not None}


def _label_file(arguments: argparse.Namespace) -> None:
    from .batch import label_file

    read_options = _get_read_options(arguments)
    label_file(arguments.file, read_options, arguments.output, arguments.model, arguments.overwrite)


def _serve(arguments: argparse.Namespace) -> None:
    if find_spec(server := "jupyterlab" if arguments.lab else "voila") is None:
        sys.exit(f'trimwidget: {server} is missing. Install it with: pip install "trimwidget[app]"')
    # jsonschema imports this optional module for a format that Jupyter never validates. The
    # import builds a parser, which would double the server's startup time.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    if arguments.lab:
        serve_lab(arguments.host, arguments.port, open_browser=not arguments.no_browser)
    else:
        _serve_dashboard(arguments)


def _serve_dashboard(arguments: argparse.Namespace) -> None:
    from .dashboard import serve_dashboard

    try:
        serve_dashboard(
            arguments.file and load_input_file(arguments.file, _get_read_options(arguments)),
            arguments.host,
            arguments.port,
            max_visitors=arguments.max_visitors,
            session_timeout=arguments.session_timeout,
            open_browser=not arguments.no_browser,
        )
    except ValueError as error:
        raise ValueError(f"{arguments.file}: {error}") from error
