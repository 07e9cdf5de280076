// The view survives a reload, a sent address and Back, and every part follows the filters or says why not.
const UNIFORM_SWEEP = "256×256×K, uniform, fp32 to fp32, nt";

function viewOf(page) {
  const controls = page.all("select, input").map((control) => `${control.value} ${control.checked}`);
  return JSON.stringify([controls, page.points(), page.lines("growth"), page.lines("scaling"), page.tableNames()]);
}

const stylesOf = (page) =>
  page
    .chart("growth")
    .data.datasets.map(({ label, borderColor, pointStyle }) => `${label} ${borderColor} ${pointStyle}`);

async function visit() {
  const page = await Reader.open("report.html");
  const first = viewOf(page);
  const styles = stylesOf(page);
  page.choose("search", "bf16");
  note("keeps its colour", stylesOf(page).length, styles.includes(stylesOf(page)[0]));

  page.choose("search", "16");
  page.choose("deterministic", true);
  page.choose("growth-sweep", UNIFORM_SWEEP);
  page.choose("scope", "shapes");
  page.sortBy("Error");
  const chosen = viewOf(page);
  note("uniform", page.lines("growth"), page.text("growth-note"));
  await page.afterLoading(() => page.window.location.reload());
  note("same after a reload", chosen !== first && viewOf(page) === chosen);
  note("same from the address", viewOf(await Reader.open(page.window.location.href)) === chosen);
  await page.afterLoading(() => page.window.location.assign("elsewhere.html"));
  await page.afterLoading(() => page.window.history.back());
  note("same after Back", viewOf(page) === chosen);
  page.byId("reset").click();
  note("same as at first after Reset", viewOf(page) === first);
  note("same from a stale address", viewOf(await Reader.open("report.html#op=conv&scope=x&sort=y&chart=z")) === first);

  page.choose("search", "tf32x3");
  note("tf32x3", page.text("growth-note"));
  page.choose("search", "");
  page.choose("growth-sweep", UNIFORM_SWEEP);
  page.choose("dtype", "bf16");
  note("bf16", page.lines("growth"), page.lines("scaling"));
  page.choose("dist", "wide");
  note("wide", page.lines("growth"), page.text("growth-note"));
  page.choose("op", "sum");
  page.choose("scope", "all");
  note("every sum", page.tableNames(), page.text("row-count"));
}
