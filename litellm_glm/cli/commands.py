"""The commands and their options. Each imports its work when it runs, so that `--help` answers at once."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.errors import GLMError

if TYPE_CHECKING:
    from litellm_glm.cli.screen import Screen

app = typer.Typer(
    help="GLM for LiteLLM: a turn that is right by OpenAI's rules, or a named error.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can print local variables, and so a key
    context_settings={"help_option_names": ["-h", "--help"]},
)

_flag = partial(typer.Option, metavar="")  # newer versions of typer print <bool> there
AsJson = Annotated[bool, _flag("--json", help="Print JSON in place of tables.")]
Model = Annotated[str, typer.Option("--model", "-m", metavar="NAME", help="The model, as the host calls it.")]
Host = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The kind of host, such as zai-coding or vllm. By default, the address decides."),
]
ApiBase = Annotated[
    str | None,
    typer.Option(metavar="URL", help="The address. By default GLM_API_BASE, ZAI_API_BASE or the host's own."),
]
KeyEnv = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The variable that holds the key. By default GLM_API_KEY or ZAI_API_KEY."),
]
_DEFAULT_MODEL = "glm-5.2"


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"litellm-glm {version('litellm-glm')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, _flag("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


class _RunCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["given"] = list(args)  # the parser drops `--`
        return super().parse_args(ctx, args)


@app.command(
    cls=_RunCommand,
    context_settings={"allow_interspersed_args": False},
    no_args_is_help=True,
    epilog="Exit codes: the program's own. If it cannot be run: 2 bad option, 3 bad set-up.",
)
def run(
    context: typer.Context,
    command: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT [ARGUMENTS]...",
            help="claude, codex, opencode or aider. Or, after --, a Python program that calls LiteLLM itself.",
        ),
    ],
    model: Annotated[
        str | None,
        typer.Option("--model", "-m", metavar="NAME", help=f"By default {_DEFAULT_MODEL}, or the first in --config."),
    ] = None,
    host: Host = None,
    api_base: ApiBase = None,
    key_env: KeyEnv = None,
    timeout: Annotated[
        int | None, typer.Option(min=1, max=3600, metavar="SECONDS", help="How long the host may be silent.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A proxy's configuration, for fallbacks and several models.")
    ] = None,
) -> None:
    """Run a coding agent on GLM, behind a private proxy. Options go before the agent's name."""
    with _screen(as_json=False) as screen:
        if sys.platform == "win32":
            raise Stop("run needs Linux, macOS or WSL.", Exit.BAD_SETUP)
        from litellm_glm.cli.deployment import find_deployment
        from litellm_glm.cli.run import agents, program, session

        if Path(command[0]).name not in agents.AGENTS:
            if context.meta["given"][: -len(command)][-1:] != ["--"]:
                raise Stop(f"The agents are {', '.join(agents.AGENTS)}. For a Python program, put -- before it.")
            if model or timeout or config:
                raise Stop("--model, --timeout and --config are for agents: a Python program chooses its own.")
            program.become(command, host, api_base, key_env)
        if config and (host or api_base or key_env or timeout):
            raise Stop("With --config, the file gives the host, the address, the key and the timeout.")
        command = session.find_agent(command)
        if config:
            raise typer.Exit(session.run_on_config(screen, command, config, model))
        deployment = find_deployment(screen, _DEFAULT_MODEL if model is None else model, host, api_base, key_env)
        raise typer.Exit(session.run_on_deployment(screen, command, deployment, timeout))


@app.command(epilog="Exit codes: 0 the glm/ run did its task, 1 it did not, 2 bad option, 3 bad set-up.")
def demo(
    live: Annotated[bool, _flag("--live", help="Run the glm/ side alone, on your own key.")] = False,
    model: Model = _DEFAULT_MODEL,
    host: Host = None,
    api_base: ApiBase = None,
    key_env: KeyEnv = None,
    as_json: AsJson = False,
) -> None:
    """Run one agent loop through zai/ and through glm/, against a simulated host. Needs no key."""
    with _screen(as_json) as screen:
        from litellm_glm.cli import demo
        from litellm_glm.cli.deployment import find_deployment

        if live:
            raise typer.Exit(demo.run_live(screen, find_deployment(screen, model, host, api_base, key_env)))
        if host or api_base or key_env:
            raise Stop("--host, --api-base and --key-env need --live: without it, the host is simulated.")
        raise typer.Exit(demo.run_simulated(screen, model.removeprefix("glm/")))


