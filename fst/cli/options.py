"""Options that several commands share."""

from typing import Annotated, Any

import typer


def option(metavar: str, description: str, **settings: Any) -> Any:
    return typer.Option(metavar=metavar, help=description, **settings)


def joined(values: list[str] | None) -> str | None:
    """A list may be typed with commas, by repeating its option, or both."""
    return ",".join(values) if values else None


Threads = Annotated[int | None, option("N", "Default: all available cores.")]
Seed = Annotated[int, option("N", "Seeds the random draws.", min=0)]
