// The first panel: the variants of one problem, by speed and error.

/** Below this width, in pixels, the names of a problem's points do not fit beside them. */
const NARROWEST_FOR_POINTS = 600;

/** Whether, as points, most rows would lie on one line: within a twentieth of the axis of speed. */
function wouldCrowd(rows) {
  const [, fastest] = rangeOf(rows.map((row) => row.speed));
  const levelWith = (row) => rows.filter((other) => Math.abs(other.speed - row.speed) <= fastest / 20);
  return rows.some((row) => levelWith(row).length > Math.max(2, rows.length / 2));
}

/** Returns "points" or "lines". The reader may choose wherever points can be drawn. */
function chooseChart(timedRows) {
  const allowsPoints = timedRows.length > 0 && byId("problem").clientWidth >= NARROWEST_FOR_POINTS;
  byId("chart").parentElement.hidden = !allowsPoints;
  if (!allowsPoints) return "lines";
  const names = { points: "points on two axes", lines: "one line for each" };
  return offer("chart", Object.keys(names), wouldCrowd(timedRows) ? "lines" : "points", (value) => names[value]);
}

function whyNoTimes(rows) {
  if (rows.some((row) => row.contended)) {
    return "These rows have no times, since another process used the GPU meanwhile. Measure them again on an idle one.";
  }
  if (rows.some((row) => row.backend === "model")) {
    return (
      "These rows have no times, since they were made without a GPU: the CPU replay gives each kernel's very bits, " +
      "but not its speed. Run the same command on a GPU for that."
    );
  }
  return rows.some((row) => row.status === "ok") ? "The files hold no times for these rows." : "No row here ran well.";
}

function whyNotDrawn(row) {
  if (row.status !== "ok") return row.status;
  if (row.error === null) return "no finite error";
  if (row.emulated) return "the time is not the format's";
  return row.contended ? CONTENDED : "no time";
}

/** A line for each reason. A failure gets its own message, which for a user's kernel is the diagnosis. */
function listNotDrawn(rows, nameOf) {
  const messageOf = (row) => (row.status === "failed" && row.message ? ` — ${row.message}` : "");
  const lines = [...groupBy(rows, (row) => whyNotDrawn(row) + messageOf(row)).values()].map((alike) =>
    element(
      "li",
      { className: alike[0].status },
      `Not drawn (${whyNotDrawn(alike[0])}): ${listed(alike.map(nameOf))}${messageOf(alike[0])}`,
    ),
  );
  byId("not-drawn").replaceChildren(...lines);
}

function showProblem({ problem, wanted }, frontier) {
  const hasTimes = problem.some(isTimed);
  const nameOf = namerOf(problem);
  const judged = wanted.filter((row) => row.error !== null);
  const placeable = judged.filter((row) => isTimed(row) && !row.emulated);
  const asPoints = chooseChart(placeable) === "points";
  const drawn = asPoints ? placeable : judged;

  say("problem-title", hasTimes ? "Speed against error" : "Error of each variant");
  for (const item of byId("problem-key").querySelectorAll("[data-origin]")) {
    item.hidden = !drawn.some((row) => row.origin === item.dataset.origin);
  }
  const marking = asPoints ? "Filled, bold and joined is" : "★";
  say(
    "frontier-key",
    frontier.length > 0 &&
      `${marking} the frontier: no row is better in both.`,
  );

  const chart = draw(byId("points"), asPoints && frontierChart(drawn, frontier, nameOf));
  drawRanking(byId("ranking"), asPoints ? [] : drawn, frontier, nameOf);
  const unnamed = chart?.unnamedMarks ?? [];
  say(
    "problem-note",
    wanted.length === 0 && whyNoVariant("problem", problem),
    !hasTimes && whyNoTimes(problem),
    asPoints && "Up and to the left is better. Point at a mark, or tap it, for its figures.",
    unnamed.length > 0 && `There is no room to name ${listed(unnamed)}; “one line for each” names them all.`,
    noteOnWeights(drawn),
    noteOnTimers(drawn),
  );
  listNotDrawn(
    wanted.filter((row) => !drawn.includes(row)),
    nameOf,
  );
}
