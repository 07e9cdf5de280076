// The shipped results, whose marks crowd as real ones do, on a desktop, on phones and on paper.
const middleOf = (box) => (box.top + box.bottom) / 2;
const overflows = (page) => page.window.document.documentElement.scrollWidth > page.window.innerWidth;

/** The names that are written nearer to another mark than to their own, with no line to their own. */
function misleadingNames(page) {
  const labels = page.chart("points").placedLabels;
  const gap = ({ left, right, top, bottom }, { x, y }) =>
    Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
  return labels
    .filter(
      ({ box, mark, leader }) => leader.length === 0 && labels.some((other) => gap(box, other.mark) < gap(box, mark)),
    )
    .map(({ mark }) => mark.name);
}

/** The pairs of names that lie on one side of a column of marks, in the opposite order of their marks. */
function swappedNames(page) {
  const labels = page.chart("points").placedLabels;
  const sideOf = ({ anchor, mark }) => Math.sign(Math.round(anchor.x - mark.x));
  const areNeighbours = (a, b) => Math.abs(a.mark.x - b.mark.x) < 6 && sideOf(a) === sideOf(b);
  return labels.flatMap((a) =>
    labels
      .filter((b) => areNeighbours(a, b) && a.mark.y < b.mark.y - 2 && middleOf(a.box) > middleOf(b.box))
      .map((b) => `${a.mark.name}/${b.mark.name}`),
  );
}

/** The names whose line runs through a mark that lies clear of their own. */
function namesLedAstray(page) {
  const labels = page.chart("points").placedLabels;
  const crosses = ({ mark, anchor }, other) => {
    const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    const detour = distance(mark, other) + distance(other, anchor) - distance(mark, anchor);
    return distance(mark, other) > 8 && detour < 0.5;
  };
  return labels.filter((label) => labels.some(({ mark }) => crosses(label, mark))).map(({ mark }) => mark.name);
}

const cutNames = (page) =>
  page
    .all(".figures tbody tr > :first-child")
    .filter((cell) => cell.scrollWidth > cell.clientWidth)
    .map((cell) => cell.textContent);

function linesOfOneColour({ data: { datasets } }) {
  const variantOf = (line) => line.data[0].row.variant;
  const clash = (a, b) => a.borderColor === b.borderColor && variantOf(a) !== variantOf(b);
  return datasets.filter((line) => datasets.some((other) => clash(line, other))).map((line) => line.label);
}

function missingNames(page) {
  const written = page.chart("points").placedLabels.map(({ mark }) => mark.name);
  const names = page.marks().map((mark) => mark.name);
  return names.filter((name) => !written.includes(name) && !page.text("problem-note").includes(name));
}

/** The figures in either table that are broken over two lines. */
function brokenFigures(page) {
  const lineCount = (cell) => {
    const text = page.window.document.createRange();
    text.selectNodeContents(cell);
    return text.getClientRects().length;
  };
  return page
    .all("td.number")
    .filter((cell) => lineCount(cell) > 1)
    .map((cell) => cell.textContent);
}

function hasEachNameByItsMarks(page) {
  const lines = page.all("#ranking tbody tr");
  const holdsItsMarks = (line) => {
    const { top, bottom } = line.cells[0].getBoundingClientRect();
    const heights = [...line.querySelectorAll(".mark")].map((mark) => middleOf(mark.getBoundingClientRect()));
    return heights.length === 2 && heights.every((height) => top < height && height < bottom);
  };
  return lines.length === page.tableNames().length && lines.every(holdsItsMarks);
}

async function visit() {
  const desktop = await Reader.open("report.html#chart=points");
  note("misleading names", misleadingNames(desktop));
  note("swapped names", swappedNames(desktop), namesLedAstray(desktop));
  note("missing names", missingNames(desktop));
  const hasSpike = desktop.lines("scaling").some((line) => line.includes(";4097,"));
  note("draws no spike, and says so", !hasSpike, desktop.text("scaling-note").includes("4097"));
  note("lines of one colour", ["growth", "scaling"].flatMap((id) => linesOfOneColour(desktop.chart(id))));

  desktop.choose("scope", "all"); // It has the most columns.
  desktop.window.dispatchEvent(new Event("beforeprint"));
  const paper = desktop.window.document.body.getBoundingClientRect();
  // Speed against tokens is drawn only if the results have it.
  const isExpected = (part) => part.id !== "layer-speed" || desktop.chart(part.id);
  const parts = desktop
    .all("canvas, #rows, #layer-totals")
    .filter(isExpected)
    .map((part) => part.getBoundingClientRect());
  note(
    "fits the paper",
    paper.width <= 700,
    parts.every((part) => part.width > 500 && part.right <= paper.right),
  );
  note("broken on paper", brokenFigures(desktop));
  desktop.window.dispatchEvent(new Event("afterprint"));
  note("wide again after printing", desktop.chart("points").width > 1000);

  for (const width of [360, 390]) {
    const phone = await Reader.open("report.html", width);
    const plots = ["growth", "scaling"].map((id) => phone.chart(id));
    note(`at ${width}, each name by its marks`, hasEachNameByItsMarks(phone));
    note(
      `at ${width}, wide plots`,
      plots.every(({ chartArea }) => chartArea.width > 200),
    );
    note(`at ${width}, a key`, phone.all("#growth-key li").length === plots[0].data.datasets.length);
    note(`at ${width}, broken`, brokenFigures(phone));
    note(`at ${width}, cut`, cutNames(phone));
    note(`at ${width}, overflow`, overflows(phone));
    note(`at ${width}, a chart on the first screen`, phone.byId("ranking").getBoundingClientRect().top < 700);
  }
}
