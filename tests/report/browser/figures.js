// The points, lines and rows, as the filters change.
async function visit() {
  const page = await Reader.open("report.html");
  note("at first", page.points());
  const { data, tooltip } = page.chart("points");
  note(
    "shapes",
    data.datasets.slice(0, 2).map((dataset) => `${dataset.label}=${dataset.pointStyle}`),
  );
  tooltip.setActiveElements([{ datasetIndex: 0, index: 0 }], { x: 0, y: 0 });
  note("tooltip", tooltip.title, tooltip.body[0].lines);
  note("growth", page.lines("growth"));
  note("scaling", page.lines("scaling"));
  page.choose("origin", "vendor");
  note("vendor only", page.points());
  page.choose("origin", "");
  page.choose("search", "x3");
  note("x3 only", page.points());
  page.choose("search", "16");
  note("by time", page.tableNames());
  page.sortBy("Time");
  note("by time reversed", page.tableNames());
  page.choose("search", "no such variant");
  note("nothing", page.points(), page.rankedNames(), page.tableNames());
  page.choose("search", "");
  page.choose("op", "sum");
  page.choose("chart", "lines");
  note("sums", page.rankedNames());
  page.choose("deterministic", true);
  note("deterministic sums", page.tableNames());
  note("images", page.window.document.images.length);
  page.choose("device", "CPU replay of hopper");
  note("replay", page.rankedNames(), page.texts("#ranking tbody .measure > span"));
  note(
    "says why there are no times",
    ["problem-note", "scaling-note"].map((id) => page.text(id).includes("without a GPU")),
  );
  note("speaks of a frontier", /★|frontier/.test(page.window.document.body.innerText));
}
