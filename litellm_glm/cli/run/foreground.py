"""Runs a program as if the shell had started it: with our terminal, and with each of our signals once."""

import os
import signal
import subprocess
import sys
from functools import partial

from litellm_glm.cli.exits import Exit, Stop

_FROM_KEYBOARD = {signal.SIGINT, signal.SIGQUIT}
_AWAITED = {*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGCHLD}


class Foreground:
    """Inside the block, signals wait their turn, so none can cut the clean-up short."""

    def __init__(self, command: list[str], variables: dict[str, str]) -> None:
        self._on_terminal = _has_terminal()
        signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS drops a signal that has no handler
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
        try:
            self._process = subprocess.Popen(
                command,
                env=variables,
                close_fds=False,  # such as those of <(...); our own are not inheritable
                start_new_session=not self._on_terminal,  # or a signal to our group would reach it twice
                preexec_fn=partial(signal.pthread_sigmask, signal.SIG_SETMASK, self._mask),
            )
        except OSError as error:
            raise Stop(f"Cannot start {command[0]}: {error.strerror}.", Exit.BAD_SETUP) from None
        self.target = self._process.pid if self._on_terminal else -self._process.pid  # as `os.kill` takes it

    def __enter__(self) -> Foreground:
        return self

    def __exit__(self, *_: object) -> None:
        for number in signal.sigpending() & _AWAITED:
            signal.sigwait({number})  # meant for a program that has ended
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)

    def wait(self, needs: subprocess.Popen[str]) -> int:
        """The exit code as a shell gives it. If the process that it `needs` ends first, the program is ended too."""
        while True:
            changed, status = os.waitpid(self._process.pid, os.WNOHANG | os.WUNTRACED)
            if changed and not os.WIFSTOPPED(status):
                code = self._process.returncode = os.waitstatus_to_exitcode(status)
                return code if code >= 0 else 128 - code
            if changed and self._on_terminal:
                signal.raise_signal(signal.SIGTSTP)  # it suspended itself, and the shell watches only us
            number, typed = _next_signal()
            if number != signal.SIGCHLD:
                if not (typed and self._on_terminal):  # the terminal has told the program itself
                    os.kill(self.target, number)
            elif needs.poll() is not None:
                os.kill(self.target, signal.SIGTERM)


def _next_signal() -> tuple[int, bool]:
    """Its number, and whether it came from the keyboard."""
    if sys.platform == "darwin":  # it cannot name the sender
        number = signal.sigwait(_AWAITED)
        return number, number in _FROM_KEYBOARD
    caught = signal.sigwaitinfo(_AWAITED)
    return caught.si_signo, caught.si_signo in _FROM_KEYBOARD and caught.si_pid == 0


def _has_terminal() -> bool:
    try:
        os.close(os.open(os.ctermid(), os.O_RDONLY))
    except OSError:
        return False
    return True
