"""`run` with functions of the user's, on the host and on a GPU."""

import json
import subprocess
import sys
from typing import Any

import numpy as np
import pytest

import ulpbench
from samples import normal, put
from ulpbench._arrays import cast


def rows_by_name(results):
    return {row["variant"]: row for row in results.rows}


def run_in(place, operation="gemm", **keywords):
    """Host arrays of a framework that also has a GPU come only through `inputs`."""
    if place.gpu is None and place.framework.name != "numpy":
        pytest.skip("the host is covered by NumPy")
    return ulpbench.run(operation, array=place.framework.name, benchmark_repetitions=3, **keywords)


def test_rows_without_kernels_are_those_of_the_command_line():
    results = ulpbench.run("gemm", variant="tf32-trunc,tf32-rne", shape=[(64, 64, 64), "8x8x2..4"], backend="model")
    assert [row["shape"] for row in results.rows[::2]] == ["64x64x64", "8x8x2", "8x8x4"]
    assert results.rows[0]["rel_error"] / results.rows[1]["rel_error"] == pytest.approx(2.6, abs=0.15)
    assert "gemm 64x64x64, fp32 to fp32, nt, normal" in str(results)


def test_a_layer_gives_three_products_for_each_timing_and_count_of_tokens():
    results = ulpbench.run(variant="bf16", layer=(24, 40), tokens=[8, 16], timing="cold,sustained", backend="model")
    assert len(results.rows) == 12
    last = [(row["pass"], row["shape"], row["timing"]) for row in results.rows[-3:]]
    assert last == [
        ("forward", "16x40x24", "sustained"),
        ("input-gradient", "16x24x40", "sustained"),
        ("weight-gradient", "40x24x16", "sustained"),
    ]
    with pytest.raises(ValueError, match="needs tokens"):
        ulpbench.run(layer="24x40", backend="model")


def test_one_pass_of_a_layer():
    results = ulpbench.run(variant="bf16", layer=(24, 40), tokens=8, pass_="forward", backend="model")
    assert [(row["pass"], row["shape"]) for row in results.rows] == [("forward", "8x40x24")]


def test_a_function_is_given_every_draw_and_its_errors_are_pooled():
    results, true_sums = [], []

    def in_fp32(x):
        results.append(x.sum(dtype=np.float32))
        true_sums.append(x.sum(dtype=np.float64))
        return np.asarray(results[-1])

    run = ulpbench.run("sum", variant="kahan", kernels={"mine": in_fp32}, shape=1000, array="numpy")
    true, result = np.array(list(dict(zip(true_sums, results, strict=True)).items())).T
    assert run.rows[-1]["draws"] == len(true) == 64
    assert run.rows[-1]["rel_error"] == pytest.approx(np.linalg.norm(result - true) / np.linalg.norm(true), rel=1e-5)


@pytest.mark.parametrize("layout", ["nt", "nn"])
def test_each_function_gets_its_own_verdict(place, layout):
    def raises(a, b):
        raise RuntimeError("out of shared memory")

    def declines(a, b):
        raise NotImplementedError("K must be even")

    kernels = {
        "right": lambda a, b: a @ b,
        "short": lambda a, b: a[:, :-8] @ b[:-8],
        "raises": raises,
        "declines": declines,
        "misshapen": lambda a, b: (a @ b).T,
        "silent": lambda a, b: None,
    }
    rows = rows_by_name(run_in(place, kernels=kernels, variant="fp16x3", shape="48x80x256", layout=layout))
    assert [row["status"] for row in rows.values()] == [
        "ok",
        "ok",
        "failed",
        "failed",
        "unsupported",
        "failed",
        "failed",
    ]
    assert rows["right"]["origin"] == "user" and 0 < rows["right"]["rel_error"] < 1e-3
    assert (rows["right"]["time_us"] is not None) == (place.gpu is not None)
    assert "missing-terms" in rows["short"]["message"]
    assert rows["raises"]["message"] == "it raised RuntimeError: out of shared memory"
    assert "80x48" in rows["misshapen"]["message"]
    assert "NoneType" in rows["silent"]["message"]


def test_a_function_that_overwrites_its_operand_fails_alone(place):
    if not place.framework.shows_stream:
        pytest.skip("JAX's arrays cannot be written to")

    def overwrites(a, b):
        result = a @ b
        a[0, 0] = 5
        return result

    rows = rows_by_name(run_in(place, kernels=[overwrites, lambda a, b: a @ b], variant="bf16", shape="16x16x16"))
    assert rows["overwrites"]["message"] == "it overwrote its operands"
    assert rows["lambda"]["status"] == "ok"


