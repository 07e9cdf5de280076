// Layers beside plain products, and both timings.

async function visit() {
  const page = await Reader.open("report.html");
  const totals = () => page.all("#layer-totals tbody tr").map((line) => line.innerText.split("\t", 3).join("|"));
  note("cold", page.tableNames());
  note("settings", page.texts("#layer-setting option").join("; "));
  note("at the most tokens", totals());
  note("lacking", page.text("layer-totals").includes("it lacks the input-gradient of 128x256"));
  note("against tokens", page.lines("layer-speed").join(" ").replace(/\.\d+/g, ""));
  page.choose("layer-tokens", "16");
  page.choose("layer-setting", page.all("#layer-setting option")[1].value);
  note("one layer at 16", totals());
  page.choose("timing", "sustained");
  note("sustained", page.tableNames(), page.text("problem-name"));
}
