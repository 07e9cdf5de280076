// Finds series of problems that differ only in size.

/** The axes that are summed over, or for the affine map the batch. */
function summedAxes(row) {
  const axes = extentsOf(row).map((_, axis) => axis);
  if (row.op === "gemm") return axes.slice(-1);
  return row.axis === null ? axes : [row.axis];
}

/** Each series that a shape could belong to: its name, the shape's place in it, and whether the sums grow along it. */
function placesOf(row) {
  const extents = extentsOf(row);
  const summed = summedAxes(row);
  const letterOf = (axis) => (row.op === "gemm" ? "BMNK".slice(-extents.length)[axis] : "n");
  const places = extents.map((extent, axis) => ({
    pattern: extents.map((other, index) => (index === axis ? letterOf(axis) : other)).join("×"),
    letter: letterOf(axis),
    x: extent,
    lengthens: summed.includes(axis),
  }));
  if (extents.length > 1 && extents.every((extent) => extent === extents[0])) {
    places.push({ pattern: extents.map(() => "n").join("×"), letter: "n", x: extents[0], lengthens: true });
  }
  return places;
}

/** Every series of two or more sizes among the rows of one operation on one device, the longest first. */
function findSweeps(rows) {
  const sweeps = [];
  const settingOf = (row) =>
    [inputsOf(row), `${row.dtype} to ${row.result_dtype}`, row.layout, axisOf(row)].filter(Boolean).join(", ");
  for (const [setting, family] of groupBy(rows, settingOf)) {
    const problems = [...groupBy(family, (row) => row.shape).values()];
    const places = problems.flatMap((problem) => placesOf(problem[0]).map((place) => ({ ...place, rows: problem })));
    const series = [...groupBy(places, (place) => place.pattern).values()].filter((points) => points.length > 1);
    for (const points of series) {
      sweeps.push({
        name: `${points[0].pattern}, ${setting}`,
        axis: points[0].letter,
        lengthens: points[0].lengthens,
        points,
      });
    }
    if (series.length === 0 && problems.length > 1) sweeps.push(...unrelatedShapes(problems, setting));
  }
  return sweeps.sort((a, b) => b.points.length - a.points.length);
}

/** Shapes with no pattern still have a size and a summed length. */
function unrelatedShapes(problems, setting) {
  const isProduct = problems[0][0].op === "gemm";
  const lengthOf = (row) => summedAxes(row).reduce((product, axis) => product * extentsOf(row)[axis], 1);
  const series = (axis, lengthens, xOf) => ({
    name: `All shapes by ${axis}, ${setting}`,
    axis,
    lengthens,
    points: problems.map((rows) => ({ x: xOf(rows[0]), rows })),
  });
  return [series(isProduct ? "M·N·K" : "elements", false, sizeOf), series(isProduct ? "K" : "length", true, lengthOf)];
}

/** One line for each variant. Where a point was measured more than once, it is the median. */
function linesOf(sweep, isWanted, valueOf) {
  const isDrawn = (point) => point.x > 0 && point.y !== null && isWanted(point.row);
  const points = sweep.points
    .flatMap(({ x, rows }) => rows.map((row) => ({ x, y: valueOf(row), row })))
    .filter(isDrawn);
  const median = (repeats) => repeats.sort((a, b) => a.y - b.y)[repeats.length >> 1];
  return [...groupBy(points, (point) => point.row.label)].map(([label, line]) => ({
    label,
    points: [...groupBy(line, (point) => point.x).values()].map(median).sort((a, b) => a.x - b.x),
  }));
}