def test_rivals_return_the_type_that_each_function_returns(place):
    def wide(a, b):
        return cast(a, "fp32") @ cast(b, "fp32")

    kernels = {"narrow": lambda a, b: cast(wide(a, b), "fp16"), "wide": wide}
    keywords = {"kernels": kernels, "variant": "fp16", "shape": "32x32x64", "dtype": "fp16"}
    found = [(row["variant"], row["result_dtype"], row["status"]) for row in run_in(place, **keywords).rows]
    assert found == [("fp16", "fp16", "ok"), ("narrow", "fp16", "ok"), ("fp16", "fp32", "ok"), ("wide", "fp32", "ok")]
    assert "it returns fp16" in rows_by_name(run_in(place, result_dtype="fp32", **keywords))["narrow"]["message"]


def test_one_lost_term_among_many_ones_fails(place):
    for operation, variant, shape, kernel in [
        ("gemm", "fp16", "1x8x11528", lambda a, b: a[:, 1:] @ b[1:]),
        ("sum", "shuffle", "2^20", lambda x: x[1:].sum()),
    ]:
        row = run_in(place, operation, kernels=kernel, variant=variant, shape=shape, dist="ones").rows[-1]
        assert row["status"] == "failed" and "Diagnosis" in row["message"]


def test_a_kernel_is_held_to_the_arithmetic_that_it_intends(place):
    kernels = dict.fromkeys(["honest", "boastful"], lambda a, b: ulpbench.matmul(a, b, "tf32-trunc"))
    intended = {"honest": "tf32-trunc", "boastful": "fp32-fma"}
    rows = rows_by_name(run_in(place, kernels=kernels, intended=intended, variant="tf32-trunc", shape="32x32x128"))
    assert rows["honest"]["matches_replay"] and rows["honest"]["result_hash"] == rows["tf32-trunc"]["result_hash"]
    assert rows["boastful"]["status"] == "failed"


def test_strided_inputs_are_measured_in_their_own_framework(place):
    a, b = put(place, normal(20, 64), "fp32")[::2], put(place, normal(12, 64), "fp32").T
    seen = set()

    def mine(a, b):
        seen.add(type(a))
        return a @ b

    row = ulpbench.run(inputs=(a, b), kernels=mine, variant="fp16").rows[-1]
    assert (row["shape"], row["dist"], row["status"], seen) == ("10x12x64", "inputs", "ok", {type(a)})


def test_an_affine_map_of_the_users_is_checked_too():
    def right(a, b):
        return np.einsum("nij,nj->ni", a[:, :, :3], b) + a[:, :, 3]

    kernels = {"right": right, "unmoved": lambda a, b: right(a, b) - a[:, :, 3]}
    rows = ulpbench.run("affine", kernels=kernels, variant="fma", array="numpy").rows
    assert [row["status"] for row in rows] == ["ok", "ok", "failed"]


def test_results_become_a_frame_files_a_page_and_a_notebooks_table(tmp_path):
    results = ulpbench.run("sum", kernels={"<b>mine</b>": np.sum}, variant="exact", shape=1000, array="numpy")
    assert list(results.to_pandas()["variant"]) == ["exact", "<b>mine</b>"]
    assert "<td>&lt;b&gt;mine&lt;/b&gt;</td>" in results._repr_html_()
    results.save(tmp_path / "rows.json")
    results.save(tmp_path / "rows.csv")
    results.report(tmp_path / "rows.html")
    assert json.loads((tmp_path / "rows.json").read_text()) == results.to_dict()
    assert "mine" in (tmp_path / "rows.html").read_text()
    for write, name in [(results.save, "rows.txt"), (results.report, "rows.json"), (results.save, "gone/rows.json")]:
        with pytest.raises(ValueError, match=name):
            write(tmp_path / name)


def test_ctrl_c_inside_a_function_ends_the_run_and_keeps_the_finished_rows(tmp_path):
    def interrupted(a, b):
        if a.shape[1] == 4:
            raise KeyboardInterrupt
        return a @ b

    keywords = {"variant": "fp16", "shape": "8x8x1..64", "result_dtype": "fp32", "array": "numpy"}
    with pytest.raises(KeyboardInterrupt):
        ulpbench.run("gemm", kernels=interrupted, out=tmp_path / "rows.json", **keywords)
    assert [row["status"] for row in json.loads((tmp_path / "rows.json").read_text())["results"]] == ["ok"] * 5


