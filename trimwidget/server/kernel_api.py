"""The functions that the server calls in a visitor's kernel, and the explorer that they share."""

import gc
import json

from IPython import get_ipython

from ..explorer import Explorer, explore
from ..explorer.export.archive.analysis import decode_analysis, is_analysis_file
from .checkpoint import CheckpointWidget
from .input_file import InputFile

_checkpoint_widget: CheckpointWidget


def get_request_buffers() -> list[bytes]:
    """Remove and return the buffers of the current execute_request."""
    request = get_ipython().kernel.get_parent()  # type: ignore[union-attr]
    return [bytes(buffer) for buffer in request.pop("buffers")]


def open_explorer(metadata: bytes | None = None, content: bytes = b"") -> str:
    """Open the explorer and return its widget model ID.

    `metadata` is the JSON array [name, read_options] of the input file, if there is one.
    """
    global _checkpoint_widget
    input_file = None if metadata is None else InputFile._make([*json.loads(metadata), content])
    if input_file is None:
        explorer = explore(auto_suggest=True)
    elif is_analysis_file(input_file.name, content):
        if option := next(iter(input_file.read_options), None):
            raise ValueError(f"--{option} describes a table, but this is a saved analysis.")
        explorer = Explorer(decode_analysis(input_file.name, content).make_state())
    else:
        explorer = explore(input_file.read_table(), auto_suggest=True)
        explorer.tabs.select("Data")  # it reports what was read
    explorer.add_class("tw-dashboard")
    _checkpoint_widget = CheckpointWidget(explorer.state, input_file)
    gc.freeze()  # later collections skip the imported libraries
    gc.enable()
    return explorer.model_id


def restore_checkpoint(checkpoint: bytes, upload: bytes) -> bool:
    """Apply the checkpoint of an expired session, and return whether its table was available."""
    return _checkpoint_widget.restore_checkpoint(checkpoint, upload)
