#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "report/rows/frontier.hpp"
#include "report/rows/sweep.hpp"
#include "tools/tables/figures.hpp"
#include "tools/tables/label_layout.hpp"

namespace ulpbench::tools {
namespace {

using io::Row;
using report::RowGroup;

constexpr Box kPlot{62, 78, 856, 418};
constexpr int kPanelHeight = 470;

// The picture brings its own background, so it stays legible where the page's theme and the system's differ.
constexpr std::string_view kTitleAndStyle =
    R"svg(<title>Throughput against error for each way to multiply two 4096 by 4096 matrices</title>
<style>
svg { --back: #ffffff; --text: #1f2328; --quiet: #59636e; --rule: #e4e8ec; --ours: #0860ca; --vendor: #b84a00; }
@media (prefers-color-scheme: dark) {
  svg { --back: #0d1117; --text: #f0f6fc; --quiet: #9ea7b3; --rule: #262c36; --ours: #58a6ff; --vendor: #f5a05a; }
}
text { font: 12.5px -apple-system, "Segoe UI", "Noto Sans", Helvetica, Arial, sans-serif; fill: currentColor; }
svg { color: var(--quiet); }
.ours { color: var(--ours); }
.vendor { color: var(--vendor); }
.back { fill: var(--back); stroke: var(--rule); }
.rule { stroke: var(--rule); }
.title { font-size: 17px; font-weight: 600; fill: var(--text); }
.mark { fill: var(--back); stroke: currentColor; stroke-width: 1.5; }
.mark.best { fill: currentColor; }
.label { paint-order: stroke; stroke: var(--back); stroke-width: 2.5; stroke-linejoin: round; }
.label.best { font-weight: 600; }
.label tspan { font-weight: 400; fill: var(--text); }
.leader { stroke: currentColor; stroke-width: 0.7; }
.steps { fill: none; stroke: currentColor; stroke-width: 1.4; }
.steps.vendor { stroke-dasharray: 4 3; }
.gain { fill: var(--ours); opacity: 0.09; }
</style>
)svg";

double error_of(const Row* row) { return *report::ranking_error(*row); }
bool is_vendors(const Row* row) { return row->origin == io::Origin::vendor; }

/// A logarithm has no place for an error of zero, so it gets a tick of its own, a decade or more below all others.
int decade_for_zero(const RowGroup& rows) {
  double least = 1;
  for (const Row* row : rows) {
    if (error_of(row) > 0) least = std::min(least, error_of(row));
  }
  return static_cast<int>(std::floor(std::log10(least))) - 1;
}

/// The least of 1, 2, 5, 10, 20, ... that reaches `top` in nine steps.
int tick_step(double top) {
  for (int power = 1;; power *= 10) {
    for (const int digit : {1, 2, 5}) {
      if (9.0 * digit * power >= top) return digit * power;
    }
  }
}

class Axes {
 public:
  explicit Axes(const RowGroup& rows)
      : zero_decade_(decade_for_zero(rows)),
        first_decade_(decade_of(std::ranges::min(rows, {}, error_of)) - 0.35),
        last_decade_(decade_of(std::ranges::max(rows, {}, error_of)) + 0.75),
        top_tflops_(1.08 * *std::ranges::max(rows, {}, &Row::tflops)->tflops) {}

  Point point_of(const Row* row) const { return {x_of(decade_of(row)), y_of(*row->tflops)}; }

  std::string draw() const {
    std::string svg;
    for (int decade = static_cast<int>(std::ceil(first_decade_)); decade <= last_decade_; ++decade) {
      svg += fmt::format(
          R"(<path class="rule" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)"
          "\n",
          x_of(decade), kPlot.top, kPlot.bottom, kPlot.bottom + 18,
          decade == zero_decade_ ? "0" : fmt::format("1e{}", decade));
    }
    for (int tflops = 0; tflops <= top_tflops_; tflops += tick_step(top_tflops_)) {
      svg += fmt::format(R"(<path class="rule" d="M{} {:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)"
                         "\n",
                         kPlot.left, y_of(tflops), kPlot.right, kPlot.left - 8, y_of(tflops) + 4, tflops);
    }
    return svg +
           fmt::format(R"svg(<text x="{}" y="{}" text-anchor="middle">Relative error (left is more accurate)</text>
<text transform="translate(20 {}) rotate(-90)" text-anchor="middle">TFLOP/s</text>
)svg",
                       (kPlot.left + kPlot.right) / 2, kPlot.bottom + 39, (kPlot.top + kPlot.bottom) / 2);
  }

 private:
  // Whole half pixels, so that the last bit of a logarithm cannot change the picture.
  static double snapped(double pixels) { return std::round(2 * pixels) / 2; }
  double decade_of(const Row* row) const { return error_of(row) > 0 ? std::log10(error_of(row)) : zero_decade_; }
  double x_of(double decade) const {
    return snapped(std::lerp(kPlot.left, kPlot.right, (decade - first_decade_) / (last_decade_ - first_decade_)));
  }
  double y_of(double tflops) const { return snapped(std::lerp(kPlot.bottom, kPlot.top, tflops / top_tflops_)); }

  int zero_decade_;
  double first_decade_;
  double last_decade_;
  double top_tflops_;
};

/// The corners of the staircase that gives the best speed within each error, from left to right.
std::vector<Point> staircase(RowGroup rows, const Axes& axes) {
  std::ranges::stable_sort(rows, {}, error_of);
  std::vector<Point> corners;
  double y = kPlot.bottom;
  for (const Row* row : rows) {
    const Point point = axes.point_of(row);
    if (point.y >= y) continue;
    corners.insert(corners.end(), {{point.x, y}, point});
    y = point.y;
  }
  corners.push_back({kPlot.right, y});
  return corners;
}

std::string path_through(std::string_view style, std::span<const Point> corners) {
  std::string path;
  for (const Point& corner : corners)
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', corner.x, corner.y);
  return fmt::format("<path class=\"{}\" d=\"{}\"/>\n", style, path);
}

std::string style_of(bool vendors, bool best) {
  return std::string(vendors ? "vendor" : "ours") + (best ? " best" : "");
}

std::string draw_mark(Point point, bool vendors, bool best) {
  const std::string style = style_of(vendors, best);
  return vendors
             ? fmt::format("<path class=\"mark {}\" d=\"M{:.1f} {:.1f}l7 12h-14z\"/>\n", style, point.x, point.y - 8)
             : fmt::format("<circle class=\"mark {}\" cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"4\"/>\n", style, point.x,
                           point.y);
}

std::string draw_heading(std::string_view type, std::string_view device) {
  return fmt::format(
      R"(<text class="title" x="24" y="32">The product of two {} matrices: speed against error</text>
<text x="24" y="53">4096 × 4096 × 4096, normal inputs, {}. Times include every cast and split.</text>
)",
      type, device);
}

std::string draw_key() {
  std::string svg;
  const auto add = [&](double y, const std::string& sample, std::string_view text) {
    svg += fmt::format("{}<text x=\"{}\" y=\"{}\">{}</text>\n", sample, kPlot.left + 50, y + 4, text);
  };
  const double x = kPlot.left + 28;
  const double y = kPlot.top + 22;
  svg += fmt::format("<rect class=\"back\" x=\"{}\" y=\"{}\" width=\"236\" height=\"70\" rx=\"4\"/>\n", x - 19.5,
                     y - 14.5);
  add(y, draw_mark({x, y}, false, false), "ulpbench");
  add(y + 20,
      path_through("steps vendor", {{{x - 13, y + 20}, {x + 14, y + 20}}}) + draw_mark({x, y + 20}, true, false),
      "cuBLAS, and its own frontier");
  add(y + 40, path_through("steps ours", {{{x - 13, y + 40}, {x + 14, y + 40}}}) + draw_mark({x, y + 40}, false, true),
      "Filled: none is better in both");
  return svg;
}

/// Our largest gain in speed over a peer that is no more accurate, as an addition to that row's label.
std::pair<const Row*, std::string> largest_gain(const RowGroup& rows) {
  std::pair<const Row*, std::string> gain;
  double largest = 1.5;
  for (const Row* row : rows) {
    const auto peer = std::ranges::find(rows, row->peer, &Row::variant);
    if (peer == rows.end() || error_of(row) > error_of(*peer) || row->speed_vs_peer <= largest) continue;
    if (error_of(*peer) == 0) continue;
    largest = *row->speed_vs_peer;
    gain = {row, fmt::format(": {:.1f}× the speed of {}, {:.2f}× its error", largest, row->peer,
                             error_of(row) / error_of(*peer))};
  }
  return gain;
}

std::string draw_label(const Row* row, std::string_view text, Point point, const PlacedLabel& label, bool best) {
  const std::string style = style_of(is_vendors(row), best);
  const char* alignment = label.anchor.x == label.box.left ? "start" : label.anchor.x < point.x ? "end" : "middle";
  const Point short_of_text{label.anchor.x + (label.anchor.x > point.x ? -2 : 2), label.anchor.y};
  return (label.far ? path_through("leader " + style, {{point, short_of_text}}) : "") +
         fmt::format("<text class=\"label {}\" x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", style,
                     label.anchor.x, label.box.bottom - 3, alignment, text);
}

/// Those that can be drawn, of the operands stored in this type.
RowGroup rows_stored_as(std::span<const Row> headline, std::string_view type) {
  RowGroup rows = report::pointers_to(headline);
  std::erase_if(rows, [&](const Row* row) {
    return row->dtype != type || !io::is_timed(*row) || !std::isfinite(report::ranking_error(*row).value_or(NAN));
  });
  return rows;
}

/// `heading` lies over the axes and under the marks.
std::string draw_panel(const RowGroup& rows, const std::string& heading) {
  RowGroup peers = rows;
  std::erase_if(peers, std::not_fn(is_vendors));

  const Axes axes(rows);
  const std::vector<bool> best = report::on_frontier(rows);
  const std::vector<Point> all_steps = staircase(rows, axes);
  const std::vector<Point> peer_steps = staircase(peers, axes);
  std::vector<Point> gain = all_steps;
  gain.insert(gain.end(), peer_steps.rbegin(), peer_steps.rend());

  std::vector<Box> lines;
  for (const std::vector<Point>* steps : {&all_steps, &peer_steps}) {
    for (std::size_t index = 1; index < steps->size(); ++index) {
      const auto [from, to] = std::pair{(*steps)[index - 1], (*steps)[index]};
      lines.push_back(Box{from.x, to.y, to.x, from.y}.grown(0.1));
    }
  }
  // Widths of a character that are enough for the widest of the fonts named above.
  constexpr double kNameWidth = 6.9;
  constexpr double kProseWidth = 6.1;
  const auto [featured, remark] = largest_gain(rows);
  std::vector<std::string> texts;
  std::vector<LabelRequest> requests;
  for (const Row* row : rows) {
    const std::string addition = row == featured ? remark : "";
    texts.push_back(row->variant + (addition.empty() ? "" : "<tspan>" + addition + "</tspan>"));
    requests.push_back({axes.point_of(row), kNameWidth * row->variant.size() + kProseWidth * addition.size()});
  }
  const std::vector<PlacedLabel> labels = place_labels(requests, lines, kPlot);

  std::string svg = axes.draw() + path_through("gain", gain) + path_through("steps vendor", peer_steps) +
                    path_through("steps ours", all_steps) + heading;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    svg += draw_label(rows[index], texts[index], requests[index].point, labels[index], best[index]);
  }
  // The frontier lies on top. Otherwise circles do, since they hide less of a triangle than the other way round.
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return 2 * best[index] + !is_vendors(rows[index]); });
  for (const std::size_t index : order) svg += draw_mark(requests[index].point, is_vendors(rows[index]), best[index]);
  return svg;
}

}  // namespace

// fp64 has a panel of its own: its operands are others, and one axis over both would crowd fp32's marks.
std::string frontier_picture(std::span<const Row> headline, std::string_view device) {
  const RowGroup of_fp32 = rows_stored_as(headline, "fp32");
  const RowGroup of_fp64 = rows_stored_as(headline, "fp64");
  if (of_fp32.empty()) throw std::invalid_argument("the results hold no timed 4096x4096x4096 product of fp32 operands");
  std::string panels = draw_panel(of_fp32, draw_heading("fp32", device) + draw_key());
  if (!of_fp64.empty()) {
    panels += fmt::format("<g transform=\"translate(0 {})\">\n{}</g>\n", kPanelHeight,
                          draw_panel(of_fp64, draw_heading("fp64", device)));
  }
  const int height = (of_fp64.empty() ? 1 : 2) * kPanelHeight;
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 880 {0}" width="880" height="{0}" role="img">
{1}<rect class="back" x="0.5" y="0.5" width="879" height="{2}" rx="8"/>
{3}</svg>
)",
      height, kTitleAndStyle, height - 1, panels);
}

}  // namespace ulpbench::tools
