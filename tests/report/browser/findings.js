// The answer at the top of the page, the folded filters, and the run that "How it was measured" opens on.
function noteFindings(page) {
  for (const line of page.all("#findings tbody tr")) {
    note("finding", [...line.cells].map((cell) => cell.textContent).join("|"));
  }
}

async function visit() {
  const page = await Reader.open("report.html");
  noteFindings(page);
  const controls = page.all("#filters :is(select, input, button)").filter((control) => control.checkVisibility());
  note("controls in sight", ...controls.map((control) => control.id));
  note("says that the timers differ", page.text("problem-note").includes("others by CUPTI"));
  note("open run", page.texts("#contexts [open] summary"));
  page.choose("search", "tf32x3");
  page.choose("deterministic", true);
  note("folded", page.text("folded-choices"));
  noteFindings(page);
  page.byId("reset").click();
  page.choose("op", "sum");
  noteFindings(page);
  note("sums", page.text("problem-name"));
  note("warns of one draw", page.text("findings-note").includes("mostly luck"));
  note("open run", page.texts("#contexts [open] summary"));
}
