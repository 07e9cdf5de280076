// Rows that tie, one whose weight is packed outside the time, and one that is emulated.

async function visit() {
  const page = await Reader.open("report.html");
  note("winners", page.texts("#findings b"));
  const saysSo = (id) => page.text(id).includes("quantised beforehand");
  note("says that the weight is packed", saysSo("findings-note"), saysSo("problem-note"));
  page.choose("chart", "points");
  const names = page.marks().map(({ name }) => name);
  note(
    "points",
    names.filter((name) => name.includes("emulated")),
  );
}
