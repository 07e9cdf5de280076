// Two errors within 1% of each other are the same error.
async function visit() {
  const page = await Reader.open("report.html");
  const best = page.marks().filter((mark) => mark.onFrontier);
  note("frontier", ...best.map((mark) => mark.row.variant).sort());
}
