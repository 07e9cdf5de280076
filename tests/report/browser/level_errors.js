// Two errors that differ only in the reference's own rounding are the same error.
async function visit() {
  const page = await Reader.open("report.html");
  const best = page.marks().filter((mark) => mark.onFrontier);
  note("frontier", ...best.map((mark) => mark.row.variant).sort());
}
