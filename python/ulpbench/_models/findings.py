"""The verdict on one step of a model, as the reports of `check_model` and `diverge` hold it."""

from dataclasses import dataclass
from typing import Any

NOT_JUDGED = "not judged"
_GRAVITY = ("exact", "arithmetic", "unstable", NOT_JUDGED, "inconclusive", "fault")


@dataclass(frozen=True)
class Finding:
    """`diagnosis` is one line. `text` and `details` are the page and the JSON of `check` or `explain`."""

    verdict: str
    diagnosis: str
    text: str = ""
    details: dict[str, Any] | None = None
    in_backward: bool = False

    @property
    def passed(self) -> bool:
        return self.verdict in ("exact", "arithmetic", "unstable")

    @property
    def gravity(self) -> int:
        return _GRAVITY.index(self.verdict)

    def to_dict(self) -> dict[str, Any]:
        direction = "backward" if self.in_backward else "forward"
        return {"verdict": self.verdict, "pass": direction, "diagnosis": self.diagnosis, "details": self.details}


def not_judged(reason: str) -> Finding:
    return Finding(NOT_JUDGED, reason)
