// Uses a report as a reader would, in a frame of any width. A visit's script defines `visit`, and what it notes
// becomes the text of this page, which report_test.cpp holds against the expected notes.

const notes = [];
const note = (name, ...values) => notes.push([`${name}:`, ...values.flat()].join(" "));

class Reader {
  frame = document.createElement("iframe");

  static async open(address, width = 1280) {
    const reader = new Reader();
    Object.assign(reader.frame.style, { width: `${width}px`, height: "800px", border: "0" });
    reader.frame.src = address;
    await reader.afterLoading(() => document.body.append(reader.frame));
    return reader;
  }

  /** Takes a step that loads a page, and waits until that page is shown. */
  async afterLoading(step) {
    await new Promise((loaded) => {
      this.frame.addEventListener("load", loaded, { once: true });
      step();
    });
    await new Promise((shown) => setTimeout(shown, 50));
  }

  get window() {
    return this.frame.contentWindow;
  }

  byId = (id) => this.window.document.getElementById(id);
  all = (selector) => [...this.window.document.querySelectorAll(selector)];
  text = (id) => this.byId(id).innerText.replaceAll("\u00a0", " ");
  texts = (selector) => this.all(selector).map((node) => node.textContent.replaceAll("\u00a0", " "));
  chart = (id) => this.window.Chart.getChart(id);

  choose(id, value) {
    const control = this.byId(id);
    control[control.type === "checkbox" ? "checked" : "value"] = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  }

  sortBy(title) {
    this.all("#rows th button")
      .find((button) => button.textContent === title)
      .click();
  }

  marks = () => (this.chart("points")?.data.datasets ?? []).flatMap(({ data }) => data).filter((point) => point.row);
  points = () => this.marks().map(({ row, x, y, onFrontier }) => `${row.variant}@${x},${y}${onFrontier ? "*" : ""}`);
  lines = (id) =>
    (this.chart(id)?.data.datasets ?? []).map(
      ({ label, data }) => `${label}=${data.map(({ x, y }) => `${x},${y}`).join(";")}`,
    );
  rankedNames = () => this.texts("#ranking tbody th");
  tableNames = () => this.texts("#rows tbody td:first-child");

  column(title) {
    return this.texts(`#rows tbody td:nth-child(${this.texts("#rows th").indexOf(title) + 1})`);
  }
}

addEventListener("load", async () => {
  await new Promise((loaded) => setTimeout(loaded, 0)); // Until then, a frame's visits would leave no history.
  await visit().catch((error) => note("the visit failed", error.stack));
  document.body.textContent = `\n${notes.join("\n")}\n`;
});
