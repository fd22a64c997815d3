// The toolbar, and what makes the page draw again.

const VIEWS = { table: "Table", timeline: "Timeline", ...(live && { sessions: "Sessions" }) };
const DEFAULT_VIEW = { ...view };

// scope is the rows of the chosen method, and their columns.
const scope = { rows: [], all: [], columns: [] };

function readAddress() {
  const chosen = new URLSearchParams(location.hash.slice(1));
  for (const name in view) view[name] = chosen.get(name) ?? DEFAULT_VIEW[name];
  if (!Object.hasOwn(VIEWS, view.show)) view.show = DEFAULT_VIEW.show;
  $("#search").value = view.q;
  table.cursor = view.open;
}

function choose(change) {
  Object.assign(view, change);
  const chosen = Object.entries(view).filter(([name, value]) => value !== DEFAULT_VIEW[name]);
  history.replaceState(null, "", `#${new URLSearchParams(chosen)}`);
  table.cursor = view.open || table.cursor;
  if ("method" in change) drawScope();
  if (["show", "q", "method", "status", "sort"].some((name) => name in change)) {
    table.scroller.scrollTop = 0;
    drawStage();
  } else {
    drawRows();
    drawTimeline();
    showDetail();
  }
}

function drawScope() {
  const rows = [...data.rows.values()], methods = [...new Set(rows.map((row) => row.method))].sort(), menu = $("#method");
  if (!methods.includes(view.method)) view.method = "";
  if ([...menu.options].slice(1).map((option) => option.value).join() !== methods.join()) {
    fill(menu, el("option", { value: "" }, "All methods"), methods.map((method) => el("option", { value: method }, method)));
  }
  Object.assign(menu, { hidden: methods.length < 2, value: view.method });
  scope.rows = rows.filter((row) => !view.method || row.method === view.method);
  scope.all = allColumns();
  scope.columns = measured(scope.all, scope.rows);
}

function drawStage() {
  const matching = scope.rows.filter(matcher(view.q, scope.all)), counts = new Map(scope.rows.map((row) => [row.status, 0]));
  for (const row of matching) counts.set(row.status, counts.get(row.status) + 1);
  const rows = matching.filter((row) => !view.status || row.status === view.status), ofTargets = view.show !== "sessions";
  fill($("#views"), Object.entries(VIEWS).map(([show, label]) => toggle(show, show === view.show, () => choose({ show }), label)));
  fill($("#statuses"), data.overview.statuses.filter((status) => counts.has(status) || status === view.status).map((status) => {
    const chosen = status === view.status;
    const button = toggle(status, chosen, () => choose({ status: chosen ? "" : status }), status, el("b", null, grouped(counts.get(status) ?? 0)));
    button.dataset.status = status;
    return button;
  }));
  $("#shown").textContent = ofTargets && rows.length < data.rows.size ? `${grouped(rows.length)} of ${grouped(data.rows.size)}` : "";
  for (const show in VIEWS) $(`#${show}`).hidden = show !== view.show;
  $("#search").hidden = $("#statuses").hidden = !ofTargets;
  $("#empty").hidden = rows.length > 0 || view.show !== "table";
  fill($("#empty"), data.rows.size ? "No target matches." : ["There are no targets yet. ", el("code", null, "drover analyse TARGET"), " adds one."]);
  if (view.show === "table") showTable(scope.columns, sorted(rows, scope.all));
  else if (view.show === "timeline") showTimeline(scope.rows, rows);
  else showSessions().catch((error) => drawHeader(error.message));
  showDetail();
}

function draw() {
  drawHeader();
  drawScope();
  drawStage();
}

$("#search").addEventListener("input", (event) => choose({ q: event.target.value }));
$("#search").addEventListener("keydown", (event) => {
  if (event.key !== "ArrowDown" && event.key !== "Enter") return;
  event.preventDefault();
  table.grid.focus({ preventScroll: true });
  moveCursor(-Infinity);
});
$("#method").addEventListener("change", (event) => choose({ method: event.target.value }));
addEventListener("hashchange", () => {
  readAddress();
  draw();
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== $("#search")) {
    event.preventDefault();
    $("#search").select();
    $("#search").focus();
  } else if (event.key === "Escape" && !$("#detail").hidden) {
    closeDetail();
  }
});

readAddress();
$("#downloads").hidden = !live;
if (live) {
  poll();
} else {
  take(JSON.parse(embedded.textContent));
  draw();
}