@app.command(epilog="Exit codes: 0 ready, 1 a check failed even when normalized, 2 bad option, 3 bad set-up.")
def doctor(
    model: Model = _DEFAULT_MODEL,
    host: Host = None,
    api_base: ApiBase = None,
    key_env: KeyEnv = None,
    timeout: Annotated[int, typer.Option(min=1, max=3600, metavar="SECONDS", help="The limit on each request.")] = 120,
    save: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write each exchange there as a fixture, without the key.")
    ] = None,
    dry_run: Annotated[bool, _flag("--dry-run", help="Say what would be sent, and send nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check your key, address and model with a few small requests, and score the host."""
    with _screen(as_json) as screen:
        from litellm_glm.cli import doctor
        from litellm_glm.cli.deployment import find_deployment

        deployment = find_deployment(screen, model, host, api_base, key_env)
        raise typer.Exit(doctor.run(screen, deployment, timeout=timeout, save=save, dry_run=dry_run))


@app.command(epilog="Exit codes: 0 ready, 1 a problem or a guarantee that fails, 2 the file is unreadable.")
def check(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE", help="A proxy's configuration. Without one, only LiteLLM is tried.", show_default=False
        ),
    ] = None,
    workers: Annotated[
        int, typer.Option(min=1, envvar="NUM_WORKERS", metavar="NUMBER", help="The proxy's workers, on all machines.")
    ] = 1,
    as_json: AsJson = False,
) -> None:
    """Check a proxy's configuration, and try our guarantees on the installed LiteLLM. Contacts no host."""
    with _screen(as_json) as screen:
        from litellm_glm.cli import check

        raise typer.Exit(check.run(screen, file, workers))


@app.command(epilog="Exit codes: 0 the turn is sound or was repaired, 1 it is broken, 2 the input is unreadable.")
def audit(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="JSON, JSON Lines of chunks, raw SSE, a fixture or a folder of fixtures. By default, standard input.",
            show_default=False,
        ),
    ] = "-",
    request: Annotated[
        str | None, typer.Option(metavar="FILE", help="The OpenAI request, whose tools and constraints are checked.")
    ] = None,
    host: Annotated[str | None, typer.Option(metavar="NAME", help="The kind of host that sent it, if not zai.")] = None,
    strict: Annotated[bool, _flag("--strict", help="Exit with 1 on any delta, even a repaired one.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the deltas of a saved reply, and print the normalized turn."""
    with _screen(as_json) as screen:
        from litellm_glm.cli import audit

        raise typer.Exit(audit.run(screen, file, request, host, strict=strict))


@app.command(epilog="Exit codes: 0 stopped by Ctrl-C or SIGTERM, 2 bad option, 3 the port cannot be used.")
def simulate(
    character: Annotated[str, typer.Option(metavar="NAME", help="The host to play.")] = "zai",
    fault: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A fault to inject; repeat it for more. By default, all.")
    ] = None,
    rate: Annotated[float, typer.Option(min=0, max=1, metavar="SHARE", help="The share of turns with a fault.")] = 0.3,
    pace: Annotated[float, typer.Option(min=0, max=60, metavar="SECONDS", help="The pause between deltas.")] = 0.02,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="NUMBER", help="0 takes any free port.")] = 8765,
    seed: Annotated[int, typer.Option(metavar="NUMBER", help="The same seed gives the same faults.")] = 0,
    list_choices: Annotated[bool, _flag("--list", help="List the characters and faults.")] = False,
    as_json: Annotated[bool, _flag("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Serve a simulated GLM host on loopback, to try your own agent or proxy against GLM's faults."""
    with _screen(as_json) as screen:
        from litellm_glm.cli import simulate

        if list_choices:
            simulate.list_choices(screen)
        else:
            simulate.serve(screen, character, fault, rate=rate, pace=pace, port=port, seed=seed)


@contextmanager
def _screen(as_json: bool) -> Iterator[Screen]:
    """Where a command prints. What the user can mend ends as a message and an exit code."""
    from litellm_glm.cli.screen import Screen

    screen = Screen(as_json=as_json)
    try:
        yield screen
    except (Stop, GLMError) as error:
        screen.error(str(error))
        raise typer.Exit(error.code if isinstance(error, Stop) else Exit.BAD_INPUT) from None
    except KeyboardInterrupt:
        screen.error("Interrupted.")
        raise typer.Exit(Exit.INTERRUPTED) from None
