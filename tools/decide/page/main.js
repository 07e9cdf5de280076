// The filters, and what each change of them redraws.

const ANY_TYPE = "any type";
const BOTH_PATHS = "both";

/**
 * Each of these narrows the rows that the one before it left, so the first chart always holds one problem on one
 * device. `usual` is the first choice, and `wide` an extra choice that keeps several values.
 */
const DIMENSIONS = [
  { id: "op", title: "Operation", valueOf: (row) => row.op, usual: ["gemm", "sum"] },
  { id: "device", title: "Device", valueOf: (row) => row.machine, usual: [] },
  { id: "shape", title: "Shape", valueOf: (row) => row.shape, usual: ["4096x4096x4096", "268435456", "16777216"] },
  { id: "dist", title: "Inputs", valueOf: inputsOf, usual: ["normal"] },
  { id: "layout", title: "Layout", valueOf: (row) => row.layout ?? "", usual: ["nt"] },
  { id: "axis", title: "Summed", valueOf: axisOf, usual: ["whole tensor"] },
  {
    id: "dtype",
    title: "Stored as",
    valueOf: (row) => row.dtype ?? "",
    usual: ["fp32"],
    // Bytes a second, the speed of the other operations, does not compare across types.
    wide: { name: ANY_TYPE, allows: (row) => row.op === "gemm" && row.sharesSource },
  },
  { id: "result", title: "Result", valueOf: (row) => row.result_dtype ?? "", usual: ["fp32"] },
  {
    id: "path",
    title: "Tensor-core path",
    valueOf: (row) => row.path,
    usual: ["wgmma"],
    wide: { name: BOTH_PATHS, allows: () => true },
  },
];

/** Offers the values, and keeps the user's own choice for as long as it is among them. */
function offer(select, values, fallback) {
  select.replaceChildren(...values.map((value) => new Option(value, value)));
  select.value = values.includes(select.dataset.chosen) ? select.dataset.chosen : fallback;
  return select.value;
}

function narrow(rows, dimension) {
  const { id, valueOf, usual, wide } = dimension;
  const groups = groupBy(rows, valueOf);
  groups.delete(null); // Such a row, as a peer with no path, goes with every choice.
  const values = [...groups.keys()].sort(naturalOrder);
  const fullest = values.reduce(
    (best, value) => (groups.get(value).length >= groups.get(best).length ? value : best),
    values[0],
  );
  if (values.length > 1 && wide && rows.every(wide.allows)) values.unshift(wide.name);
  const chosen = offer(byId(id), values, usual.find((value) => values.includes(value)) ?? fullest);
  byId(id).parentElement.hidden = values.length < 2;
  return chosen === wide?.name ? rows : rows.filter((row) => [chosen, null].includes(valueOf(row)));
}

function variantFilter() {
  const origin = byId("origin").value;
  const words = byId("search")
    .value.toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const onlyDeterministic = byId("deterministic").checked;
  return (row) =>
    (!origin || row.origin === origin) &&
    (!onlyDeterministic || row.sameBits) &&
    (words.length === 0 || words.some((word) => row.label.toLowerCase().includes(word)));
}

function showFrontier(problem, rows, frontier) {
  const first = problem[0];
  const hasTimes = problem.some(isTimed);
  const mixed = problem.some((row) => row.dtype !== first.dtype);
  const nameOf = (row) => (mixed && row.dtype !== "fp32" ? `${row.label} [${row.dtype}]` : row.label);
  const isDrawn = (row) => row.error !== null && (!hasTimes || (isTimed(row) && throughputOf(row) > 0));
  const drawn = rows.filter(isDrawn);

  byId("frontier-title").textContent = hasTimes ? "Throughput against error" : "Error of each variant";
  const stored = mixed ? "stored as fp32 or as in [brackets]" : `stored as ${first.dtype}`;
  const parts = [`${first.op} ${prettyShape(first.shape)}`, axisOf(first), first.layout, inputsOf(first), stored];
  byId("frontier-problem").textContent = `${parts.filter(Boolean).join(", ")} · ${first.machine}`;
  byId("frontier-hint").hidden = !hasTimes;
  for (const item of byId("frontier-key").querySelectorAll("[data-origin]")) {
    item.hidden = !drawn.some((row) => row.origin === item.dataset.origin);
  }

  const reasonOf = (row) => (row.status !== "ok" ? row.status : row.error === null ? "no finite error" : "no time");
  const leftOut = [
    ...groupBy(
      rows.filter((row) => !isDrawn(row)),
      reasonOf,
    ),
  ].map(([reason, group]) => `Not drawn (${reason}): ${[...new Set(group.map(nameOf))].join(", ")}.`);
  const remark = hasTimes
    ? "Up and to the left is better. Point at a mark, or tap it, for its name and figures."
    : "These rows have no times.";
  byId("frontier-note").textContent = [rows.length > 0 ? remark : "No row passes the filters.", ...leftOut].join(" ");
  const chart = () => (hasTimes ? frontierChart(drawn, frontier.filter(isDrawn), nameOf) : errorChart(drawn, nameOf));
  draw(byId("frontier"), drawn.length > 0 && chart());
}

