"""Both audits on an autotuned Triton kernel. With TRITON_INTERPRET=1 these run on the host."""

import os
from typing import Any

import pytest

import ulpbench

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")
DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") else "cuda"
pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(DEVICE == "cuda" and not torch.cuda.is_available(), reason="torch has no GPU here"),
]


def never_timed(*args: Any, **kwargs: Any) -> None:
    pytest.fail("a configuration was timed")


def without_blocks_of_8(configs: list[Any], named: dict[str, Any], **kwargs: Any) -> list[Any]:
    return [config for config in configs if config.kwargs["BLOCK"] != 8]


# It reads one block of each row, so only the largest block is right for rows of up to 128.
@triton.autotune(
    [triton.Config({"BLOCK": block}) for block in (128, 64, 8)],
    key=["length"],
    prune_configs_by={"early_config_prune": without_blocks_of_8},
    do_bench=never_timed,
)
@triton.jit(do_not_specialize=["length"])
def sum_kernel(x, y, length, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    tl.store(y + tl.program_id(0), tl.sum(tl.load(x + tl.program_id(0) * length + columns, columns < length, 0.0)))


def row_sums(x: Any) -> Any:
    y = x.new_empty(len(x))
    sum_kernel[(len(x),)](x.contiguous(), y, x.shape[1])
    return y


def plain(x: Any) -> Any:
    return x.sum(-1)


def assert_names_the_second(report: Any) -> None:
    print(report)
    tried = report.to_dict()["configurations"]
    assert report.verdict == "fault"
    assert [one["verdict"] == "fault" for one in tried] == [False, True, False]
    assert [one["ran"][0].partition(",")[0] for one in tried] == [f"sum_kernel(BLOCK={n}" for n in (128, 64, 128)]
    assert len(sum_kernel.configs) == 3 and not sum_kernel.cache


def test_audit_names_the_configuration_that_fails() -> None:
    report = ulpbench.audit("sum", row_sums, array="torch", device=DEVICE, max_shape=(2, 128), views=False, calls=150)
    assert_names_the_second(report)


def test_audit_function_names_it_and_its_fault_runs_again_with_it() -> None:
    def arguments(length: int) -> Any:
        return (torch.randn(2, length, device=DEVICE),)

    report = ulpbench.audit_function(row_sums, plain, arguments, sizes={"length": 128}, views=False, calls=80)
    assert_names_the_second(report)
    assert report.faults[0].sizes == {"length": 65}
    assert report.faults[0].check(row_sums, plain).verdict == "fault"
