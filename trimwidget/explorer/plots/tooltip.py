"""The content of a row's tooltip."""

import numpy as np

from ..._utils.text import format_count, list_names
from ...plotting.planes import Plane
from ...preprocessing.schema import CATEGORICAL
from ...tables import Prepared, column_names
from ..formatting import format_value
from ..state.picture import Picture

_MAX_COLUMNS = 12
_MAX_CLUSTERS = 5

type TooltipLine = tuple[str, str, str | None]  # name, value and colour; rendered as plain text


def get_tooltip_lines(
    prepared: Prepared, row: int, picture: Picture | None, plane: Plane | None
) -> list[TooltipLine]:
    """The index label, values and posteriors of the fitted row at index `row`."""
    frame, position = prepared.frame, prepared.rows[row]
    names = column_names(frame)
    picture = picture if picture is not None and picture.prepared is prepared else None
    flagged = _describe_flagged_cells(prepared, row, picture)
    plotted = [prepared.positions[j] for j in (plane and plane.columns) or ()]
    columns = sorted(list(dict.fromkeys([*plotted, *flagged, *range(len(names))]))[:_MAX_COLUMNS])
    title = f"Row {format_value(frame.index[position])}"
    values: list[TooltipLine] = [
        (names[j], flagged.get(j) or format_value(frame.iat[position, j]), None) for j in columns
    ]
    if omitted_count := len(names) - len(columns):
        note = f"{format_count(omitted_count, 'more column')} not shown"
        if omitted_flagged := [names[j] for j in flagged if j not in columns]:
            note += f"; missing or trimmed: {list_names(omitted_flagged, _MAX_COLUMNS)}"
        values.append((note, "", None))
    if picture is None:
        return [(title, "", None), *values]
    fit, label = picture.fit, picture.fit.labels[row]
    posteriors = fit.posteriors(prepared.values[row : row + 1])[0]
    lines = [(title, "trimmed" if label < 0 else picture.mention_cluster(label), None), *values]
    lines += [
        (f"Posterior of {picture.mention_cluster(j)}", f"{posteriors[j]:.3f}", picture.colours[j])
        for j in np.argsort(-posteriors)[:_MAX_CLUSTERS]
        if fit.weights[j] > 0
    ]
    if (omitted_count := len(picture.clusters) - _MAX_CLUSTERS) > 0:
        lines.append((f"{format_count(omitted_count, 'less likely cluster')} not shown", "", None))
    return [*lines, (fit.posterior_note, "", None)] if fit.posterior_note else lines


def _describe_flagged_cells(
    prepared: Prepared, row: int, picture: Picture | None
) -> dict[int, str]:
    """The text for each missing or trimmed cell of a row, by its column's position in the frame."""
    is_missing = np.isnan(prepared.original[row])
    if picture is None:
        return {prepared.positions[j]: "missing" for j in np.flatnonzero(is_missing)}
    scaled = picture.impute_rows(slice(row, row + 1))[0]
    expected = prepared.to_original(scaled)
    if (encoding := picture.data.encoding) is not None:
        expected[scaled == encoding.zeros] = 0.0  # without rounding error
    descriptions = {}
    for j in np.flatnonzero(is_missing | picture.fit.cell_mask[row]).tolist():
        observed = (
            "missing" if is_missing[j] else f"{format_value(prepared.original[row, j])} trimmed"
        )
        value = prepared.schema.decode(j, expected[j : j + 1])[0]
        estimate = "most likely" if prepared.schema.types[j] == CATEGORICAL else "expected"
        descriptions[prepared.positions[j]] = f"{observed}, {estimate} {format_value(value, 4)}"
    return descriptions