/** `preference` scores a sweep; the first with the highest score is shown until the user chooses another. */
function showSweep(id, sweeps, { preference, isWanted, valueOf, chartOf, whenNone }) {
  const select = byId(`${id}-sweep`);
  const best = sweeps.reduce((a, b) => (preference(b) > preference(a) ? b : a), sweeps[0]);
  const name = offer(
    select,
    sweeps.map((sweep) => sweep.name),
    best?.name,
  );
  const sweep = sweeps.find((candidate) => candidate.name === name);
  const all = sweep ? linesOf(sweep, isWanted, valueOf) : [];
  const longest = all.reduce((most, line) => Math.max(most, line.points.length), 0);
  const lines = all.filter((line) => 3 * line.points.length > longest);
  select.parentElement.hidden = !sweep;
  const remarks = [
    lines.length === 0 && "No row passes the filters.",
    lines.some((line) => line.points[0].row.origin === "vendor") && "Dashed lines are the vendor's.",
    lines.length < all.length && "Variants with few points are left out.",
    (lines.length > 8 || lines.length < all.length) && "Use “Variant contains” to choose the lines.",
  ];
  byId(`${id}-note`).textContent = sweep ? remarks.filter(Boolean).join(" ") : whenNone;
  draw(byId(id), lines.length > 0 && chartOf(lines, sweep.axis));
}

function showSweeps(sweeps, first, isWanted) {
  const path = byId("path").value;
  const isShown = (row) => isWanted(row) && (row.path === null || [row.path, BOTH_PATHS, ""].includes(path));
  const likeness = ({ points }) => {
    const row = points[0].rows[0];
    return Math.min(points.length, 4) + 3 * (inputsOf(row) === inputsOf(first)) + (row.dtype === first.dtype);
  };
  const example = first.op === "gemm" ? "256x256x16..65536" : "1024..16777216";
  const sweepCommand = `ulpbench run ${first.op} --shape ${example}`;
  byId("growth-title").textContent = first.op === "gemm" ? "Error against K" : "Error against length";
  showSweep(
    "growth",
    sweeps.filter((sweep) => sweep.lengthens),
    {
      preference: (sweep) => likeness(sweep) + (sweep.axis === "K") / 2,
      isWanted: isShown,
      valueOf: (row) => row.error,
      chartOf: growthChart,
      whenNone: `This needs results at two lengths or more, as from: ${sweepCommand}`,
    },
  );
  showSweep(
    "scaling",
    sweeps.filter((sweep) => sweep.points.some((point) => point.rows.some(isTimed))),
    {
      preference: (sweep) => likeness(sweep) + 2 * sweep.points.some(({ rows }) => rows[0].shape === first.shape),
      isWanted: isShown,
      valueOf: (row) => (isTimed(row) && throughputOf(row) > 0 ? throughputOf(row) : null),
      chartOf: scalingChart,
      whenNone: `This needs times from a GPU at two sizes or more, as from: ${sweepCommand}`,
    },
  );
}

function start() {
  const data = JSON.parse(byId("data").textContent);
  const runs = readRuns(data).filter((run) => run.rows.length > 0);
  const rows = runs.flatMap((run) => run.rows);
  const table = new RowTable();

  const machines = [...groupBy(rows, (row) => row.machine).keys()].join(", ");
  const source = data.shipped ? " These are the results shipped with ulpbench, not a measurement of your machine." : "";
  byId("summary").textContent = `${rows.length} rows from ulpbench on ${machines}.${source}`;
  byId("filters").prepend(...DIMENSIONS.map(({ id, title }) => element("label", {}, title, element("select", { id }))));
  byId("origin").querySelector('[value="user"]').hidden = !rows.some((row) => row.origin === "user");
  showContexts(runs);

  const redraw = () => {
    const ofDevice = DIMENSIONS.slice(0, 2).reduce(narrow, rows);
    const problem = DIMENSIONS.slice(2).reduce(narrow, ofDevice);
    const isWanted = variantFilter();
    const wanted = problem.filter(isWanted);
    const frontier = frontierOf(wanted);
    const everything = byId("everything").checked;
    showFrontier(problem, wanted, frontier);
    showSweeps(findSweeps(ofDevice), problem.find((row) => row.dtype === "fp32") ?? problem[0], isWanted);
    table.show(everything ? rows.filter(isWanted) : wanted, frontier, everything);
  };
  document.addEventListener("input", ({ target }) => {
    target.dataset.chosen = target.value;
    redraw();
  });
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  redraw();
}

start();
