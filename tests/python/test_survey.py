"""`survey` predicts what a variant in one layer does to a model, and `choose` keeps its budget."""

import itertools
import math
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import ulpbench

torch = pytest.importorskip("torch", minversion="2.9")

from torch import nn  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from small_llama import small_llama  # noqa: E402
from ulpbench._models.mixes import Frontier  # noqa: E402

VARIANTS = ["bf16", "e4m3-block", "e5m2"]


@pytest.fixture
def device(torch_place):
    return torch_place.device


def effects_of(choices, model, ids):
    with torch.no_grad():
        own = model(ids).double()
        with ulpbench.use(choices, model=model):
            changed = model(ids).double()
    p, q = (torch.distributions.Categorical(logits=logits) for logits in (own, changed))
    return float(torch.distributions.kl_divergence(p, q).mean()), float((changed - own).norm() / own.norm())


def test_each_prediction_is_near_what_a_run_measures(device):
    model, ids = small_llama(device, tokens=24)
    table = ulpbench.survey(model.requires_grad_(False), (ids,), variants=["e4m3-block"])
    assert len(table.layers) == 13
    for name, rows in table.layers.items():
        kl, error = effects_of({name: "e4m3-block"}, model, ids)
        row = rows["e4m3-block"]
        assert 0.6 < row["kl"] / kl < 1.6 and 0.75 < row["output_error"] / error < 1.3, (row, kl, error)
        assert 0.02 < row["rel_error"] < 0.06 and rows[None]["rel_error"] < 1e-6 and rows[None]["kl"] == 0


@pytest.mark.parametrize(("budget", "limit", "index"), [("max_kl", 2e-5, 0), ("max_error", 1e-2, 1)])
def test_a_choice_keeps_its_budget_in_a_real_run(device, budget, limit, index):
    model, ids = small_llama(device)
    table = ulpbench.survey(model, (ids,), variants=VARIANTS)
    choices = table.choose(**{budget: limit})
    print(table, choices, vars(choices), sep="\n")
    measured = effects_of(choices, model, ids)
    assert measured[index] <= limit and (choices.kl, choices.output_error) == pytest.approx(measured, rel=1e-3)
    if device.type == "cpu":
        assert measured[index] > limit / 2 and 8 < choices.bits_per_weight < 16 and choices.time_us is None
        assert set(table.choose(**{budget: math.inf}).values()) == {"e5m2"}
    else:
        assert 0 < choices.time_us <= table.predicted({})["time_us"]
    assert table.choose(**{budget: 0}) == {}


def test_a_prediction_that_is_far_too_low_does_not_break_the_budget():
    model, ids = small_llama("cpu")
    table = ulpbench.survey(model, (ids,), variants=VARIANTS)
    for row in table.rows:
        row["kl"] /= 30
    choices = table.choose(max_kl=2e-5)
    assert choices and effects_of(choices, model, ids)[0] <= 2e-5


def test_a_variant_that_overflows_in_a_layer_is_never_chosen_there():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(16, 16), nn.LayerNorm(16), nn.Linear(16, 16))
    table = ulpbench.survey(model, (torch.randn(8, 16) * 1e4,), variants="e4m3")
    assert table.layers["0"]["e4m3"]["output_error"] == math.inf
    assert table.choose(max_error=math.inf) == {"2": "e4m3"}


def test_the_frontier_has_the_best_mix_of_all():
    costs, effects = np.random.default_rng(0).random((2, 6, 4))
    effects[:, 0] = 0
    every_mix = itertools.product(range(4), repeat=6)
    mixes = [(costs[range(6), mix].sum(), effects[range(6), mix].sum()) for mix in every_mix]
    frontier = Frontier(costs, effects)
    for budget in 0, 0.3, 1, 2, 9:
        mix = frontier.options(frontier.last_within(budget))
        assert effects[range(6), mix].sum() <= budget
        assert costs[range(6), mix].sum() <= min(cost for cost, effect in mixes if effect <= 0.98 * budget) + 1e-12


def test_bits_count_the_scales_and_variants_come_from_the_table():
    table = ulpbench.survey(nn.Linear(256, 128), (torch.ones(2, 256),))
    bits = {variant: row["bits_per_weight"] for variant, row in table.layers[""].items()}
    assert (bits[None], bits["tf32-rne"], bits["bf16x3"], bits["bf16"], bits["e4m3"]) == (32, 32, 32, 16, 8)
    assert bits["e4m3-block"] == 8 + 32 / 128**2 and bits["e4m3-scaled"] == 8 + 32 / 256
    assert (bits["mxfp4-weights"], bits["nvfp4-weights"]) == (4.25, 4.5)
    assert not {"cublas-bf16", "exact", "mxfp4"} & bits.keys()


