from judging.models.verdicts import Judge, Verdict

__all__ = ["Judge", "Verdict"]
