// Starts the page, and redraws it whenever the view, the width or the colours change.

function showHeader(data, rows) {
  const rowCount = data.runs.reduce((sum, run) => sum + run.rowCount, 0);
  const source = `${counted(rowCount, "row")} ${data.shipped ? "shipped with" : "from"} ulpbench`;
  const machines = listed(rows.map((row) => row.machine));
  say("summary", `${source}, measured on ${machines}${data.shipped ? ", not on your machine" : ""}.`);
  say("warning", data.warning && `Warning: ${data.warning}`);
}

function listenToControls(redraw) {
  document.addEventListener("input", ({ target }) => {
    // The sweeps follow a new problem, also after the reader chose one.
    if (PROBLEM_FILTERS.some(({ id }) => id === target.id)) SWEEP_MENUS.forEach((id) => view.set(id, ""));
    view.set(target.id, target.type !== "checkbox" ? target.value : target.checked ? "yes" : "");
    redraw();
  });
  byId("reset").addEventListener("click", () => {
    view.reset();
    redraw();
  });
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
}

/** Paper does not scroll, so there a table that is too wide shrinks. */
function fitTablesToPaper(isPrinting) {
  for (const table of document.querySelectorAll(".figures")) {
    table.style.zoom = "";
    if (isPrinting && table.offsetWidth > 0) table.style.zoom = table.parentElement.clientWidth / table.offsetWidth;
  }
}

function listenToWindow(redraw) {
  for (const event of ["hashchange", "pageshow"]) {
    addEventListener(event, () => {
      view.readAddress();
      redraw();
    });
  }
  let width = innerWidth;
  addEventListener("resize", () => {
    if (width !== innerWidth) redraw();
    width = innerWidth;
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  // A canvas does not follow the paper's width or colours, so the page takes them on before it is printed.
  for (const event of ["beforeprint", "afterprint"]) {
    addEventListener(event, () => {
      document.documentElement.classList.toggle("printing", event === "beforeprint");
      redraw();
      fitTablesToPaper(event === "beforeprint");
    });
  }
}

function start() {
  const data = JSON.parse(byId("data").textContent);
  const rows = readRows(data);
  const table = new RowTable();
  showHeader(data, rows);
  assignLineStyles(rows);
  const layerTotals = readLayerTotals(data, rows);
  addFilterMenus();

  const redraw = () => {
    const chosen = applyFilters(rows);
    const frontier = frontierOf(chosen.wanted);
    showFindings(chosen);
    showProblem(chosen, frontier);
    showSweeps(chosen);
    showLayers(layerTotals, data.passes, chosen);
    table.show(chosen, frontier);
    showContexts(data.runs, chosen.problem);
  };
  listenToControls(redraw);
  listenToWindow(redraw);
  view.readAddress();
  redraw();
}

start();
