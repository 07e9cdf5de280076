"""`race`, on the host and on a GPU."""

import numpy as np
import pytest

import ulpbench
from samples import normal, put


def mean_square(x, scale):
    return (x * x).mean(-1) * scale


def test_each_function_gets_a_time_an_error_and_a_verdict(place):
    def raises(x, scale):
        raise RuntimeError("no kernel for this shape")

    functions = {
        "plain": mean_square,
        "other": lambda x, scale: (x * x).sum(-1) * (scale / x.shape[-1]),
        "short": lambda x, scale: mean_square(x[:, :-32], scale),
        "raises": raises,
    }
    results = ulpbench.race(functions, mean_square, (put(place, normal(64, 1000), "fp32"), 3), benchmark_repetitions=5)
    plain, other, short, broken = results.rows
    assert [row["status"] for row in results.rows] == ["ok", "ok", "failed", "failed"]
    assert (plain["op"], plain["function"], plain["shape"]) == ("function", "mean_square", "64x1000")
    assert plain["backend"] == ("cpu" if place.gpu is None else "gpu")
    assert other["samples"] == 5
    assert other["speed_vs_peer"] == (
        None if other["contended"] else pytest.approx(plain["time_us"] / other["time_us"])
    )
    assert 0 < other["rel_error"] < 1e-6 < short["rel_error"]
    assert short["message"].startswith("fault") and short["speed_vs_peer"] is None
    assert broken["message"] == "it raised RuntimeError: no kernel for this shape" and broken["time_us"] is None


def test_infinities_that_the_reference_has_too_do_not_count_against_a_row():
    def masked(x):
        return np.where(x > 0, x * x, -np.inf)

    (row,) = ulpbench.race([masked], masked, (normal(100).astype(np.float32),)).rows
    assert (row["status"], row["nonfinite"]) == ("ok", 0)


def test_a_declared_format_holds_for_every_function():
    def through_fp16(x, scale):
        return mean_square(x.astype(np.float16).astype(np.float32), scale)

    args = normal(64, 100).astype(np.float32), 3
    for expect, status in (None, "failed"), ("fp16", "ok"):
        (row,) = ulpbench.race([through_fp16], mean_square, args, expect=expect, benchmark_repetitions=1).rows
        assert row["status"] == status


def test_other_arguments_are_another_problem():
    hashes = {ulpbench.race([np.exp], np.exp, (normal(8, seed=seed),)).rows[0]["input_hash"] for seed in (0, 1, 1)}
    assert len(hashes) == 2


def test_bad_arguments_are_refused_by_name():
    x = (np.ones(4),)
    for error, words, arguments in [
        (ValueError, "functions: there is none", ({}, np.exp, x)),
        (TypeError, "functions: expected a function", ({"a": 1}, np.exp, x)),
        (ValueError, "two have the name lambda", ([lambda x: x, lambda x: x], np.exp, x)),
        (TypeError, "reference: expected a function", ([np.exp], None, x)),
        (ValueError, "args: there is no array", ([np.exp], np.exp, (1.0,))),
    ]:
        with pytest.raises(error, match=words):
            ulpbench.race(*arguments)
