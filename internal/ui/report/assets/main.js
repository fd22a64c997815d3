// The header and the toolbar, and what makes the page draw again.

const POLL_EVERY = 2000;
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

function drawHeader(problem) {
  const { overview } = data, { usage } = overview, rows = [...data.rows.values()];
  document.title = `${overview.workspace} · drover`;
  $("#workspace").textContent = overview.workspace;
  const when = !live ? dateTime(Date.parse(overview.generated_at)) : problem ? "not updating" : overview.controller_running ? "live, at work" : "live, idle";
  $("#stamp").textContent = ["drover", when, overview.commit && `commit ${overview.commit.slice(0, 8)}`].filter(Boolean).join(" · ");
  const tokens = ["input", "output", "cache_read", "cache_write"].reduce((sum, kind) => sum + (usage[`${kind}_tokens`] ?? 0), 0);
  const qualified = (text) => text.split(/(at least | \(notional\))/).map((part, i) => (i % 2 ? el("small", null, part) : part));
  fill($("#totals"), Object.entries({
    Targets: grouped(rows.length),
    Results: grouped(rows.filter((row) => row.result).length),
    Cost: overview.cost,
    ...(overview.saved && { Saved: overview.saved }),
    Tokens: !usage.tokens_unknown ? compact(tokens) : tokens ? `at least ${compact(tokens)}` : "unknown",
    "Run time": span(rows.reduce((sum, row) => sum + (endOf(row) - row.started || 0), 0)),
  }).map(([name, value]) => el("div", null, el("dt", null, name), el("dd", null, qualified(value)))));
  fill($("#progress"), overview.statuses.filter((status) => overview.counts[status])
    .sort((a, b) => ["running", "pending"].indexOf(a) - ["running", "pending"].indexOf(b))
    .map((status) => {
      const part = el("span", { "data-status": status });
      part.style.flexGrow = overview.counts[status];
      return part;
    }));
  const held = (overview.held ?? []).map((hold) => `Held: ${hold}`);
  const notices = [problem, ...held, overview.paused && `Paused: ${overview.paused}`, ...overview.notes].filter(Boolean);
  // A screen reader would read them out again.
  if ($("#notices").textContent !== notices.join("")) fill($("#notices"), notices.map((notice) => el("p", null, notice)));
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

// tick draws what changes while the rows do not: running times, sessions and logs.
function tick() {
  const running = data.overview.counts.running > 0;
  if (view.show === "sessions" || (running && view.show === "timeline")) return drawStage();
  if (running) redrawRows();
  if (panel.unfinished) showDetail();
}

// poll draws only what changed, and asks nothing while the page is out of sight.
async function poll(troubled) {
  let problem = "";
  try {
    if (!document.hidden || !data.overview) {
      const update = await ask("table", { since: data.version });
      if (update) take(update);
      if (update || troubled) draw();
      else tick();
    } else {
      problem = troubled;
    }
  } catch (error) {
    problem = error instanceof TypeError ? "drover serve does not answer. The page goes on when it does." : error.message;
    if (data.overview) drawHeader(problem);
    else fill($("#notices"), el("p", null, problem));
  }
  setTimeout(poll, POLL_EVERY, problem);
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
