// Several seeds, a shared GPU, a result that is not finite, a user's kernels, raced functions, and sums that tie.

/** The share of the axis of speed that lies between the fastest point and the slowest. */
function spreadOfSpeeds(page) {
  const axis = page.chart("points").scales.y;
  const heights = page.marks().map((mark) => axis.getPixelForValue(mark.y));
  return (Math.max(...heights) - Math.min(...heights)) / axis.height;
}

async function visit() {
  const page = await Reader.open("report.html");
  note("points", page.points());
  note("warning", page.text("warning"));
  page.texts("#not-drawn li").forEach((line) => note("left out", line));
  for (const title of ["Variant", "Time", "Bias", "Note"]) note(title, page.column(title).join("|"));
  note("has ratios", page.texts("#rows th").includes("Against its peer"));
  note("split", page.lines("growth"), page.text("growth-note"));
  page.choose("op", "sum");
  note(
    "close sums beside a slow one",
    page.rankedNames(),
    page.texts("#ranking tbody td:nth-child(2) .measure > span"),
  );
  page.choose("search", "shuffle kahan exact");
  page.choose("chart", "points");
  note("close sums alone stay close", spreadOfSpeeds(page) < 0.03);
  page.byId("reset").click();
  page.choose("op", "function");
  note("functions", page.texts("#function option"));
  page.choose("function", "attention");
  note("raced", page.text("problem-name"), page.points(), page.chart("points").options.scales.y.title.text);
  page.choose("function", "softmax");
  note("on the host", page.text("problem-name"));
}
