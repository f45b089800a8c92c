"""What a user can say about a file when the reader cannot tell."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the choice to the reader."""

    separator: str | None = None
    """One character. A space stands for any run of spaces and tabs."""
    decimal: str | None = None
    header: int | None = None
    """The line that holds the column names, or 0 if there is none."""
    encoding: str | None = None
    sheet: str | None = None
    spaces_separate: bool = True
    """Whether the reader may choose spaces as the separator."""


AUTOMATIC = ReadOptions()
