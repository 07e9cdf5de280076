// The sortable table of rows.

const ROWS_PER_PAGE = 200;
/** Until the reader sorts, the first of these columns that the table has does. */
const USUAL_ORDERS = ["Shape", "Time", "Error"];

const textColumn = (title, value) => ({ title, value, text: (row) => value(row) ?? "" });
const numberColumn = (title, value, format) => ({
  title,
  value,
  isNumber: true,
  text: (row) => format(value(row), row),
});

const PROBLEM_COLUMNS = [
  { title: "Shape", value: sizeOf, isNumber: true, text: (row) => prettyShape(row.shape) },
  textColumn("Inputs", inputsOf),
  textColumn("Layout or axis", (row) => row.layout ?? axisOf(row)),
  textColumn("Pass", (row) => row.pass),
];

// Speed and error come first, since a phone shows only three columns at a time.
const FIGURE_COLUMNS = [
  numberColumn("TFLOP/s", (row) => row.tflops, formatAmount),
  numberColumn("GB/s", (row) => (row.tflops === null ? row.gbytes_per_s : null), formatAmount),
  numberColumn(
    "Error",
    (row) => row.error,
    (error, row) => (row.nonfinite > 0 ? "not finite" : formatError(error)),
  ),
  numberColumn("Time", (row) => row.time_us, formatTime),
  { title: "Against its peer", value: (row) => (hasRatio(row) ? row.speed_vs_peer : null), text: formatRatio },
  numberColumn("Joules", (row) => row.joules, formatAmount),
  numberColumn("Worst row", (row) => row.worst_row_error, formatError),
  textColumn("Batch-invariant", (row) => (row.batch_invariant ? "yes" : null)),
  textColumn("Stored", (row) => row.dtype),
  textColumn("Result", (row) => row.result_dtype),
  textColumn("Kernel", (row) => ORIGIN_NAMES[row.origin]),
  numberColumn("Bias", (row) => row.bias, formatBias),
  numberColumn("Max ulp", (row) => (row.display.countsFlops ? null : row.max_ulp_error), formatAmount),
  numberColumn(
    "Distinct",
    (row) => (row.display.showsDistinct || row.distinct_results > 1 ? row.distinct_results : null),
    (count) => String(count ?? ""),
  ),
  numberColumn(
    "Bits differ",
    (row) => row.differing_share,
    (share) => (share === null ? "" : `${(100 * share).toFixed(1)}%`),
  ),
  { ...textColumn("Note", noteOf), isProse: true },
];

const VARIANT_COLUMN = textColumn("Variant", (row) => row.label);

function noteOf(row) {
  const outcome = [row.status !== "ok" && row.status, row.message].filter(Boolean).join(": ");
  const notes = [
    outcome,
    row.contended && CONTENDED,
    describeTimer(row),
    describeDraws(row),
    row.nonfinite > 0 && `infinite or NaN elements: ${row.nonfinite}`,
    row.repeats > 1 && `${row.repeats} measurements`,
  ];
  return notes.filter(Boolean).join("; ");
}

const classOf = (column) => (column.isNumber ? "number" : column.isProse ? "prose" : "");

/** Which rows the table lists, and what it says of the filters that it does not follow. */
const SCOPES = {
  "": { name: "the chosen problem", rowsOf: ({ problem }) => problem },
  shapes: {
    name: "every shape",
    rowsOf: ({ ofTask, problem }) => {
      const kinds = new Set(problem.map(settingOf));
      return ofTask.filter((row) => kinds.has(settingOf(row)));
    },
    remark: "The filters on shape and path do not apply here.",
  },
  all: {
    name: "every problem of this operation",
    rowsOf: ({ ofTask }) => ofTask,
    remark: "The filters on shape, inputs, layout, types and path do not apply here.",
  },
};

class RowTable {
  #rows = [];
  #frontier = new Set();
  #columns = [];
  #remark = "";
  #shown = ROWS_PER_PAGE;

  constructor() {
    byId("more").addEventListener("click", () => {
      this.#shown += 5 * ROWS_PER_PAGE;
      this.#render();
    });
  }

  show(chosen, frontier) {
    const scope = offer("scope", Object.keys(SCOPES), "", (value) => SCOPES[value].name);
    const rows = SCOPES[scope].rowsOf(chosen).filter(chosen.isWanted);
    const isFilled = (column) => rows.some((row) => column.text(row) !== "");
    this.#columns = [VARIANT_COLUMN, ...[...(scope ? PROBLEM_COLUMNS : []), ...FIGURE_COLUMNS].filter(isFilled)];
    if (rows.length !== this.#rows.length) this.#shown = ROWS_PER_PAGE;
    // Rows that are level in the sorted column stay in the order of their speeds.
    this.#rows = rows.toSorted((a, b) => (b.speed ?? 0) - (a.speed ?? 0));
    this.#frontier = new Set(frontier);
    this.#remark = SCOPES[scope].remark;
    this.#render();
  }

  /** 1 or -1 for the column that the rows are sorted by, and 0 for the others. */
  #directionOf(column) {
    const has = (order) => this.#columns.some(({ title }) => order.replace(/^-/, "") === title);
    const order = [view.get("sort"), ...USUAL_ORDERS].find(has);
    return order === column.title ? 1 : order === `-${column.title}` ? -1 : 0;
  }

  /** Empty cells come last in both directions. */
  #sorted() {
    const column = this.#columns.find((candidate) => this.#directionOf(candidate) !== 0);
    if (!column) return this.#rows;
    const direction = this.#directionOf(column);
    const keyed = this.#rows.map((row) => ({ row, key: column.value(row) }));
    const isEmpty = ({ key }) => key === null || key === "";
    const compare = (a, b) => (typeof a === "number" ? a - b : naturalOrder(a, b));
    keyed.sort((a, b) => (isEmpty(a) || isEmpty(b) ? isEmpty(a) - isEmpty(b) : direction * compare(a.key, b.key)));
    return keyed.map(({ row }) => row);
  }

  #heading(column, index) {
    const direction = this.#directionOf(column);
    const button = element("button", { type: "button" }, column.title);
    button.addEventListener("click", () => {
      view.set("sort", direction === 1 ? `-${column.title}` : column.title);
      this.#render();
      byId("rows").tHead.querySelectorAll("button")[index].focus();
    });
    const heading = element("th", { scope: "col", className: classOf(column) }, button);
    if (direction !== 0) heading.setAttribute("aria-sort", direction === 1 ? "ascending" : "descending");
    return heading;
  }

  #line(row) {
    const marked = this.#frontier.has(row);
    const cells = this.#columns.map((column) => element("td", { className: classOf(column) }, column.text(row)));
    if (marked) cells[0].append("\u00a0★");
    const clock = row.sm_clock_mhz && `SM clock ${row.sm_clock_mhz.toFixed(0)} MHz`;
    const title = [row.label, row.algorithm, clock, describeInterval(row)];
    return element(
      "tr",
      { className: marked ? "frontier" : row.status, title: title.filter(Boolean).join("\n") },
      ...cells,
    );
  }

  #render() {
    const table = byId("rows");
    const visible = this.#sorted().slice(0, this.#shown);
    table.tHead.replaceChildren(
      element("tr", {}, ...this.#columns.map((column, index) => this.#heading(column, index))),
    );
    table.tBodies[0].replaceChildren(...visible.map((row) => this.#line(row)));
    say("row-count", `${visible.length} of ${counted(this.#rows.length, "row")}.`, this.#remark);
    byId("star-key").hidden = !visible.some((row) => this.#frontier.has(row));
    byId("more").hidden = visible.length === this.#rows.length;
  }
}
