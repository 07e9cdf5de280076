// The filters: those that choose a problem, and those that choose among its variants.

const ANY_TYPE = "any type";
const BOTH_PATHS = "both";

/**
 * Each of these narrows the rows that the one before it left, so the first chart always holds one problem on one
 * device. `usual` gives the first choices, and `wide` is an extra choice that keeps several values. A row whose value
 * is null, as a peer's path is, goes with every choice.
 */
const TASK_FILTERS = [
  {
    id: "op",
    title: "Operation",
    valueOf: (row) => row.op,
    usual: (rows) => [bestOf(rows, (row) => -row.display.position).op],
  },
  { id: "function", title: "Function", valueOf: (row) => row.function },
  { id: "device", title: "Device", valueOf: (row) => row.machine },
  { id: "timing", title: "Timing", valueOf: (row) => row.timing, usual: () => ["cold"] },
];
const SHAPE_FILTER = {
  id: "shape",
  title: "Shape",
  valueOf: (row) => row.shape,
  nameOf: prettyShape,
  usual: ([row]) => [row.display.usualShape],
};
const SETTING_FILTERS = [
  { id: "dist", title: "Inputs", valueOf: inputsOf, usual: () => ["normal"] },
  { id: "layout", title: "Layout", valueOf: (row) => row.layout ?? "", usual: () => ["nt"] },
  { id: "pass", title: "Pass of a layer", valueOf: (row) => row.pass ?? "none", usual: () => ["none"] },
  { id: "axis", title: "Summed", valueOf: axisOf, usual: () => ["whole tensor"] },
  {
    id: "dtype",
    title: "Stored as",
    valueOf: (row) => row.dtype ?? "",
    usual: () => ["fp32"],
    // Bytes a second, the speed of the other operations, does not compare across types.
    wide: { name: ANY_TYPE, allows: (row) => row.display.countsFlops && row.sharesSource },
  },
  { id: "result", title: "Result", valueOf: resultTypeOf, usual: () => ["fp32"] },
  {
    id: "path",
    title: "Path",
    valueOf: (row) => row.path,
    usual: () => ["wgmma"],
    wide: { name: BOTH_PATHS, allows: () => true },
  },
];
const PROBLEM_FILTERS = [...TASK_FILTERS, SHAPE_FILTER, ...SETTING_FILTERS];
/** The others are folded away. */
const USUAL_FILTERS = ["op", "function", "device", "shape"];

function addFilterMenus() {
  const menusOf = (areUsual) =>
    PROBLEM_FILTERS.filter(({ id }) => USUAL_FILTERS.includes(id) === areUsual).map(({ id, title }) =>
      element("label", {}, title, element("select", { id })),
    );
  byId("usual-filters").append(...menusOf(true));
  byId("folded-filters").prepend(...menusOf(false));
}

/** A choice that is folded away must not narrow the page unseen. */
function nameFoldedChoices() {
  const choices = [...byId("folded-filters").querySelectorAll("label:not([hidden]) > [id]")].flatMap((control) => {
    if (control.type === "checkbox") return control.checked ? [control.id] : [];
    if (control.value === "" || control.value !== view.get(control.id)) return [];
    return [control.selectedOptions?.[0].text ?? `“${control.value}”`];
  });
  say("folded-choices", choices.length > 0 ? `More filters: ${choices.join(", ")}` : "More filters");
}

function narrow(rows, { id, valueOf, nameOf, usual, wide }) {
  const groups = groupBy(rows, valueOf);
  groups.delete(null);
  const values = [...groups.keys()].sort(naturalOrder);
  const fullest = bestOf(values.toReversed(), (value) => groups.get(value).length);
  if (values.length > 1 && wide && rows.every(wide.allows)) values.unshift(wide.name);
  const chosen = offer(id, values, usual?.(rows).find((value) => values.includes(value)) ?? fullest, nameOf);
  byId(id).parentElement.hidden = values.length < 2;
  return chosen === wide?.name ? rows : rows.filter((row) => [chosen, null].includes(valueOf(row)));
}

const searchedWords = () =>
  view
    .get("search")
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);

function matchesSearch(row) {
  const words = searchedWords();
  return words.length === 0 || words.some((word) => row.label.toLowerCase().includes(word));
}

/** Shows the filters on variants, and returns the test that a row must pass. */
function filterVariants(rows) {
  const origins = Object.keys(ORIGIN_NAMES).filter((origin) => rows.some((row) => row.origin === origin));
  const origin = offer("origin", ["", ...origins], "", (value) => ORIGIN_NAMES[value] ?? "all");
  byId("origin").parentElement.hidden = origins.length < 2;
  if (byId("search").value !== view.get("search")) byId("search").value = view.get("search");
  const onlyDeterministic = (byId("deterministic").checked = view.get("deterministic") !== "");
  return (row) => (!origin || row.origin === origin) && (!onlyDeterministic || row.sameBits) && matchesSearch(row);
}

/** Why none of these rows is shown. `subject` is "problem" or "sweep". */
function whyNoVariant(subject, rows) {
  if (rows.some(matchesSearch)) return `No variant of this ${subject} passes the filters.`;
  return `This ${subject} lacks that variant. It has ${listed(rows.map((row) => row.variant))}.`;
}

/** Applies every filter. Each list of rows lies within the one before it. */
function applyFilters(rows) {
  const ofTask = TASK_FILTERS.reduce(narrow, rows);
  const problem = [SHAPE_FILTER, ...SETTING_FILTERS].reduce(narrow, ofTask);
  const isWanted = filterVariants(ofTask);
  nameFoldedChoices();
  const path = byId("path").value;
  return {
    ofTask,
    problem,
    wanted: problem.filter(isWanted),
    isWanted,
    isOnPath: (row) => row.path === null || [row.path, BOTH_PATHS, ""].includes(path),
  };
}
