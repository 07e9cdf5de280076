// The charts that Chart.js draws. Shape, fill, dashes and labels say all that colour says.

const ORIGIN_SHAPES = { ours: "circle", vendor: "triangle", user: "rect" };
const LINE_SHAPES = ["circle", "rect", "rectRot", "crossRot", "star"];

/** The rows of each variant. Those with the most rows come first, since they are the ones that meet in charts. */
const byVariant = (rows) => [...groupBy(rows, (row) => row.variant).values()].sort((a, b) => b.length - a.length);

/** Numbers each variant once for all, which gives its line its marks and its usual colour. */
function assignLineStyles(rows) {
  for (const ofOperation of groupBy(rows, taskOf).values()) {
    byVariant(ofOperation).forEach((variant, index) => variant.forEach((row) => (row.lineStyle = index)));
  }
}

/**
 * A colour for each variant of a chart: its usual one or, if that is taken, the next that is free. `rows` includes
 * those that the filters hide, so that no filter changes a colour.
 */
function lineColours(rows) {
  const palette = themeColour("lines").split(/\s+/);
  const taken = new Set();
  const colours = new Map();
  for (const [{ variant, lineStyle }] of byVariant(rows)) {
    if (taken.size === palette.length) taken.clear();
    let index = lineStyle % palette.length;
    while (taken.has(index)) index = (index + 1) % palette.length;
    taken.add(index);
    colours.set(variant, palette[index]);
  }
  return colours;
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
  const nameOf = (value) => (value === zero ? "0" : formatDecade(value));
  return { ticks, nameOf, place: (error) => error || zero };
}

function errorAxis(errors) {
  const { ticks, nameOf, place } = errorTicks(errors);
  return { scale: logAxis("Relative error", ticks[0] / 1.5, ticks.at(-1) * 1.5, ticks, nameOf), place };
}

/** From zero, so that noise does not look like a lead. */
function speedAxis(rows) {
  return axis(rows[0].display.speedUnit, { type: "linear", beginAtZero: true, grace: "6%" });
}

function sizeAxis(title, sizes) {
  const [min, max] = rangeOf(sizes);
  const distinct = [...new Set(sizes)].sort((a, b) => a - b);
  const nameOf = (size) => (size < 1e5 || Number.isInteger(Math.log2(size)) ? prettyExtent(size) : formatAmount(size));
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

function lineChart(lines, colours, xTitle, y) {
  const datasets = lines.map(({ label, points }) => {
    const { variant, origin, lineStyle, labelWithoutSplit } = points[0].row;
    const namesSplit = label !== labelWithoutSplit; // It has the colour of its variant's plain line.
    const isVendor = origin === "vendor";
    const colour = colours.get(variant);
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

function growthChart(lines, colours, xTitle) {
  const errors = errorAxis(lines.flatMap((line) => line.points.map((point) => point.y)));
  const place = (point) => ({ ...point, y: errors.place(point.y) });
  return lineChart(
    lines.map((line) => ({ ...line, points: line.points.map(place) })),
    colours,
    xTitle,
    errors.scale,
  );
}

function scalingChart(lines, colours, xTitle) {
  return lineChart(lines, colours, xTitle, speedAxis(lines.flatMap((line) => line.points.map((point) => point.row))));
}
