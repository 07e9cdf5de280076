// The last panel: how the chosen problem was timed, and the context of every run.

const TIMERS = {
  cupti: "by CUPTI, from the start of a call's first kernel to the end of its last",
  events: "by CUDA events",
  host: "by the host's clock",
};

function contextOf({ context, machine, rowCount }, isOpen) {
  const facts = Object.entries(context).filter(([, value]) => value !== null);
  const list = facts.flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", {}, typeof value === "number" ? formatAmount(value) : value),
  ]);
  // The file's name tells apart the runs of one operation.
  const task = (context.command?.match(/--out (?:\S*\/)?([^\s']+)/) ?? context.command?.match(/\brun (\w+)/))?.[1];
  const title = [machine, task, context.date?.slice(0, 10), counted(rowCount, "row")].filter(Boolean).join(" · ");
  return element("details", { open: isOpen }, element("summary", {}, title), element("dl", {}, ...list));
}

/** The run that holds most rows of the problem comes first, and is open. */
function showContexts(runs, problem) {
  const timers = [...groupBy(problem.filter(isTimed), (row) => row.timedBy).keys()];
  say(
    "method",
    timers.length > 0 && `This problem was timed ${timers.map((timer) => TIMERS[timer] ?? timer).join(", and ")}.`,
    "A variant that was measured several times has its median time and its worst error.",
  );
  const ranked = runs
    .map((run, index) => ({ run, share: problem.filter((row) => row.runs.includes(index)).length }))
    .sort((a, b) => b.share - a.share);
  byId("contexts").replaceChildren(...ranked.map(({ run }, place) => contextOf(run, place === 0)));
}
