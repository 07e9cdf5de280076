// The rows, and the words and figures that describe them.

/** Each row also gets `display`, which says how its operation is shown. */
function readRows({ rowFields, rows, operations }) {
  return rows.map((values) => {
    const row = Object.fromEntries(rowFields.map((name, index) => [name, values[index]]));
    return { ...row, display: operations[row.op] };
  });
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** The first item with the highest score. */
const bestOf = (items, scoreOf) => items.reduce((a, b) => (scoreOf(b) > scoreOf(a) ? b : a), items[0]);

function rangeOf(values) {
  return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

const listed = (names) => [...new Set(names)].join(", ");
const counted = (count, noun) => `${count}\u00a0${noun}${count === 1 ? "" : "s"}`;
const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;
const extentsOf = (row) => row.shape.split("x").map(Number);
const sizeOf = (row) => extentsOf(row).reduce((product, extent) => product * extent, 1);
const isTimed = (row) => row.speed > 0;

/** A large power of two as such: 2²⁸. */
function prettyExtent(digits) {
  const power = Math.log2(digits);
  if (digits < 1e5 || !Number.isInteger(power)) return String(digits);
  return `2${[...String(power)].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit]).join("")}`;
}

/** Rewrites the shapes in a text, and leaves its words alone. */
const prettyShape = (text) => text.replace(/\b\d+(x\d+)*\b/g, (shape) => shape.split("x").map(prettyExtent).join("×"));

const mixesTypes = (rows) => rows.some((row) => row.dtype !== rows[0].dtype);
/** How the rows of this problem are named: with their stored type, if that tells them apart. */
function namerOf(problem) {
  const mixed = mixesTypes(problem);
  return (row) => (mixed && row.dtype !== "fp32" ? `${row.label} [${row.dtype}]` : row.label);
}

const taskOf = (row) => row.function ?? row.op;
/** The distribution. Each set of a user's own operands counts as another. */
const inputsOf = (row) => (row.dist === "inputs" ? `inputs ${row.input_hash ?? ""}`.trim() : (row.dist ?? ""));
const axisOf = (row) => (!row.display.hasAxis ? "" : row.axis === null ? "whole tensor" : `axis ${row.axis}`);
/** The problem's. Each implementation of a raced function chooses its own. */
const resultTypeOf = (row) => (row.function === null ? (row.result_dtype ?? "") : null);

const ORIGIN_NAMES = { ours: "ulpbench's", vendor: "the vendor's", user: "yours" };
const CONTENDED = "timed while another process used the GPU";

function formatError(value) {
  if (value === null) return "";
  return value === 0 ? "0" : value.toExponential(2).replace("e+", "e");
}

const formatDecade = (value) => (value === 0 || value === 1 ? String(value) : value.toExponential(0).replace("e+", "e"));

function formatAmount(value) {
  if (value === null) return "";
  if (value === 0) return "0";
  if (value < 0.01 || value >= 1e6) return value.toExponential(1).replace("e+", "e");
  return value >= 99.95 ? value.toFixed(0) : value.toPrecision(3);
}

function formatTime(timeUs) {
  if (timeUs === null) return "";
  if (timeUs < 999.5) return `${formatAmount(timeUs)} µs`;
  return timeUs < 999.5e3 ? `${formatAmount(timeUs / 1e3)} ms` : `${formatAmount(timeUs / 1e6)} s`;
}

const formatBias = (value) =>
  value === null ? "" : value === 0 ? "0" : (value > 0 ? "+" : "") + value.toExponential(1);
const hasRatio = (row) => row.speed_vs_peer !== null && row.peer !== row.variant;

function formatRatio(row) {
  if (!hasRatio(row)) return "";
  const percent = 100 * (row.intervalFactor - 1);
  const interval = percent > 0 ? ` ±${percent.toFixed(percent < 9.95 ? 1 : 0)}%` : "";
  return `${row.speed_vs_peer.toFixed(row.speed_vs_peer < 0.01 ? 4 : 2)}×${interval} ${row.peer}`;
}

const describeInterval = (row) =>
  row.intervalFactor > 1 &&
  `95% interval ${formatAmount(row.speed_vs_peer_low)}× to ${formatAmount(row.speed_vs_peer_high)}×`;
const describeTimer = (row) => row.timer === "events" && row.timing === "cold" && "timed by CUDA events, without CUPTI";
const noteOnTimers = (rows) =>
  groupBy(rows.filter(isTimed), (row) => row.timedBy).size > 1 &&
  "Some times are by CUDA events, which add about 2 µs, and others by CUPTI.";
const noteOnWeights = (rows) =>
  rows.some((row) => row.packedWeight && isTimed(row)) &&
  "4-bit weights are quantised beforehand, outside the time.";
const describeDraws = (row) => row.draws > 1 && `errors of ${row.draws} draws`;

/** What a tooltip says about a row. */
function describeRow(row) {
  return [
    `${prettyShape(row.shape)}, stored as ${row.dtype}`,
    isTimed(row) && `${formatAmount(row.speed)} ${row.display.speedUnit}, ${formatTime(row.time_us)}`,
    row.contended && CONTENDED,
    row.emulated && "emulated: the error is the format's, but the time is not",
    describeTimer(row),
    formatRatio(row),
    describeInterval(row),
    row.error !== null && `error ${formatError(row.error)}`,
    describeDraws(row),
    row.bias !== null && `bias ${formatBias(row.bias)}`,
    row.distinct_results > 1 && `${row.distinct_results} distinct results`,
    row.condition_number !== null && `condition number ${formatAmount(row.condition_number)}`,
    row.repeats > 1 && `median time and worst error of ${row.repeats} measurements`,
  ].filter(Boolean);
}

/** As in report/rows/frontier.cpp. */
const SMALLER_ERROR = 0.99;
const TIED_SPEEDS = 1.015;

const tieInSpeed = (a, b) =>
  Math.max(a.time_us / b.time_us, b.time_us / a.time_us) <= Math.max(TIED_SPEEDS, a.intervalFactor * b.intervalFactor);

/** The rows that have a time and an error, and are not emulated, fastest first. */
const rankable = (rows) =>
  rows
    .filter((row) => isTimed(row) && !row.emulated && row.error !== null)
    .sort((a, b) => a.time_us - b.time_us || a.error - b.error);

/** The rows that no other beats in both time and error, and of those that tie the most accurate. Fastest first. */
function frontierOf(rows) {
  const coincide = (a, b) => a.error === b.error && a.time_us === b.time_us;
  const unbeaten = [];
  for (const row of rankable(rows)) {
    const best = unbeaten.at(-1);
    if (!best || row.error < SMALLER_ERROR * best.error || coincide(row, best)) unbeaten.push(row);
  }
  const frontier = [];
  for (const row of unbeaten.reverse()) {
    if (frontier.every((other) => coincide(row, other) || !tieInSpeed(row, other))) frontier.unshift(row);
  }
  return frontier;
}
