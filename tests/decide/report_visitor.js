// Added to the end of a report. It uses the page as a reader would, and notes what the charts and the table then hold.
{
  const notes = [];
  const note = (name, values) => notes.push(`${name}: ${values.join(" ")}`);
  const chart = (id) => Chart.getChart(id);
  const drawn = () =>
    chart("frontier")
      .data.datasets.flatMap((dataset) => dataset.data)
      .filter((point) => point.row);
  const points = () =>
    drawn().map((point) => `${point.row.variant}@${point.x},${point.y}${point.onFrontier ? "*" : ""}`);
  const lines = (id) =>
    chart(id).data.datasets.map(({ label, data }) => `${label}=${data.map(({ x, y }) => `${x},${y}`).join(";")}`);
  const firstCells = () => [...document.querySelectorAll("#rows tbody tr")].map((line) => line.cells[0].textContent);
  const choose = (id, value) => {
    const control = document.getElementById(id);
    control[control.type === "checkbox" ? "checked" : "value"] = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const sortBy = (title) =>
    [...document.querySelectorAll("#rows th button")].find((button) => button.textContent === title).click();

  note("at first", points());
  note(
    "shapes",
    chart("frontier")
      .data.datasets.slice(0, 2)
      .map((dataset) => `${dataset.label}=${dataset.pointStyle}`),
  );
  chart("frontier").tooltip.setActiveElements([{ datasetIndex: 0, index: 0 }], { x: 0, y: 0 });
  note("tooltip", [...chart("frontier").tooltip.title, ...chart("frontier").tooltip.body[0].lines]);
  note("growth", lines("growth"));
  note("scaling", lines("scaling"));
  choose("origin", "vendor");
  note("vendor only", points());
  choose("origin", "");
  choose("search", "x3");
  note("x3 only", points());
  choose("search", "16");
  sortBy("Time");
  note("by time", firstCells());
  sortBy("Time");
  note("by time reversed", firstCells());
  choose("search", "no such variant");
  note("nothing", [String(chart("frontier")), ...firstCells()]);
  choose("search", "");
  choose("op", "sum");
  note(
    "sums",
    drawn().map((point) => point.row.label.slice(0, 7)),
  );
  choose("deterministic", true);
  note("deterministic sums", firstCells());
  choose("device", "CPU replay of hopper");
  note("replay", points());
  choose("everything", true);
  note("every problem", [firstCells().length]);
  note("images", [document.images.length]);
  document.body.textContent = `\n${notes.join("\n")}\n`;
}
