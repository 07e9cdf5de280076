// Rows that tie, one whose weight is packed outside the time, and one that is emulated. Then a crowd of marks.

async function visit() {
  const page = await Reader.open("report.html");
  note("winners", page.texts("#findings b"));
  const saysSo = (id) => page.text(id).includes("quantised beforehand");
  note("says that the weight is packed", saysSo("findings-note"), saysSo("problem-note"));
  page.choose("chart", "points");
  note("not among the points", page.text("not-drawn"));

  page.choose("shape", "8x8x8");
  const labels = page.chart("points").placedLabels;
  const anchorOf = (name) => labels.find(({ mark }) => mark.name === name).anchor.x;
  note("a mark beside a crowd is in its list", anchorOf("e5m2") === anchorOf("e4m3"));
}
