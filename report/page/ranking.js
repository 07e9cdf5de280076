// A chart with one line for each variant. No mark can hide another here, and it fits a phone.

const ORIGIN_MARKS = { ours: "●", vendor: "▲", user: "■" };

/** From zero, so that noise does not look like a lead. */
function speedScale(rows) {
  const [, high] = rangeOf(rows.filter(isTimed).map((row) => row.speed));
  return {
    title: rows[0].display.speedUnit,
    ends: ["0", formatAmount(high)],
    shareOf: (row) => (isTimed(row) ? row.speed / high : null),
    textOf: (row) => (isTimed(row) ? formatAmount(row.speed) : row.contended ? "GPU shared" : "no time"),
  };
}

function errorScale(rows) {
  const { ticks, place, nameOf } = errorTicks(rows.map((row) => row.error));
  const [low, high] = [ticks[0], ticks.at(-1)];
  return {
    title: "Relative error",
    ends: [nameOf(low), nameOf(high)],
    shareOf: (row) => (high > low ? Math.log(place(row.error) / low) / Math.log(high / low) : 0.5),
    textOf: (row) => formatError(row.error),
  };
}

function rankingCell(scale, row) {
  const track = element("div", { className: "track" });
  const share = scale.shareOf(row);
  if (share !== null) {
    const mark = element("span", { className: `mark ${row.origin}` }, ORIGIN_MARKS[row.origin]);
    mark.style.left = `${100 * share}%`;
    track.append(mark);
  }
  return element("td", {}, element("div", { className: "measure" }, element("span", {}, scale.textOf(row)), track));
}

function rankingHeading(scale) {
  const ends = element("div", { className: "ends" }, ...scale.ends.map((end) => element("span", {}, end)));
  return element(
    "th",
    { scope: "col" },
    element("div", { className: "measure" }, element("span", {}, scale.title), ends),
  );
}

/** The fastest on top or, without times, the most accurate. With no rows it hides the chart. */
function drawRanking(table, rows, frontier, nameOf) {
  table.hidden = rows.length === 0;
  if (table.hidden) return table.replaceChildren();
  const scales = [...(rows.some(isTimed) ? [speedScale(rows)] : []), errorScale(rows)];
  const lines = rows
    .toSorted((a, b) => (b.speed ?? 0) - (a.speed ?? 0) || a.error - b.error)
    .map((row) => {
      const marked = frontier.includes(row);
      return element(
        "tr",
        { className: marked ? "frontier" : "", title: describeRow(row).join("\n") },
        element("th", { scope: "row", className: row.origin }, nameOf(row), marked ? "\u00a0★" : ""),
        ...scales.map((scale) => rankingCell(scale, row)),
      );
    });
  table.replaceChildren(
    element("thead", {}, element("tr", {}, element("td", {}), ...scales.map(rankingHeading))),
    element("tbody", {}, ...lines),
  );
}
