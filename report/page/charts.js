// The charts that Chart.js draws. Shape, fill, dashes and labels say all that colour says.

const ORIGIN_SHAPES = { ours: "circle", vendor: "triangle", user: "rect" };
const LINE_SHAPES = ["circle", "rect", "rectRot", "crossRot", "star"];

/** Numbers each variant once for all, so that no filter changes the colour or the marks of its line. */
function assignLineStyles(rows) {
  for (const ofOperation of groupBy(rows, (row) => `${taskOf(row)} ${row.origin === "vendor"}`).values()) {
    // The variants with the most rows are those that meet in sweeps, and the first numbers differ most.
    const variants = [...groupBy(ofOperation, (row) => row.variant).values()].sort((a, b) => b.length - a.length);
    variants.forEach((variant, index) => variant.forEach((row) => (row.lineStyle = index)));
  }
}

function axis(title, options) {
  const { ticks, ...rest } = options;
  return {
    title: { display: title !== "", text: title, color: themeColour("quiet") },
    grid: { color: themeColour("rule"), borderColor: themeColour("quiet") },
    ticks: { color: themeColour("quiet"), maxRotation: 0, ...ticks },
    ...rest,
  };
}

/** A logarithmic axis with only these ticks, where Chart.js would put nine in each decade. */
function logAxis(title, min, max, values, nameOf) {
  return axis(title, {
    type: "logarithmic",
    min,
    max,
    afterBuildTicks: (scale) => (scale.ticks = values.map((value) => ({ value }))),
    ticks: { callback: nameOf, autoSkipPadding: 10 },
  });
}

function decades(min, max) {
  const first = Math.floor(Math.log10(min));
  return Array.from({ length: Math.ceil(Math.log10(max)) - first + 1 }, (_, step) => Number(`1e${first + step}`));
}

/** A logarithm has no place for an error of zero, so the axis gets an extra tick for it, below all others. */
function errorTicks(errors) {
  const positive = errors.filter((error) => error > 0);
  const ticks = positive.length > 0 ? decades(...rangeOf(positive)) : [1e-8, 1e-7];
  const zero = positive.length < errors.length ? ticks[0] / 10 : null;
  if (zero) ticks.unshift(zero);
  const nameOf = (value) => (value === zero ? "0" : value === 1 ? "1" : value.toExponential(0).replace("e+", "e"));
  return { ticks, nameOf, place: (error) => error || zero };
}

function errorAxis(errors) {
  const { ticks, nameOf, place } = errorTicks(errors);
  return { scale: logAxis("Relative error", ticks[0] / 1.5, ticks.at(-1) * 1.5, ticks, nameOf), place };
}

/** Speeds that are all within a factor of two would lie on one line above an empty chart. */
function startsAtZero(speeds) {
  const [slowest, fastest] = rangeOf(speeds);
  return 2 * slowest < fastest;
}

function speedAxis(rows) {
  const beginAtZero = startsAtZero(rows.map((row) => row.speed));
  return axis(rows[0].display.speedUnit, { type: "linear", beginAtZero, grace: "6%" });
}

function sizeAxis(title, sizes) {
  const [min, max] = rangeOf(sizes);
  const distinct = [...new Set(sizes)].sort((a, b) => a - b);
  const nameOf = (size) => {
    if (size < 1e5) return String(size);
    const power = Math.log2(size);
    if (!Number.isInteger(power)) return formatAmount(size);
    return `2${[...String(power)].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit]).join("")}`;
  };
  const apart = [];
  for (const size of distinct) {
    if (apart.length === 0 || size / apart.at(-1) > (max / min) ** 0.11) apart.push(size);
  }
  return logAxis(title, min / 1.1, max * 1.1, apart, nameOf);
}

