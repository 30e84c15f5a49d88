"""Hold Ctrl-C and SIGTERM until the loop has finished its step and committed."""

import signal
import threading
from _thread import interrupt_main
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

PATIENCE_SECONDS = 0.4


@contextmanager
def deferred_signals(
    stop: Callable[[], None], may_break_off: Callable[[], bool]
) -> Iterator[list[signal.Signals]]:
    """Call `stop` on a signal, and deliver the signal on leaving. A second Ctrl-C acts at once.

    So does the first, if a moment later the work is still of a kind that it `may_break_off`.
    """
    caught: list[signal.Signals] = []
    if threading.current_thread() is not threading.main_thread():
        yield caught
        return
    has_left, is_overdue = threading.Event(), threading.Event()

    def watch() -> None:
        while not (has_left.wait(PATIENCE_SECONDS) or is_overdue.is_set()):
            if may_break_off():
                is_overdue.set()
                interrupt_main(caught[0])

    def handle(number: int, _: FrameType | None) -> None:
        if not caught:
            caught.append(signal.Signals(number))
            stop()
            threading.Thread(target=watch, daemon=True).start()
        # A repeated SIGTERM is no sign of impatience: `timeout` and others send it twice.
        elif number == signal.SIGINT or is_overdue.is_set():
            raise KeyboardInterrupt

    previous = {
        number: signal.signal(number, handle)
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield caught
    except KeyboardInterrupt:
        if not is_overdue.is_set():
            raise
    finally:
        has_left.set()
        for number, handler in previous.items():
            signal.signal(number, handler)
    for number in caught:
        if previous[number] == signal.SIG_DFL:
            # Leave by an exception, so that `with` blocks close the file.
            raise SystemExit(128 + number)
        signal.raise_signal(number)