def test_it_prints_and_gives_a_frame_and_a_page(device, tmp_path):
    model, ids = small_llama(device, torch.bfloat16, layers=1)
    model.add_module("<unused>", nn.Linear(4, 4).to(device))
    with torch.inference_mode():
        table = ulpbench.survey(model, (ids.clone(),), variants=VARIANTS)
    choices = table.measure({"head": "e5m2", "blocks.0.q": "bf16"})
    assert re.search(rf"\nhead .*{table.layers['head']['e5m2']['output_error']:.1e}\n", str(table)), table
    assert table.context["left_out"] == ["<unused>"] and table.to_dict()["measured"][0]["kl"] == choices.kl

    table.report(tmp_path / "survey.html")
    page = (tmp_path / "survey.html").read_text()
    chart, grid = (ElementTree.fromstring(re.search(f"<{tag}.*</{tag}>", page, re.S)[0]) for tag in ("svg", "table"))
    assert (len(chart.findall("circle")), len(chart.findall("path")), len(grid.findall(".//td"))) == (3, 1, 21)
    assert len(grid.findall(".//td[@class='chosen']")) == 2 and "&lt;unused&gt;" in page
    pytest.importorskip("pandas")
    frame = table.to_pandas().dropna(subset="variant")
    assert frame.pivot(index="layer", columns="variant", values="kl").shape == (7, 3)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="torch has no GPU here")
def test_on_a_gpu_a_large_fp32_layer_is_faster_in_bf16():
    torch.manual_seed(0)
    model, x = nn.Sequential(nn.Linear(2048, 2048), nn.Linear(2048, 2048)).cuda(), torch.randn(2048, 2048).cuda()
    table = ulpbench.survey(model, (x,), variants=["fp16x3", "bf16"])
    print(table)
    times = {variant: row["time_us"] for variant, row in table.layers["0"].items()}
    assert 5 < times["bf16"] < times["fp16x3"] < times[None] < 5000, times
    assert set(table.choose(max_error=1e-2).values()) == {"bf16"}
    assert set(table.choose(max_error=1e-4).values()) == {"fp16x3"}


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"model": nn.ReLU()}, ValueError, "model: this ReLU has no linear layer"),
        ({"model": print}, TypeError, "model: expected a torch.nn.Module"),
        ({"args": torch.ones(2)}, TypeError, "args: expected a tuple"),
        ({"args": (torch.full((4,), math.nan),)}, ValueError, "model: .* holds NaN"),
        ({"variants": ["bf17"]}, ValueError, "variants: .*bf17"),
        ({"variants": ["cublas-bf16"]}, ValueError, "variants: cublas-bf16 is the vendor's"),
        ({"variants": []}, ValueError, "variants: there is none"),
        ({"output": torch.argmax}, ValueError, "output: it returns no tensor of floats"),
        ({"output": torch.detach}, ValueError, "model: no gradient leads"),
    ],
)
def test_bad_input_is_named_and_leaves_the_model_as_it_was(changes, error, message):
    model = nn.Linear(4, 4)
    before = set(vars(model))
    with pytest.raises(error, match=message):
        ulpbench.survey(**{"model": model, "args": (torch.ones(4),), "variants": "bf16"} | changes)
    assert set(vars(model)) == before and torch.backends.mha.get_fastpath_enabled()


def test_a_bad_budget_or_choice_is_named():
    table = ulpbench.survey(nn.Sequential(nn.Linear(4, 4)), (torch.ones(4),), variants="bf16")
    for call, error, message in [
        (table.choose, TypeError, "max_kl: give either"),
        (lambda: table.choose(max_error=-1), ValueError, "max_error: it must not be negative"),
        (lambda: table.choose(max_kl="1"), TypeError, "max_kl: expected a number"),
        (lambda: table.measure({"1": "bf16"}), ValueError, "choices: the survey has no layer named '1'"),
        (lambda: table.measure("fp16"), ValueError, "choices: 'fp16' is not one of"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_model_in_training_mode_keeps_its_statistics():
    model = nn.Sequential(nn.Linear(32, 32), nn.BatchNorm1d(32), nn.Linear(32, 8))
    before = {name: value.clone() for name, value in model.state_dict().items()}
    ulpbench.survey(model, (torch.randn(16, 32),), variants="bf16").choose(max_error=0.1)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


class Staged(nn.Module):
    """`run(layer, x)` calls the middle one of its layers. It also has a convolution, and a head that it ignores."""

    def __init__(self, run):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.middle, self.last, self.ignored = (nn.Linear(64, 64) for _ in range(4))
        self.run, self.conv = run, nn.Conv1d(2, 2, 1)

    def forward(self, x):
        self.ignored(x)
        return self.last(self.run(lambda x: self.middle(x).tanh(), self.first(x)))


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(lambda layer, x: torch.no_grad()(layer)(x), id="no_grad"),
        pytest.param(lambda layer, x: checkpoint(layer, x, use_reentrant=True), id="reentrant checkpoint"),
        pytest.param(lambda layer, x: checkpoint(layer, x.detach(), use_reentrant=False), id="checkpoint"),
    ],
)
def test_a_layer_that_no_plain_gradient_reaches_has_its_effect(run):
    model, x = Staged(run).requires_grad_(False), torch.randn(32, 64)
    table = ulpbench.survey(model, (x,), variants="int8")
    for name, rows in table.layers.items():
        assert rows["int8"]["output_error"] == pytest.approx(effects_of({name: "int8"}, model, x)[1], rel=0.3)
    assert len(table.layers) == 4 and table.context["left_out"] == ["conv"]


def test_a_single_logit_has_no_budget_of_divergence():
    table = ulpbench.survey(nn.Linear(4, 1), (torch.ones(3, 4),), variants="bf16")
    with pytest.raises(ValueError, match=r"max_kl: the output has the shape \(3, 1\)"):
        table.choose(max_kl=1e-9)
