"""What every report can do."""

import json
from typing import Any


class Report:
    """Prints as the command line does. `to_dict()` is what the command line gives with --json."""

    def __init__(self, text: str, json_text: str) -> None:
        self._text = text.rstrip("\n")
        self._json = json_text

    def __repr__(self) -> str:
        return self._text

    def _append(self, text: str, fields: dict[str, Any]) -> None:
        self._text += f"\n\n{text}"
        self._json = json.dumps(self.to_dict() | fields)

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(self._json)
        return fields
