# SPDX-License-Identifier: GPL-2.0
"""What the command lines of the lab and the benchmark share."""

import argparse
import signal
from collections.abc import Callable

from .host import LabError


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return int(text)


def main(parser: argparse.ArgumentParser, say: Callable[[str], None]) -> int:
    """Run the action that the arguments choose, and return the exit status."""
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status: int = args.action(args)
    except (LabError, OSError) as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    return status
