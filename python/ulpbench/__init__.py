"""Speed and error, side by side, for GPU matrix products, sums and any kernel of yours."""

from . import _core, testing
from ._audit import Arithmetic, AuditReport, Reading, audit
from ._check import CheckReport, check
from ._explain import ExplainReport, explain
from ._function_audit import FunctionAuditReport, audit_function
from ._function_case import FunctionCase
from ._kernels import matmul, sum
from ._models.check_model import ModelReport, check_model
from ._models.diverge import DivergenceReport, diverge
from ._models.survey import survey
from ._models.survey_table import Choices, Survey
from ._models.use import use
from ._models.use_record import UseRecord
from ._quantized import Quantized, quantize
from ._race import race
from ._replay import replay
from ._results import Results
from ._run import run
from ._torch_import import register_with_torch

__version__: str = _core.version

register_with_torch()
del register_with_torch

__all__ = [
    "Arithmetic",
    "AuditReport",
    "CheckReport",
    "Choices",
    "DivergenceReport",
    "ExplainReport",
    "FunctionAuditReport",
    "FunctionCase",
    "ModelReport",
    "Quantized",
    "Reading",
    "Results",
    "Survey",
    "UseRecord",
    "audit",
    "audit_function",
    "check",
    "check_model",
    "diverge",
    "explain",
    "matmul",
    "quantize",
    "race",
    "replay",
    "run",
    "sum",
    "survey",
    "testing",
    "use",
]
