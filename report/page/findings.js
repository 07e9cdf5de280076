// The answer that the page opens with: for a few accuracies, the fastest variant and its lead over the vendor.

const MOST_FINDINGS = 6;

/** As `pick --max-error` chooses: of the rows that tie in speed with the fastest, the most accurate. */
function fastestWithin(rows, budget) {
  const within = rankable(rows).filter((row) => row.error <= budget);
  const tied = within.filter((row) => tieInSpeed(row, within[0]));
  return tied.reduce((best, row) => (row.error < SMALLER_ERROR * best.error ? row : best), tied[0]);
}

/**
 * Each power of ten that gains more than a tie in speed, and the first that the vendor reaches. `rival` is the vendor's
 * fastest within the budget, also if the filters hide it. Of many findings, some are kept that are evenly spread.
 */
function findingsOf(rows, problem) {
  const vendors = rankable(problem).filter((row) => row.origin === "vendor");
  const budgets = [...rankable(rows), ...vendors].map(({ error }) => error && decades(error, error).at(-1));
  const isNew = ({ row, rival }, before) => !before || !tieInSpeed(row, before.row) || (rival && !before.rival);
  const all = [...new Set(budgets)]
    .sort((a, b) => a - b)
    .map((budget) => ({ budget, row: fastestWithin(rows, budget), rival: vendors.find((row) => row.error <= budget) }))
    .filter(({ row }) => row)
    .reduce((kept, finding) => (isNew(finding, kept.at(-1)) ? [...kept, finding] : kept), []);
  if (all.length <= MOST_FINDINGS) return all;
  const step = (all.length - 1) / (MOST_FINDINGS - 1);
  return Array.from({ length: MOST_FINDINGS }, (_, index) => all[Math.round(index * step)]);
}

function leadOf({ row, rival }, nameOf) {
  if (!rival) return "none is as accurate";
  if (rival === row) return "it is the vendor's";
  const lead = tieInSpeed(row, rival) ? "ties with" : `${formatAmount(rival.time_us / row.time_us)}×`;
  return `${lead} ${nameOf(rival)}${rival.timedBy === row.timedBy ? "" : ", by another timer"}`;
}

function describeProblem(problem) {
  const first = problem[0];
  const stored = mixesTypes(problem) ? "stored as fp32 or as in [brackets]" : `stored as ${first.dtype}`;
  const parts = [`${taskOf(first)} ${prettyShape(first.shape)}`, axisOf(first), first.layout, inputsOf(first), stored];
  parts.push(first.pass && `${first.pass} of a layer`, first.timing !== "cold" && first.timing);
  return `${parts.filter(Boolean).join(", ")} · ${first.machine}`;
}

/** Without times, all that can be said is which rows are the most accurate. */
function mostAccurate(rows, nameOf) {
  const judged = rows.filter((row) => row.error !== null);
  if (judged.length === 0) return "No chosen variant has a finite error.";
  const [least] = rangeOf(judged.map((row) => row.error));
  const best = judged.filter((row) => least >= SMALLER_ERROR * row.error);
  return `The least error is ${formatError(least)}, of ${listed(best.map(nameOf))}. There are no times to rank by.`;
}

function showFindings({ problem, wanted }) {
  const nameOf = namerOf(problem);
  const findings = findingsOf(wanted, problem);
  const columns = [
    ["Error\u00a0≤", ({ budget }) => formatDecade(budget)],
    ["Fastest", ({ row }) => element("b", { className: row.origin }, nameOf(row))],
    ["Speed", ({ row }) => `${formatAmount(row.speed)} ${row.display.speedUnit}`],
  ];
  if (rankable(problem).some((row) => row.origin === "vendor")) {
    columns.push(["Against the vendor", (finding) => leadOf(finding, nameOf)]);
  }
  const line = (finding) => element("tr", {}, ...columns.map(([, cellOf]) => element("td", {}, cellOf(finding))));
  byId("findings").hidden = findings.length === 0;
  byId("findings").replaceChildren(
    element("thead", {}, element("tr", {}, ...columns.map(([title]) => element("th", { scope: "col" }, title)))),
    element("tbody", {}, ...findings.map(line)),
  );
  say("findings-title", findings.length > 0 ? "The fastest for each accuracy" : "The most accurate");
  say("problem-name", describeProblem(problem));
  say(
    "findings-note",
    findings.length > 0 ? "A tie in speed goes to the more accurate." : mostAccurate(wanted, nameOf),
    noteOnWeights(findings.map(({ row }) => row)),
    wanted.some((row) => row.lacksDraws) && "Some errors rest on few elements, and are mostly luck.",
  );
}
