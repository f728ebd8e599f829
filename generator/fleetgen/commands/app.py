"""Assembles the commands and turns failures into exit statuses."""

import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated, Any

import typer

from fleetgen import __version__
from fleetgen.commands.common.terminal import DIRECTORY, print_error
from fleetgen.errors import FleetgenError, UnfinishedError
from fleetgen.model.finding import FindingError

# The module of each name has `command`: a function, or a Typer for a group. Those that edit share one module.
PANELS = {
    "Adopt": ["lint", "import"],
    "Build": ["init", "validate", "generate"],
    "Inspect": ["show", "explain", "diff", "capacity"],
    "Money": ["cost", "advise"],
    "Edit": ["set", "unset", "rename-cluster", "pause", "resume"],
    "Look up": ["rules", "schema", "machine"],
    "Model and diagnose": ["place", "simulate", "scan"],
}
COMMANDS = {name: panel for panel, names in PANELS.items() for name in names}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fleetgen {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Neither read nor write the cache. It may also follow the command.")
    ] = False,
) -> None:
    """Check and render CPU, GPU and TPU runners for many clusters."""


def _command(name: str) -> Any:
    if name in PANELS["Edit"]:
        return getattr(import_module("fleetgen.commands.edit"), f"{name.replace('-', '_')}_command")
    return import_module(f"fleetgen.commands.{'importing' if name == 'import' else name}").command


def assemble(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        name="fleetgen",
        callback=_root,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names:
        command = _command(name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=COMMANDS[name])
        else:
            app.command(name, rich_help_panel=COMMANDS[name])(command)
    return app


def run(arguments: list[str]) -> None:
    DIRECTORY.set("")
    named = arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS
    try:
        try:
            assemble(named)(arguments, prog_name="fleetgen")
        finally:
            sys.stdout.flush()  # at exit, a failure could no longer be reported
    except FleetgenError as error:
        _fail(error)
    except FindingError as error:  # from a command that reads a file by itself
        _fail(FleetgenError(f"{error.finding.origin}: {error.finding.message}", error.finding.hint))
    except OSError as error:
        _fail(UnfinishedError(str(error)))
    except MemoryError as error:
        error.__traceback__ = error.__context__ = None  # frees what the frames hold, to leave room for the message
        _fail(UnfinishedError("out of memory"))
    except Exception:  # Python would exit with 1, which here means findings
        import traceback

        traceback.print_exc()
        _fail(UnfinishedError("this is a fault in fleetgen", "please report it, with the lines above"))


def _fail(error: FleetgenError) -> None:
    print_error(error)
    sys.exit(error.status)
