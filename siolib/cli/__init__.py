"""The `siolib` command. Results go to standard output; progress and notes to standard error."""

import io
import os
import signal
import sys
from collections.abc import Sequence

from siolib.base.errors import InputError, silenced

BAD_INPUT = 2  # exit statuses
UNCONVERGED = 3
INTERRUPTED = 130
PIPE_CLOSED = 141
OUT_OF_MEMORY = "there is not enough memory. Lower --draws, or use fewer decisions at a time."


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an item's name must not lose a fit
    try:
        from siolib.cli.commands import parser

        options = parser().parse_args(arguments)
        with silenced():  # each one is among the notes
            is_unconverged = options.run(options)
        sys.stdout.flush()
    except (InputError, MemoryError) as error:
        cause = error if isinstance(error, InputError) else OUT_OF_MEMORY
        print(f"siolib: {cause}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("siolib: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # as under `| head`; Python would flush again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return UNCONVERGED if is_unconverged else 0


def console() -> int:
    """`main` as a whole process, in which Ctrl-C is also handled before it and after it."""

    def leave(*_: object) -> None:  # a library that is being imported may swallow an exception
        os.write(2, b"siolib: interrupted\n")
        os._exit(INTERRUPTED)

    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, leave)
    import siolib.cli.commands  # noqa: F401

    signal.signal(signal.SIGINT, usual)
    try:
        return main()
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
