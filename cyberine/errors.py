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
