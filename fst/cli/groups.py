"""Giving a command the options of whole groups."""

import inspect
import shlex
import sys
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Annotated, Any

import typer

from fst.cli.options import joined
from fst.options.group import Group

Command = Callable[..., None]


def with_groups(*groups: type[Group]) -> Callable[[Command], Command]:
    """The command receives them as keywords, with `command`, the line that was typed."""
    options = [option for group in groups for option in fields(group)]
    lists = [option.name for option in options if option.metadata["spelling"].kind == list[str] | None]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**keywords: Any) -> None:
            keywords |= {name: joined(keywords[name]) for name in lists}
            command(**keywords, command=shlex.join(["fst", *sys.argv[1:]]))

        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*map(_parameter, options), *own)]
        parameters.sort(key=lambda p: p.default is not p.empty)
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


def _parameter(option: Any) -> inspect.Parameter:
    spelling = option.metadata["spelling"]
    plain_flag = [f"--{option.name.replace('_', '-')}"] if option.default is False else []
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if spelling.required else option.default,
        annotation=Annotated[
            spelling.kind, typer.Option(*plain_flag, metavar=spelling.metavar, help=spelling.help)
        ],
    )
