// A product with no error, and a family of variants whose errors span twelve decades.

/** The first two ticks of error, and the leftmost mark. */
function leftEnd(page) {
  const ticks = page.chart("points").scales.x.ticks.map((tick) => tick.label);
  return [...ticks.slice(0, 2), page.marks().sort((a, b) => a.x - b.x)[0].name];
}

async function visit() {
  const page = await Reader.open("report.html");
  note("fp32", leftEnd(page));
  page.choose("dtype", "fp64");
  note("fp64", leftEnd(page));
  const { placedLabels, chartArea } = page.chart("points");
  note(
    "all within the axes",
    placedLabels.every(({ mark }) => chartArea.left < mark.x && mark.x < chartArea.right),
  );
  note("named", placedLabels.length, "of", page.marks().length);
  page.choose("timing", "sustained");
  note("to measure", page.text("growth-note").split("To measure one: ")[1]);
}
