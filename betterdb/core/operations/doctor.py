"""Looking for faults."""

from betterdb.core.operations.base import Answer, Operation, Request


class Finding(Answer, frozen=True, kw_only=True):
    """A fault that `doctor` found."""

    check: str
    problem: str
    remedy: str

    @classmethod
    def of(cls, check: str, message: str) -> "Finding":
        """Split one of our error messages, whose last sentence is its remedy."""
        problem, found, remedy = message.rpartition(". ")
        if not found:
            return cls(check=check, problem=message, remedy="See the logs in the data folder.")
        return cls(check=check, problem=f"{problem}.", remedy=remedy)


class Diagnosis(Answer, frozen=True, kw_only=True):
    findings: list[Finding]
    next_steps: list[Finding] = []
    """What a new installation still needs. These are no faults."""


DOCTOR = Operation("doctor", Request, Diagnosis, team="here", needs_store=False)
