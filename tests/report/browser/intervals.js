// Two rows whose intervals overlap, and one without an interval.

async function visit() {
  const page = await Reader.open("report.html");
  for (const title of ["Variant", "Against its peer", "Note"]) note(title, page.column(title).join("|"));
  page.choose("chart", "lines");
  const tooltip = page.all("#ranking tbody tr")[0].title.split("\n");
  note(
    "tooltip",
    tooltip.filter((line) => line.includes("interval")),
  );
}
