"""Hold Ctrl-C and SIGTERM until the loop has finished its step and committed."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def deferred_signals(stop: Callable[[], None]) -> Iterator[list[signal.Signals]]:
    """Call `stop` on a signal, and deliver the signal on leaving. A second Ctrl-C acts at once."""
    caught: list[signal.Signals] = []
    if threading.current_thread() is not threading.main_thread():
        yield caught
        return

    def handle(number: int, _: FrameType | None) -> None:
        # A repeated SIGTERM is no sign of impatience: `timeout` and others send it twice.
        if not caught:
            caught.append(signal.Signals(number))
            stop()
        elif number == signal.SIGINT:
            raise KeyboardInterrupt

    previous = {
        number: signal.signal(number, handle)
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    for number in caught:
        if previous[number] == signal.SIG_DFL:
            # Leave by an exception, so that `with` blocks close the file.
            raise SystemExit(128 + number)
        signal.raise_signal(number)