@pytest.mark.parametrize(
    ("error", "words", "keywords"),
    [
        (ValueError, "unknown variant 'fp17'", {"variant": "fp17"}),
        (ValueError, "^shape 4x4: a gemm shape is MxNxK", {"shape": (4, 4)}),
        (ValueError, "^result_dtype int8", {"result_dtype": np.int8}),
        (ValueError, "^axis applies only to sum", {"axis": 0}),
        (ValueError, "too large", {"shape": "2^24x2^24x2^24"}),
        (ValueError, "seed", {"seed": -1}),
        (ValueError, "^backend 'tpu'", {"backend": "tpu"}),
        (ValueError, "intended: there is no kernel named 'x'", {"kernels": {"y": np.dot}, "intended": {"x": "fp16"}}),
        (ValueError, "gone.so", {"kernels": "gone.so"}),
        (ValueError, "array: the kernels would get", {"kernels": np.dot, "array": "numpy", "backend": "gpu"}),
        (TypeError, "kernels: expected functions", {"kernels": {"mine": 3}}),
        (TypeError, "inputs: they take the place", {"inputs": (np.eye(2), np.eye(2)), "shape": "2x2x2"}),
        (TypeError, "variant: expected a name", {"variant": 3}),
    ],
)
def test_bad_keywords_are_refused_by_name(error, words, keywords):
    with pytest.raises(error, match=words):
        ulpbench.run("gemm", **{"backend": "model"} | keywords)


@pytest.mark.gpu
class TestWithPyTorchOnAGpu:
    @pytest.fixture(autouse=True)
    def torch(self):
        torch = pytest.importorskip("torch")
        if not torch.cuda.is_available():
            pytest.skip("torch has no GPU here")
        return torch

    def test_a_function_is_gated_on_the_stream_that_it_uses(self, torch):
        with torch.cuda.stream(torch.cuda.Stream()):
            row = ulpbench.run("gemm", kernels=torch.mm, variant="cublas-fp32", shape="256x256x256").rows[-1]
        assert (row["status"], row["message"]) == ("ok", None)
        assert row["samples"] >= 31
        assert row["time_us"] > 0

    def test_an_element_that_is_no_longer_written_shows(self, torch):
        calls = []

        def tires(a, b):
            out = torch.empty(len(a), b.shape[1], device="cuda")
            calls.append(None)
            rows = len(a) - (len(calls) > 6)
            torch.mm(a[:rows], b, out=out[:rows])
            return out

        row = ulpbench.run("gemm", kernels=tires, variant="fp16", shape="64x64x64").rows[-1]
        assert row["status"] == "failed" and "a repeated run" in row["message"]

    def test_the_cublas_rows_use_the_library_that_pytorch_loaded(self):
        program = (
            "import torch, ulpbench; ulpbench.run('gemm', variant='cublas-fp16', shape='64x64x64');"
            "print(len({line.split()[-1] for line in open('/proc/self/maps') if 'libcublasLt' in line}))"
        )
        assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "1\n"

    def test_rows_timed_while_another_process_uses_the_gpu_are_marked(self):
        program = "import torch; a = torch.ones(8192, 8192).cuda(); (a @ a).sum().item(); print(flush=True)\n"
        program += "while True: (a @ a).sum().item()"
        with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as other:
            try:
                other.stdout.readline()
                results = ulpbench.run("gemm", variant="fp16x3,cublas-fp32", shape="512x512x512", cublas="heuristic")
            finally:
                other.kill()
        assert [(row["contended"], row["speed_vs_peer"]) for row in results.rows] == [(True, None)] * 2
        assert "another process" in str(results)


def test_lists_may_be_arrays_sets_or_generators() -> None:
    def shapes(**keywords: Any) -> list[str]:
        return [row["shape"] for row in ulpbench.run("gemm", backend="model", variant={"bf16"}, **keywords).rows]

    assert shapes(shape=np.array([4, 6, 8])) == ["4x6x8"]
    assert shapes(shape=np.array([[4, 6, 8], [2, 2, 2]])) == ["4x6x8", "2x2x2"]
    assert shapes(shape=((n, n, n) for n in (2, 4))) == ["2x2x2", "4x4x4"]
    assert shapes(layer="8x8", tokens=2 ** np.arange(2))[::3] == ["1x8x8", "2x8x8"]


def test_saving_keeps_the_rows_that_it_does_not_replace(tmp_path) -> None:
    file = tmp_path / "rows.json"
    ulpbench.run("affine", backend="model", out=file)
    earlier = file.read_text()
    with pytest.warns(UserWarning, match="kept as .*rows.json~"):
        ulpbench.run("sum", variant="kahan", shape=8, backend="model").save(file)
    assert (tmp_path / "rows.json~").read_text() == earlier
