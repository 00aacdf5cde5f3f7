"""Prints figures as Markdown tables, a row at a time."""

from math import floor, log10


def figure(value: float) -> str:
    """Three significant digits, with no exponent."""
    places = 2 - floor(log10(value)) if value > 0 else 0
    return f"{round(value, places):,.{max(places, 0)}f}"


def row(first: str, *cells: str) -> None:
    print(f"| {first:<22} |", *(f"{cell:>15} |" for cell in cells), flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    row("---", *["---:"] * (len(titles) - 1))
