"""What a block of `use` took, and what it left alone."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any


@dataclass(repr=False)
class UseRecord:
    """It fills as the block runs. A name is a layer's, or an operator's with its type, such as "aten::mm in fp32".

    taken          {name: variant} of what ran on our kernels
    calls          {name: how often}. The replays of a CUDA graph are not counted
    left_alone     {name: why} of the products that stayed with PyTorch, and of the layers that never ran on ours
    not_invariant  {operator: why} of those whose bits may still depend on the batch
    """

    taken: dict[str, str] = field(default_factory=dict)
    calls: Counter[str] = field(default_factory=Counter)
    left_alone: dict[str, str] = field(default_factory=dict)
    not_invariant: dict[str, str] = field(default_factory=dict)

    def count(self, name: str, variant: str) -> None:
        self.taken[name] = variant
        self.calls[name] += 1

    def to_dict(self) -> dict[str, Any]:
        return {name: dict(entries) for name, entries in vars(self).items()}

    def __repr__(self) -> str:
        calls = {name: f"{count} call{'s' * (count != 1)}" for name, count in self.calls.items()}
        sections = {
            "Taken": {name: f"{variant}, {calls[name]}" for name, variant in self.taken.items()},
            "Left alone": self.left_alone,
            "Not invariant": self.not_invariant,
        }
        width = max((len(name) for entries in sections.values() for name in entries), default=0)
        lines = [] if self.taken else ["No product was taken."]
        for title, entries in sections.items():
            if entries:
                lines += [f"{title}:", *(f"  {name:{width}}  {text}" for name, text in entries.items())]
        return "\n".join(lines)