/** Replaces the canvas's chart, and returns it. Without a `config` it hides the canvas. */
function draw(canvas, config) {
  Chart.getChart(canvas)?.destroy();
  canvas.parentElement.hidden = !config;
  if (!config) return null;
  const { datasets, x, y, plugins, hoverMode = "nearest" } = config;
  const tooltip = {
    displayColors: false,
    filter: (item, index, items) => item === items.find((other) => other.raw.row),
    callbacks: { title: (items) => items[0]?.raw.row.label, label: (item) => describeRow(item.raw.row) },
  };
  return new Chart(canvas, {
    type: "scatter",
    data: { datasets },
    plugins,
    options: {
      animation: false,
      maintainAspectRatio: false,
      layout: { padding: { top: 4, right: 4 } },
      interaction: { mode: "nearest", intersect: false },
      hover: { mode: hoverMode, intersect: false },
      scales: { x, y },
      plugins: { legend: { display: false }, tooltip },
    },
  });
}

function originDatasets(points) {
  return [...groupBy(points, (point) => point.row.origin)].map(([origin, data]) => ({
    label: origin,
    data,
    pointStyle: ORIGIN_SHAPES[origin],
    pointRadius: origin === "vendor" ? 7.5 : 4.5,
    pointHoverRadius: 8,
    pointBorderWidth: 1.5,
    borderColor: themeColour(origin),
    pointBackgroundColor: data.map((point) => (point.onFrontier ? themeColour(origin) : "transparent")),
  }));
}

function frontierChart(rows, frontier, nameOf) {
  const errors = errorAxis(rows.map((row) => row.error));
  const positionOf = (row) => ({ x: errors.place(row.error), y: row.speed });
  const points = rows.map((row) => ({
    ...positionOf(row),
    row,
    name: nameOf(row),
    onFrontier: frontier.includes(row),
  }));
  const steps = {
    label: "frontier",
    data: frontier.map(positionOf).reverse(),
    showLine: true,
    stepped: "before",
    pointRadius: 0,
    pointHoverRadius: 0,
    borderWidth: 1.25,
    borderColor: themeColour("quiet"),
  };
  return {
    datasets: [...originDatasets(points), steps],
    x: errors.scale,
    y: speedAxis(rows),
    plugins: [pointLabels],
  };
}

function lineChart(lines, xTitle, y) {
  const colours = themeColour("lines").split(/\s+/);
  const datasets = lines.map(({ label, points }) => {
    const { origin, lineStyle, labelWithoutSplit } = points[0].row;
    const namesSplit = label !== labelWithoutSplit; // It has the colour of its variant's plain line.
    const isVendor = origin === "vendor";
    // The vendor's dashed lines take colours from the other end, so that a colour is slow to return in a solid one.
    const colour = colours.at(isVendor ? -1 - (lineStyle % colours.length) : lineStyle % colours.length);
    return {
      label,
      data: points,
      showLine: true,
      borderWidth: origin === "user" ? 2.5 : 1.5,
      hoverBorderWidth: 4,
      pointHoverBorderWidth: 1,
      borderDash: isVendor ? [6, 4] : namesSplit ? [2, 2] : [],
      borderColor: colour,
      backgroundColor: colour,
      pointStyle: isVendor ? "triangle" : LINE_SHAPES[lineStyle % LINE_SHAPES.length],
      pointRadius: isVendor ? 3.5 : 2.5,
    };
  });
  const x = sizeAxis(
    xTitle,
    lines.flatMap((line) => line.points.map((point) => point.x)),
  );
  return { datasets, x, y, plugins: [lineLabels], hoverMode: "dataset" };
}

function growthChart(lines, xTitle) {
  const errors = errorAxis(lines.flatMap((line) => line.points.map((point) => point.y)));
  const place = (point) => ({ ...point, y: errors.place(point.y) });
  return lineChart(
    lines.map((line) => ({ ...line, points: line.points.map(place) })),
    xTitle,
    errors.scale,
  );
}

function scalingChart(lines, xTitle) {
  return lineChart(lines, xTitle, speedAxis(lines.flatMap((line) => line.points.map((point) => point.row))));
}
