"""Every error that Cyberine raises on purpose. Each message names the cause, and the fix if any.

CyberineError
    UsageError          the caller's input or settings; nothing was spent
    EngineError         Redis or the workers
    Failure             one piece of work; it costs that piece alone
        Unreachable     no connection could be made, which may be this machine's network
        Busy            a shared limit gave no turn in time
        CeilingReached  the run's money is spent
    Stopped             the run was cancelled, so its work unwinds
"""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class CyberineError(Exception):
    pass


class UsageError(CyberineError):
    pass


class EngineError(CyberineError):
    pass


class Failure(CyberineError):
    pass


class Unreachable(Failure):
    pass


class Busy(Failure):
    pass


class CeilingReached(Failure):
    pass


class Stopped(CyberineError):
    pass


def attempt(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T | Failure:
    """The result, or the failure as a value, for work that may fail without stopping the rest."""
    try:
        return work(*args, **kwargs)
    except Failure as failure:
        return failure
