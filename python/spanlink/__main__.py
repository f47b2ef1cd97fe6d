"""The `spanlink` command: this process becomes the real program."""

import os
import signal
import sys
from typing import NoReturn

from ._installation import PROGRAM, explain, missing_libraries


def main() -> NoReturn:
    if message := missing_libraries():
        sys.exit(f"error: {message}")
    # Python ignores these, and a program inherits that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"error: {explain(PROGRAM, error.strerror)}")


if __name__ == "__main__":
    main()
