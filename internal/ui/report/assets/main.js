// The toolbar, and what makes the page draw again.

const VIEWS = {
  overview: "Overview", table: "Table", findings: "Findings", changes: "Changes", compare: "Compare", timeline: "Timeline",
  ...(live && { sessions: "Sessions" }),
};
const STAGES = ["overview", "table", "compare", "timeline", "sessions"];
// These views are tables of a part that has to be read first.
const PARTS = { findings: { part: findings, sheet: findingSheet }, changes: { part: changes, sheet: changeSheet } };

// scope has the sheet of the chosen method's targets, and the sheet in sight, which is null while it is being read.
const scope = { targets: null, sheet: null };

function drawScope() {
  const rows = [...data.rows.values()], methods = [...new Set(rows.map((row) => row.method))].sort(), menu = $("#method");
  if (!methods.includes(view.method)) view.method = "";
  if ([...menu.options].slice(1).map((option) => option.value).join() !== methods.join()) {
    fill(menu, el("option", { value: "" }, "All methods"), methods.map((method) => el("option", { value: method }, method)));
  }
  Object.assign(menu, { hidden: methods.length < 2, value: view.method });
  scope.targets = targetSheet(ofMethod(rows));
}

function drawViews() {
  const picked = listIn(view.pick).length;
  fill($("#views"), Object.entries(VIEWS).map(([show, label]) => toggle(show, show === view.show,
    () => choose({ show }), label, show === "compare" && picked > 0 && ` ${picked}`)));
  if ($("#search").value !== view.q) $("#search").value = view.q;
  if (document.activeElement !== $("#since")) $("#since").value = view.since;
  $("#filter").hidden = $("#choices").hidden = view.show === "sessions";
  $("#baseline").hidden = view.show !== "changes" || !live;
}

function drawChips({ sheet, rows, counts }) {
  const { name, values } = sheet.chips;
  fill($("#statuses"), values.filter((value) => counts.has(value) || value === view[name]).map((value) => {
    const chosen = value === view[name];
    const button = toggle(value, chosen, () => choose({ [name]: chosen ? "" : value }), value, el("b", null, grouped(counts.get(value) ?? 0)));
    button.dataset.status = value;
    return button;
  }));
  const all = sheet.rows.length;
  $("#shown").textContent = rows.length < all ? `${grouped(rows.length)} of ${grouped(all)}` : count(all, sheet.noun);
}

function adviceOn({ sheet, filter }) {
  const { problem, correction } = filter;
  if (problem) {
    return [el("span", { class: "problem" }, problem), correction && action(`Use ${correction.name}`, () => {
      choose({ q: correction.q });
      $("#search").focus();
    })];
  }
  if (sheet.noun === "target" && filter.columns.some((column) => column.related)) {
    return ["The filter asks about these targets' findings.", action("Show the findings", () => choose({ show: "findings" }))];
  }
  return [sheet.notes?.join(" ")];
}

// whyEmpty says why there is no row to show.
function whyEmpty({ sheet, filter }) {
  if (filter.waiting) return "Reading the findings…";
  if (filter.problem) return "The filter is not understood. Press ? for help.";
  if (!data.rows.size) return ["There are no targets yet. ", el("code", null, "drover analyse TARGET"), " adds one."];
  if (!sheet.rows.length) return sheet.noun === "change" ? "Nothing has changed." : "No committed result has findings in its summary.json.";
  return [`No ${sheet.noun} matches.`, sheet.noun === "target" && view.q && action("Search the findings", () => choose({ show: "findings" }))];
}

// drawSelection draws the rows that match on their stage, and returns what to say instead if there are none.
function drawSelection(selection, stage) {
  const { sheet, rows } = selection;
  if (stage === "timeline") {
    showTimeline(sheet.parts, rows.flatMap((target) => target.parts).filter((part) => !view.status || part.status === view.status));
    return "";
  }
  if (stage === "compare") {
    const targets = comparedTargets(selection);
    showComparison(sheet, targets);
    return targets.length ? "" : `Pick targets in the table, by their boxes or with Space, or filter them down to ${MOST_COMPARED}.`;
  }
  if (stage === "overview") showOverview(selection);
  else showTable(sheet, rows);
  return rows.length ? "" : whyEmpty(selection);
}

function drawStage() {
  const lazy = PARTS[view.show], stage = lazy ? "table" : view.show, sheet = lazy ? lazy.sheet() : scope.targets;
  let empty = "", selection = null;
  scope.sheet = sheet;
  drawViews();
  for (const name of STAGES) $(`#${name}`).hidden = name !== stage;
  $("#statuses").hidden = $("#shown").hidden = !sheet;
  $("#tools").hidden = !sheet || stage === "timeline";
  $("#group").hidden = $("#export").hidden = stage !== "table";
  if (stage === "sessions") {
    showSessions().catch((error) => drawHeader(error.message));
  } else if (sheet) {
    selection = select(sheet);
    drawChips(selection);
    drawColumnMenus(sheet);
    empty = drawSelection(selection, stage);
  } else {
    showTable({ noun: "row", rows: [], columns: [] }, []);
    empty = lazy.part.problem || `Reading the ${view.show}…`;
  }
  const advice = el("span", null, selection && adviceOn(selection));
  // A screen reader would read it out again.
  if ($("#advice").dataset.drawn !== view.q + advice.textContent) fill($("#advice"), [...advice.childNodes]);
  $("#advice").dataset.drawn = view.q + $("#advice").textContent;
  $("#search").setAttribute("aria-invalid", Boolean(selection?.filter.problem));
  $("#empty").hidden = !empty;
  fill($("#empty"), empty);
  showDetail();
}

function focusStage() {
  const shown = $("#stage > :not([hidden])");
  (shown.querySelector("[tabindex='0']") ?? shown).focus({ preventScroll: true });
}

function draw() {
  for (const { part } of Object.values(PARTS)) part.retry();
  drawHeader();
  drawScope();
  drawStage();
}

$("#method").addEventListener("change", (event) => choose({ method: event.target.value }));

readAddress();
if (live) {
  poll();
} else {
  take(JSON.parse(embedded.textContent));
  draw();
  performance.mark("drawn");
}
