// The two panels that draw a sweep: its errors, and its speeds.

const SWEEP_MENUS = ["growth-sweep", "scaling-sweep"];

/** What a sweep must share with the chosen problem to be shown unasked. Its layout and axis may differ. */
const SHARED_SETTINGS = [
  (row) => (row.dist === "inputs" ? "your own inputs" : `${row.dist} inputs`),
  (row) => `operands stored as ${row.dtype}`,
  (row) => resultTypeOf(row) && `a result in ${resultTypeOf(row)}`,
];

const rowsOf = (sweep) => sweep.points.flatMap((point) => point.rows);
const differences = (sweep, row) => SHARED_SETTINGS.filter((wordsOf) => wordsOf(sweep.example) !== wordsOf(row));
const inWords = (settings, row) => settings.map((wordsOf) => wordsOf(row)).join(" and ");

function howToSweep(row) {
  if (!row.display.sweepCommand) return "Race the function at several sizes to get one.";
  if (row.dist === "inputs") return "";
  const flags = [
    ["--dist", row.dist, "normal"],
    ["--dtype", row.dtype, "fp32"],
    ["--result-dtype", row.result_dtype, "fp32"],
    ["--timing", row.timing, "cold"],
  ].flatMap(([flag, value, usual]) => (value && value !== usual ? [flag, value] : []));
  return ["To measure one:", row.display.sweepCommand, ...flags].join(" ");
}

function whyNoSweep(sweeps, example) {
  const lacking = SHARED_SETTINGS.filter((wordsOf) =>
    sweeps.every((sweep) => wordsOf(sweep.example) !== wordsOf(example)),
  );
  const settings = lacking.length > 0 ? lacking : SHARED_SETTINGS;
  return `No sweep has ${inWords(settings, example)}. The menu has the others.`;
}

/** The sizes that are not aligned, and lie on top of one that is. A line through both would draw a spike. */
function oddSizesOf({ points }) {
  const sizes = points.map((point) => point.x).filter((size) => size > 0);
  const [least, most] = rangeOf(sizes);
  const coincide = (a, b) => Math.abs(Math.log(a / b)) < Math.log(most / least) / 200;
  return sizes.filter((odd) => odd % 8 !== 0 && sizes.some((round) => round % 8 === 0 && coincide(odd, round)));
}

/** Shows the sweep that the reader chose, or else the one that fits the filters with the highest `preference`. */
function showSweep(id, sweeps, { example, isShown, preference, valueOf, chartOf, showsSpeed, whenNone }) {
  const fitting = sweeps.filter((sweep) => differences(sweep, example).length === 0);
  const withVariant = fitting.filter((sweep) => rowsOf(sweep).some(isShown));
  const best = bestOf(withVariant.length > 0 ? withVariant : fitting, preference);
  const names = [...(best ? [] : [""]), ...sweeps.map((sweep) => sweep.name)];
  const name = offer(`${id}-sweep`, names, best?.name ?? "", (value) => value || "none fits the filters");
  byId(`${id}-sweep`).parentElement.hidden = sweeps.length === 0;

  const sweep = sweeps.find((candidate) => candidate.name === name);
  const oddSizes = sweep && showsSpeed ? oddSizesOf(sweep) : [];
  const all = linesOf(sweep?.points.filter(({ x }) => !oddSizes.includes(x)) ?? [], isShown, valueOf);
  const longest = all.reduce((most, line) => Math.max(most, line.points.length), 0);
  const lines = all.filter((line) => 3 * line.points.length > longest);
  const split = dropCommonSplit(lines);
  const chart = draw(byId(id), lines.length > 0 && chartOf(lines, lineColours(rowsOf(sweep)), sweep.axis));
  byId(`${id}-key`).replaceChildren(...(chart ? numberedKey(chart) : []));
  if (!sweep) return say(`${id}-note`, sweeps.length > 0 ? whyNoSweep(sweeps, example) : whenNone, howToSweep(example));

  const shown = rowsOf(sweep).filter(isShown);
  const unlike = differences(sweep, example);
  say(
    `${id}-note`,
    unlike.length > 0 && `This sweep has ${inWords(unlike, sweep.example)}, unlike the problem above.`,
    shown.length === 0 && whyNoVariant("sweep", rowsOf(sweep)),
    shown.length > 0 && lines.length === 0 && "The chosen variants have no such figures in this sweep.",
    split && `ulpbench's kernels ran with --split-k ${split}.`,
    lines.some((line) => line.points[0].row.origin === "vendor") && "Dashed lines are the vendor's.",
    !split && lines.some((line) => line.points[0].row.split) && "Dotted lines have a fixed split of K.",
    shown.some((row) => row.contended && valueOf(row) === null) && `Points ${CONTENDED} are left out.`,
    oddSizes.length > 0 && `Left out, as unaligned and often much slower: ${listed(oddSizes)}. See “Shape”.`,
    showsSpeed && noteOnTimers(lines.flatMap((line) => line.points.map((point) => point.row))),
    lines.length < all.length && "Variants with few points are left out.",
    (lines.length > 8 || lines.length < all.length) && "“More filters” chooses the lines.",
  );
}

function showSweeps({ ofTask, problem, isWanted, isOnPath }) {
  const sweeps = findSweeps(ofTask);
  const example = problem.find((row) => row.dtype === "fp32") ?? problem[0];
  const common = { example, isShown: (row) => isWanted(row) && isOnPath(row) };
  const likeness = (sweep) => Math.min(sweep.points.length, 4) + (sweep.example.layout === example.layout) / 4;

  say("growth-title", `Error against ${example.display.length}`);
  showSweep(
    "growth",
    sweeps.filter((sweep) => sweep.lengthens),
    {
      ...common,
      preference: (sweep) => likeness(sweep) + (sweep.axis === example.display.length) / 2,
      valueOf: (row) => row.error,
      chartOf: growthChart,
      whenNone: "This needs results at two sizes or more.",
    },
  );
  showSweep(
    "scaling",
    sweeps.filter((sweep) => rowsOf(sweep).some(isTimed)),
    {
      ...common,
      preference: (sweep) => likeness(sweep) + 2 * rowsOf(sweep).some((row) => row.shape === example.shape),
      valueOf: (row) => row.speed,
      chartOf: scalingChart,
      showsSpeed: true,
      whenNone: ofTask.some(isTimed) ? "This needs times at two sizes or more." : whyNoTimes(ofTask),
    },
  );
}
