from judging.models.connections import Connection
from judging.models.runs import Call, Exchange, Passage, Run, Status
from judging.models.verdicts import Judge, Verdict

__all__ = ["Call", "Connection", "Exchange", "Judge", "Passage", "Run", "Status", "Verdict"]
