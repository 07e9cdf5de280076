"""`matmul` and `sum` inside a PyTorch program: gradients, torch.compile, streams and graphs."""

import subprocess
import sys

import pytest

import ulpbench
from samples import normal, put

torch = pytest.importorskip("torch")
needs_gpu = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="torch has no GPU here")]


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [((9, 20), (20, 7)), ((20,), (20,)), ((20,), (3, 20, 7)), ((2, 3, 9, 20), (20,)), ((4, 9, 20), (20, 7))]
    + [((9, 20), (4, 20, 7)), ((3, 1, 9, 20), (4, 20, 7))],
)
@pytest.mark.parametrize(("dtype", "variant", "tolerance"), [("fp32", "fp16x3", 1e-5), ("bf16", "bf16", 0.15)])
def test_gradients_are_those_of_torch_matmul(torch_place, a_shape, b_shape, dtype, variant, tolerance):
    ours = [
        put(torch_place, normal(*shape, seed=i), dtype).requires_grad_() for i, shape in enumerate((a_shape, b_shape))
    ]
    wide = [operand.detach().double().requires_grad_() for operand in ours]
    result = ulpbench.matmul(*ours, variant)
    weights = put(torch_place, normal(*result.shape, seed=2), "fp32")
    result.backward(weights)
    torch.matmul(*wide).backward(weights.double())
    for operand, reference in zip(ours, wide, strict=True):
        assert operand.grad.dtype == operand.dtype
        torch.testing.assert_close(operand.grad.double(), reference.grad, rtol=tolerance / 10, atol=tolerance)


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_a_sums_gradient_is_that_of_torch_sum(torch_place, axis):
    x = put(torch_place, normal(4, 5), "fp32").requires_grad_()
    (ours,) = torch.autograd.grad(ulpbench.sum(x, axis, "exact").square().sum(), x)
    torch.testing.assert_close(ours, torch.autograd.grad(x.sum(axis).square().sum(), x)[0])


def test_the_operators_pass_pytorchs_own_checks(torch_place):
    a, b = (put(torch_place, normal(*shape), "fp32").requires_grad_() for shape in ((2, 8, 16), (4, 16)))
    ulpbench.matmul(a, b.T)
    torch.library.opcheck(torch.ops.ulpbench.matmul, (a, b.T.detach().requires_grad_(), "fp16x3", "fp32", "", "auto"))
    torch.library.opcheck(torch.ops.ulpbench.sum, (a, "kahan", 1, ""))
    torch.library.opcheck(torch.ops.ulpbench.sum, (a.detach().double().requires_grad_(), "exact", 1, ""))


def test_a_compiled_layer_has_the_eager_bits_at_any_size(torch_place):
    def layer(x, w):
        return ulpbench.sum(ulpbench.matmul(x, w.T, "fp16x3", result_dtype=torch.float32, split_k=1), -1, "exact")

    compiled = torch.compile(layer, fullgraph=True, backend="inductor" if torch_place.gpu is not None else "aot_eager")
    w = put(torch_place, normal(24, 64), "fp32").requires_grad_()
    for rows in (8, 13, 21):
        x = put(torch_place, normal(rows, 64), "fp32")
        results = [function(x, w) for function in (compiled, layer)]
        assert torch.equal(*results)
        assert torch.equal(*(torch.autograd.grad(result.square().sum(), w)[0] for result in results))


def test_the_first_call_of_a_process_may_be_a_compiled_one():
    program = (
        "import ulpbench, torch; x = torch.ones(4, 4);"
        "f = torch.compile(lambda x: ulpbench.sum(ulpbench.matmul(x, x, 'bf16')), fullgraph=True, backend='eager');"
        "print(f(x).item())"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "64.0\n"


class TestOnAGpu:
    pytestmark = needs_gpu

    def test_work_is_queued_on_the_current_stream(self):
        a = torch.zeros(512, 512, device="cuda")
        ulpbench.sum(ulpbench.matmul(a, a, "fp16x3"))
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(100_000_000)
            a.fill_(1)
            assert ulpbench.sum(ulpbench.matmul(a, a, "fp16x3")).item() == 512**3

    def test_a_graph_replays_on_new_values(self):
        x, w = torch.zeros(16, 8192, device="cuda"), torch.randn(256, 8192, device="cuda")

        def layer():
            return ulpbench.matmul(x, w.T, "fp16x3"), ulpbench.sum(x, variant="exact"), ulpbench.sum(w)

        layer()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            captured = layer()
        for _ in range(2):
            x.normal_()
            graph.replay()
            assert all(map(torch.equal, captured, layer()))

    def test_a_linear_layer_allocates_only_its_result(self):
        x, w = torch.randn(4, 512, 1024, device="cuda").half(), torch.randn(2048, 1024, device="cuda").half()
        for right in (w.T, w.T.contiguous()):
            torch.cuda.reset_peak_memory_stats()
            before = torch.cuda.memory_allocated()
            size = ulpbench.matmul(x, right).nbytes
            assert torch.cuda.max_memory_allocated() - before == size

    def test_a_tensor_on_the_host_beside_one_on_the_gpu_is_refused(self):
        with pytest.raises(ValueError, match="b: it is an array of torch on the host"):
            ulpbench.matmul(torch.ones(2, 2, device="cuda"), torch.ones(2, 2))


def test_an_fp64_product_has_fp64_gradients_and_compiles(torch_place):
    a, b = (put(torch_place, normal(*shape, seed=i), "fp64") / 3 for i, shape in enumerate([(2, 3, 5), (5, 4)]))
    assert torch.autograd.gradcheck(ulpbench.matmul, (a.requires_grad_(), b.requires_grad_()))
    compiled = torch.compile(lambda x, y: ulpbench.matmul(x, y) * 2, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(a, b), a @ b * 2, rtol=1e-13, atol=1e-13)
