"""Has `explain` name the cause where a step of a model is a product."""

from collections.abc import Callable
from dataclasses import replace

from .._calls import message_of
from .._explain import ExplainReport, explain
from .._torch_kernels import Tensor
from .findings import Finding, not_judged
from .watching import Operator

Product = tuple[Tensor, Tensor, Tensor | None]
"""A, B and a bias."""

PRODUCT_OF: dict[str, Callable[..., Product]] = {
    "linear": lambda input, weight, bias=None: (input, weight.t(), bias),
    "addmm": lambda input, mat1, mat2: (mat1, mat2, input),
    **dict.fromkeys(("matmul", "__matmul__", "mm", "bmm"), lambda input, other: (input, other, None)),
}
OUR_PRODUCTS = ("ulpbench.matmul", "ulpbench.layer")


def with_cause(finding: Finding, product: Product, result: Tensor) -> Finding:
    """`explain` knows the faults of a product, such as which terms are missing, and the formats that it may use."""
    if finding.in_backward:
        return finding
    try:
        report = explain("gemm", product[0], product[1], result, add=product[2])
    except (TypeError, ValueError):
        return finding
    explained = _from_explain(report)
    if explained.verdict == "fault" and report.to_dict()["results"][0]["verdict"] == "fault":
        return explained
    if explained.passed:
        undeclared = f"{finding.diagnosis}. If this arithmetic is meant, declare it with expect: {_causes(report)}"
        return replace(finding, diagnosis=undeclared, text=f"{finding.text}\n\nAs a product, by explain:\n{report}")
    return finding


def judge_our_product(operator: Operator) -> Finding:
    """It names its own variant. Its backward pass is a product by another one, and is not judged."""
    a, b, variant = operator.args[:3]
    try:
        return _from_explain(explain("gemm", a, b, operator.result, expect=variant or "usual"))
    except (TypeError, ValueError) as error:
        return not_judged(message_of(error))


def _from_explain(report: ExplainReport) -> Finding:
    verdict = report.to_dict()["results"][0]["verdict"]
    if verdict == "inconclusive":
        return not_judged(f"inconclusive: {_causes(report)}")
    verdict = verdict if report.passed else "fault"
    return Finding(verdict, ": ".join(filter(None, (verdict, _causes(report)))), str(report), report.to_dict())


def _causes(report: ExplainReport) -> str:
    return "; ".join(f"{cause['tag']} ({cause['detail']})" for cause in report.to_dict()["results"][0]["causes"])
