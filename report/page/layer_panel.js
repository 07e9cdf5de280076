// The panel of layers: each variant's total over their products, and its speed against the number of tokens.

/** Each total is a row too, so that the charts and filters can take it. */
function readLayerTotals({ layerTotals, operations }, rows) {
  return layerTotals.map((total) => ({
    ...total,
    shape: `${total.layer} at ${counted(total.tokens, "token")}`,
    display: operations[total.op],
    lineStyle: rows.find((row) => row.op === total.op && row.variant === total.variant).lineStyle,
  }));
}

function layerColumns(passes) {
  return [
    VARIANT_COLUMN,
    numberColumn("Total", (total) => total.time_us, formatTime),
    numberColumn("Worst error", (total) => total.error, formatError),
    ...passes.map((pass, index) => numberColumn(pass, (total) => total.passTimes[index], formatTime)),
    numberColumn("Worst row", (total) => total.worst_row_error, formatError),
    numberColumn("Joules", (total) => total.joules, formatAmount),
    { ...textColumn("Note", (total) => noteOf({ ...total, status: "ok" })), isProse: true },
  ];
}

/** The fastest first, and those without a total last. */
function showLayerTable(totals, passes) {
  const columns = layerColumns(passes).filter((column) => totals.some((total) => column.text(total) !== ""));
  const line = (tag, textOf) =>
    element("tr", {}, ...columns.map((column) => element(tag, { className: classOf(column) }, textOf(column))));
  const sorted = totals.toSorted((a, b) => (b.speed ?? 0) - (a.speed ?? 0));
  const heading = line("th", (column) => column.title);
  byId("layer-totals").replaceChildren(
    element("thead", {}, heading),
    element("tbody", {}, ...sorted.map((total) => line("td", (column) => column.text(total)))),
  );
}

function showLayerChart(totals, colours) {
  const lines = [...groupBy(totals.filter(isTimed), (total) => total.label)].map(([label, line]) => ({
    label,
    points: line.map((row) => ({ x: row.tokens, y: row.speed, row })).sort((a, b) => a.x - b.x),
  }));
  const hasCurve = lines.some((line) => line.points.length > 1);
  const chart = draw(byId("layer-speed"), hasCurve && scalingChart(lines, colours, "tokens"));
  byId("layer-speed-key").replaceChildren(...(chart ? numberedKey(chart) : []));
  return hasCurve;
}

/** Its own menu holds both timings, and starts at the chosen one. */
function showLayers(allTotals, passes, { ofTask: [chosen], isWanted }) {
  const ofDevice = allTotals.filter((total) => total.op === chosen.op && total.machine === chosen.machine);
  byId("layers").hidden = ofDevice.length === 0;
  if (ofDevice.length === 0) return;
  const settings = groupBy(ofDevice, (total) => total.setting);
  const usual = ofDevice.find((total) => total.timing === chosen.timing) ?? ofDevice[0];
  const totals = settings.get(offer("layer-setting", [...settings.keys()], usual.setting, prettyShape));
  const counts = [...groupBy(totals, (total) => String(total.tokens)).keys()].sort(naturalOrder);
  const tokens = Number(offer("layer-tokens", counts, counts.at(-1)));

  const wanted = totals.filter(isWanted);
  showLayerTable(
    wanted.filter((total) => total.tokens === tokens),
    passes,
  );
  const hasCurve = showLayerChart(wanted, lineColours(totals));
  say(
    "layer-note",
    wanted.length === 0 && whyNoVariant("layer", totals),
    "A layer is IN×OUT. Its total is the time of the passes that the table lists.",
    hasCurve && "The chart gives the speed of that total.",
    !hasCurve && wanted.length > 0 && "Speed against tokens needs times at two counts or more.",
  );
}
