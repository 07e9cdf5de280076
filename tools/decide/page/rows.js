// The rows, and the words and figures that describe them.

function readRuns(data) {
  const record = (names, values) => {
    const object = {};
    names.forEach((name, index) => (object[name] = values[index]));
    return object;
  };
  return data.runs.map((run) => ({
    context: record(data.contextFields, run.context),
    rows: run.rows.map((values) => record(data.rowFields, values)),
  }));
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

const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;
const extentsOf = (row) => row.shape.split("x").map(Number);
const sizeOf = (row) => extentsOf(row).reduce((product, extent) => product * extent, 1);
const isTimed = (row) => row.status === "ok" && row.time_us > 0;
const throughputOf = (row) => (row.op === "gemm" ? row.tflops : row.gbytes_per_s);
const throughputUnit = (row) => (row.op === "gemm" ? "TFLOP/s" : "GB/s");
const prettyShape = (shape) => shape.replaceAll("x", "×");

/** The distribution. Each set of a user's own operands counts as another. */
const inputsOf = (row) => (row.dist === "inputs" ? `inputs ${row.input_hash ?? ""}`.trim() : (row.dist ?? ""));
const axisOf = (row) => (row.op !== "sum" ? "" : row.axis === null ? "whole tensor" : `axis ${row.axis}`);
const ORIGIN_NAMES = { ours: "ulpbench", vendor: "vendor", user: "yours" };

function formatError(value) {
  if (value === null) return "";
  return value === 0 ? "0" : value.toExponential(2).replace("e+", "e");
}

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
const formatRatio = (row) =>
  hasRatio(row) ? `${row.speed_vs_peer.toFixed(row.speed_vs_peer < 0.01 ? 4 : 2)}× ${row.peer}` : "";

/** What a tooltip says about a row. */
function describeRow(row) {
  return [
    `${prettyShape(row.shape)}, stored as ${row.dtype}`,
    isTimed(row) && `${formatAmount(throughputOf(row))} ${throughputUnit(row)} in ${formatTime(row.time_us)}`,
    formatRatio(row),
    row.error !== null && `error ${formatError(row.error)}`,
    row.bias !== null && `bias ${formatBias(row.bias)}`,
    row.distinct_results > 1 && `${row.distinct_results} distinct results`,
    row.condition_number !== null && `condition number ${formatAmount(row.condition_number)}`,
  ].filter(Boolean);
}

/** The rows that no other beats in both time and error, fastest first. */
function frontierOf(rows) {
  const ranked = rows.filter((row) => isTimed(row) && row.error !== null);
  ranked.sort((a, b) => a.time_us - b.time_us || a.error - b.error);
  const frontier = [];
  for (const row of ranked) {
    const best = frontier.at(-1);
    if (!best || row.error < best.error || (row.error === best.error && row.time_us === best.time_us))
      frontier.push(row);
  }
  return frontier;
}
