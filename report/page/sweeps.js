// Finds series of problems that differ only in size.

/** The axes that are summed over or, where nothing is, all of them. */
function summedAxes(row) {
  const axes = extentsOf(row).map((_, axis) => axis);
  if (row.display.sumsLastExtent) return axes.slice(-1);
  return row.axis === null ? axes : [row.axis];
}

/** Each series that a shape could belong to: its name, the shape's place in it, and whether the sums grow along it. */
function placesOf(row) {
  const extents = extentsOf(row);
  const summed = summedAxes(row);
  const letterOf = (axis) => (axis === extents.length - 1 ? row.display.lastExtent : "n");
  const places = extents.map((extent, axis) => ({
    pattern: extents.map((other, index) => (index === axis ? letterOf(axis) : prettyExtent(other))).join("×"),
    letter: letterOf(axis),
    x: extent,
    lengthens: summed.includes(axis),
  }));
  if (extents.length > 1 && extents.every((extent) => extent === extents[0])) {
    places.push({ pattern: extents.map(() => "n").join("×"), letter: "n", x: extents[0], lengthens: true });
  }
  return places;
}

/** What the problems of one sweep share. A raced function has other inputs at each size. */
function settingOf(row) {
  const types = [row.dtype, resultTypeOf(row)].filter(Boolean).join(" to ");
  return [row.function === null && inputsOf(row), types, row.layout, axisOf(row), row.pass].filter(Boolean).join(", ");
}

/** Every series of two or more sizes among the rows of one operation on one device, the longest first. */
function findSweeps(rows) {
  const sweeps = [];
  for (const [setting, family] of groupBy(rows, settingOf)) {
    const problems = [...groupBy(family, (row) => row.shape).values()];
    const places = problems.flatMap((problem) => placesOf(problem[0]).map((place) => ({ ...place, rows: problem })));
    const series = [...groupBy(places, (place) => place.pattern).values()].filter((points) => points.length > 1);
    for (const points of series) {
      sweeps.push({
        name: `${points[0].pattern}, ${setting}`,
        axis: points[0].letter,
        lengthens: points[0].lengthens,
        example: family[0],
        points,
      });
    }
    if (series.length === 0 && problems.length > 1) sweeps.push(...unrelatedShapes(problems, setting));
  }
  return sweeps.sort((a, b) => b.points.length - a.points.length);
}

/** Shapes with no pattern still have a size and a summed length. */
function unrelatedShapes(problems, setting) {
  const example = problems[0][0];
  const lengthOf = (row) => summedAxes(row).reduce((product, axis) => product * extentsOf(row)[axis], 1);
  const series = (axis, lengthens, xOf) => ({
    name: `All shapes by ${axis}, ${setting}`,
    axis,
    lengthens,
    example,
    points: problems.map((rows) => ({ x: xOf(rows[0]), rows })),
  });
  return [series("product of extents", false, sizeOf), series(example.display.length, true, lengthOf)];
}

/** The fixed split of K that all of ulpbench's rows have, if they have one. */
function commonSplit(rows) {
  const splits = new Set(rows.filter((row) => row.origin === "ours").map((row) => row.split));
  return splits.size === 1 ? [...splits][0] : "";
}

/** Names the lines without a split of K that they all have, and returns that split for a note. */
function dropCommonSplit(lines) {
  const split = commonSplit(lines.map((line) => line.points[0].row));
  for (const line of lines) {
    const { row } = line.points[0];
    if (row.split === split) line.label = row.labelWithoutSplit;
  }
  return split;
}

/** One line for each variant. Where several problems have one size, their median stands for them. */
function linesOf(sizes, isWanted, valueOf) {
  const isDrawn = (point) => point.x > 0 && point.y !== null && isWanted(point.row);
  const points = sizes.flatMap(({ x, rows }) => rows.map((row) => ({ x, y: valueOf(row), row }))).filter(isDrawn);
  const median = (repeats) => repeats.sort((a, b) => a.y - b.y)[repeats.length >> 1];
  return [...groupBy(points, ({ row }) => row.label)].map(([label, line]) => ({
    label,
    points: [...groupBy(line, (point) => point.x).values()].map(median).sort((a, b) => a.x - b.x),
  }));
}
