"""The program: its commands, and how messages and errors reach the terminal."""

import atexit
import gc
import logging
import os
import signal
import sys
import threading
from importlib.metadata import entry_points
from typing import Annotated, NoReturn

import typer

import fst
from fst.cli.association import merge, meta, summarize, test
from fst.cli.export import export
from fst.cli.report import prioritize, report
from fst.errors import InputError

_INTERRUPTED = 128 + signal.SIGINT
_SECONDS_TO_TIDY_UP = 1.0


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fst {fst.__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Gene-based rare-variant association tests that use functional scores."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_program,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # importing rich would double the time that --help takes
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for function in (test, summarize, meta, merge, report, prioritize, export):
        app.command()(function)
    for entry in entry_points(group="fst.commands"):
        if isinstance(command := entry.load(), typer.Typer):
            app.add_typer(command, name=entry.name)
        else:
            app.command(entry.name)(command)
    return app


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, since the progress bar replaces it.
        print(record.getMessage(), file=sys.stderr)


def _interrupt(*_: object) -> NoReturn:
    """Threads cannot be stopped, and Python would wait for them. A kill at any moment can be resumed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    deadline = threading.Timer(_SECONDS_TO_TIDY_UP, os._exit, [_INTERRUPTED])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def main() -> None:
    # Sets run on threads of our own, so BLAS need not start any. Collections during imports, and the
    # one at exit, would take a tenth of a short run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000, 100, 100)
    atexit.register(gc.freeze)
    logger = logging.getLogger("fst")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Terminal())
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
        signal.signal(signal.SIGINT, _interrupt)
    try:
        build_app()(prog_name="fst")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except MemoryError:
        sys.exit("Error: out of memory; repeat the command with fewer --threads, or with more memory")
