"""The largest input that siolib takes. Each limit is checked before the memory is claimed."""

from siolib.base.errors import InputError

MB = 10**6

MOST_TEXT_BYTES = 1000 * MB  # all sizes of files count them unpacked
MOST_WORKBOOK_BYTES = 500 * MB
MOST_MODEL_BYTES = 100 * MB
MOST_LINES = 20_000_000
MOST_LINE_LENGTH = 4_000_000
MOST_CELLS = 200_000_000
MOST_ITEMS = 10_000  # cones and covariances are n by n
MOST_GAUSSIAN_ITEMS = 200
MOST_NUMBERS = 250_000_000
MOST_COUNT = 10**11  # of one row, so that no sum of counts overflows
MOST_DRAW_BYTES = 4000 * MB  # of one fit or one forecast
MOST_SECONDS = 120  # of one solve by HiGHS

FEWER = "Use a sample of the decisions, or fewer items."


def require_at_most(count: int, most: int, what: str, unit: str, advice: str = FEWER) -> None:
    if count > most:
        raise InputError(
            f"{what} is too large: it has {count:,} {unit}, and the limit is {most:,}. {advice}"
        )


def require_room(
    decisions: int, items: int, layers: int = 0, advice: str = FEWER, *, shared: int = 0
) -> None:
    """Refuse a problem too large to hold.

    `layers` counts the features, and the constraint rows that differ between decisions. A `shared`
    row is stored once, and costs each decision only its right-hand side.
    """
    require_at_most(items, MOST_ITEMS, "The problem", "items", advice)
    sizes = f"{decisions:,} decisions × {items:,} items × ({layers:,} constraints and features + 3)"
    if shared:
        sizes += f" and {shared:,} shared constraints"
    numbers = decisions * (items * (layers + 3) + shared)  # a quantity and two bounds
    require_at_most(numbers, MOST_NUMBERS, "The problem", f"numbers, from {sizes}", advice)
