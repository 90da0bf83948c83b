"""The closing of a terminal, which must not lose the paid calls that are in flight."""

import signal


def hang_up_signals() -> list[signal.Signals]:
    """SIGHUP, unless the system has none or `nohup` has made this process ignore it."""
    heeded = hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    return [signal.SIGHUP] if heeded else []
