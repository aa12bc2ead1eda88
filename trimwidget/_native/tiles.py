"""The tiled layout of rows: an array of shape (tile_count, p, WIDTH), one row to a lane."""

from .abi import Doubles, Int64s
from .jit import inline, kernel
from .simd import WIDTH

# Standardized values are clipped to this magnitude, so that their squares are finite.
MAX_MAGNITUDE = 1e100


@inline
def get_cell_offset(p: int, row: int, column: int) -> int:
    return ((row >> 4) * p + column) * WIDTH + (row & 15)


@kernel
def tile_rows(
    values: Doubles, row_count: int, p: int, centre: Doubles, scale: Doubles, tiles: Doubles
) -> bool:
    """Standardize row-major values into tiles. Returns whether any value was clipped."""
    is_clipped = False
    for tile in range((row_count + WIDTH - 1) // WIDTH):
        for column in range(p):
            shift, factor = centre[column], 1.0 / scale[column]
            for lane in range(WIDTH):
                row = tile * WIDTH + lane
                value = (values[row * p + column] - shift) * factor if row < row_count else 0.0
                if abs(value) > MAX_MAGNITUDE:
                    value = MAX_MAGNITUDE if value > 0 else -MAX_MAGNITUDE
                    is_clipped = True
                tiles[(tile * p + column) * WIDTH + lane] = value
    return is_clipped


@kernel
def take_rows(source: Doubles, p: int, indices: Int64s, row_count: int, tiles: Doubles) -> None:
    """Copy the rows at `indices` between tiled arrays. The last row also fills the padding."""
    for row in range((row_count + WIDTH - 1) // WIDTH * WIDTH):
        source_row = source + get_cell_offset(p, indices[min(row, row_count - 1)], 0)
        target_row = tiles + get_cell_offset(p, row, 0)
        for column in range(p):
            target_row[column * WIDTH] = source_row[column * WIDTH]
