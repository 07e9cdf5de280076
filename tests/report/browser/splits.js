// One variant with and without a fixed split of K.

async function visit() {
  const page = await Reader.open("report.html");
  for (const { label, borderDash } of page.chart("scaling").data.datasets) note(label, `[${borderDash.join("+")}]`);
  note("explained", page.text("scaling-note").includes("Dotted lines have a fixed split"));
}
