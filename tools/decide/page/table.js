// The sortable table and the runs' contexts. Text from the files only ever goes into textContent and title.

const ROWS_PER_PAGE = 200;

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const textColumn = (title, value) => ({ title, value, text: (row) => value(row) ?? "" });
const numberColumn = (title, value, format) => ({
  title,
  value,
  isNumber: true,
  text: (row) => format(value(row), row),
});

const PROBLEM_COLUMNS = [
  textColumn("Device", (row) => row.machine),
  textColumn("Operation", (row) => row.op),
  { title: "Shape", value: sizeOf, isNumber: true, text: (row) => prettyShape(row.shape) },
  textColumn("Inputs", inputsOf),
  textColumn("Layout or axis", (row) => row.layout ?? axisOf(row)),
  textColumn("Result", (row) => row.result_dtype),
];

// Speed and error come first, since a phone shows only three columns at a time.
const FIGURE_COLUMNS = [
  numberColumn("TFLOP/s", (row) => (row.op === "gemm" ? row.tflops : null), formatAmount),
  numberColumn("GB/s", (row) => (row.op === "gemm" ? null : row.gbytes_per_s), formatAmount),
  numberColumn(
    "Error",
    (row) => row.error,
    (error, row) => (row.nonfinite > 0 ? "not finite" : formatError(error)),
  ),
  numberColumn("Time", (row) => row.time_us, formatTime),
  { title: "Against the vendor", value: (row) => (hasRatio(row) ? row.speed_vs_peer : null), text: formatRatio },
  textColumn("Stored", (row) => row.dtype),
  textColumn("Kernel", (row) => ORIGIN_NAMES[row.origin]),
  numberColumn("Bias", (row) => row.bias, formatBias),
  numberColumn("Max ulp", (row) => (row.op === "gemm" ? null : row.max_ulp_error), formatAmount),
  numberColumn(
    "Distinct",
    (row) => (row.op === "sum" ? row.distinct_results : null),
    (count) => String(count ?? ""),
  ),
  numberColumn(
    "Bits differ",
    (row) => row.differing_share,
    (share) => (share === null ? "" : `${(100 * share).toFixed(1)}%`),
  ),
  textColumn("Note", (row) => [row.status === "ok" ? null : row.status, row.message].filter(Boolean).join(": ")),
];

const VARIANT_COLUMN = textColumn("Variant", (row) => row.label);

class RowTable {
  #rows = [];
  #frontier = new Set();
  #columns = [];
  #order = null;
  #shown = ROWS_PER_PAGE;

  constructor() {
    byId("more").addEventListener("click", () => {
      this.#shown += 5 * ROWS_PER_PAGE;
      this.#render();
    });
  }

  show(rows, frontier, withProblems) {
    const isFilled = (column) => rows.some((row) => column.text(row) !== "");
    this.#columns = [VARIANT_COLUMN, ...[...(withProblems ? PROBLEM_COLUMNS : []), ...FIGURE_COLUMNS].filter(isFilled)];
    this.#rows = rows;
    this.#frontier = new Set(frontier);
    this.#shown = ROWS_PER_PAGE;
    this.#render();
  }

  /** Empty cells come last in both directions. */
  #sorted() {
    if (!this.#order) return this.#rows;
    const { column, direction } = this.#order;
    const keyed = this.#rows.map((row) => ({ row, key: column.value(row) }));
    const isEmpty = ({ key }) => key === null || key === "";
    const compare = (a, b) => (typeof a === "number" ? a - b : naturalOrder(a, b));
    keyed.sort((a, b) => (isEmpty(a) || isEmpty(b) ? isEmpty(a) - isEmpty(b) : direction * compare(a.key, b.key)));
    return keyed.map(({ row }) => row);
  }

  #heading(column, index) {
    const direction = this.#order?.column === column ? this.#order.direction : 0;
    const button = element("button", { type: "button" }, column.title);
    button.addEventListener("click", () => {
      this.#order = { column, direction: direction === 1 ? -1 : 1 };
      this.#render();
      byId("rows").tHead.querySelectorAll("button")[index].focus();
    });
    const heading = element("th", { scope: "col", className: column.isNumber ? "number" : "" }, button);
    if (direction !== 0) heading.setAttribute("aria-sort", direction === 1 ? "ascending" : "descending");
    return heading;
  }

  #line(row) {
    const marked = this.#frontier.has(row);
    const cells = this.#columns.map((column) =>
      element("td", { className: column.isNumber ? "number" : "" }, column.text(row)),
    );
    if (marked) cells[0].append(" ★");
    const title = [row.label, row.algorithm, row.sm_clock_mhz && `SM clock ${row.sm_clock_mhz.toFixed(0)} MHz`];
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
    byId("row-count").textContent = `${visible.length} of ${this.#rows.length} rows.`;
    byId("more").hidden = visible.length === this.#rows.length;
  }
}

function showContexts(runs) {
  for (const [index, { context, rows }] of runs.entries()) {
    const facts = Object.entries(context).filter(([, value]) => value !== null);
    const list = facts.flatMap(([name, value]) => [
      element("dt", {}, name),
      element("dd", {}, typeof value === "number" ? formatAmount(value) : value),
    ]);
    const title = [
      rows[0].machine,
      rows.every((row) => row.op === rows[0].op) && rows[0].op,
      context.date?.slice(0, 10),
      `${rows.length}\u00a0rows`,
    ]
      .filter(Boolean)
      .join(" · ");
    byId("contexts").append(
      element("details", { open: index === 0 }, element("summary", {}, title), element("dl", {}, ...list)),
    );
  }
}
