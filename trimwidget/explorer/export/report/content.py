"""What both formats of the report describe."""

from collections.abc import Hashable
from typing import NamedTuple

from ...._utils.validation import check_option
from ....reporting.description import Description
from ...state import State
from ...state.picture import Picture
from ...state.reports import describe_method, describe_picture, get_share_column

# Without `include_rows`, no statistic, level or group of fewer rows than this is reported.
MIN_ROW_COUNT = 5


class ReportContent(NamedTuple):
    picture: Picture
    description: Description
    trimmed_share: str
    method: list[str]  # the paragraph, and then the references


def collect_content(state: State, share_of: Hashable | None, include_rows: bool) -> ReportContent:
    check_option("include_rows", include_rows, (False, True))
    picture, min_row_count = state.wait(), 1 if include_rows else MIN_ROW_COUNT
    description = describe_picture(picture, state.table, min_row_count=min_row_count)
    share = description.describe_trimmed_share(get_share_column(state, description, share_of))
    return ReportContent(picture, description, share, describe_method(state).split("\n\n"))
