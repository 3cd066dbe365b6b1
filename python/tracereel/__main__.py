"""The `tracereel` command."""

import signal
import sys

from . import _native


def main() -> None:
    # The command has its own handling of Ctrl-C, which Python's would stand in the way of.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(sys.argv))


if __name__ == "__main__":
    main()
