// The panel that shows one target or session.

// asked counts requests, so that a slow answer cannot replace a newer one.
const panel = { asked: 0, row: null, detail: null, place: "", content: null, unfinished: false };

function factsOf(row) {
  return el("div", { class: "facts" }, statusOf(row.status), [
    row.method, row.roles?.join(", "), row.started && (row.cost === "unknown" ? "cost unknown" : row.cost), row.saving,
    row.tokens && `${compact(row.tokens)} tokens`, clockOf(row), row.started && dateTime(row.started),
  ].map((fact) => fact && el("span", null, fact)));
}

// record draws JSON as nested lists. A number is an object with its digits, where the browser keeps them.
function record(value, depth = 0) {
  if (value === null) return soft("none");
  if (typeof value !== "object") return String(value);
  if (JSON.isRawJSON?.(value)) return value.rawJSON;
  const entries = Object.entries(value);
  if (!entries.length) return soft("none");
  if (depth > 4) return JSON.stringify(value);
  if (!Array.isArray(value)) {
    return el("dl", { class: "record" }, entries.flatMap(([name, member]) => [el("dt", null, name), el("dd", null, record(member, depth + 1))]));
  }
  const items = value.map((item) => record(item, depth + 1));
  return items.every((item) => typeof item === "string") ? items.join("\n") : el("ol", { class: "items" }, items.map((item) => el("li", null, item)));
}

function filePane(file, row) {
  const clipped = file.clipped && el("p", { class: "notice" }, `This is only the start of a file of ${count(file.size, "byte")}.`);
  if (file.html) {
    const prose = el("div", { class: "prose" });
    // The only markup that the page takes from its data: markdown.go made it.
    prose.innerHTML = file.html; // eslint-disable-line no-restricted-properties
    linkCitations(prose, row);
    return [clipped, prose];
  }
  if (!file.text) return soft(`There is no text to show in this file of ${count(file.size, "byte")}.`);
  if (file.name === "summary.json") {
    try {
      return record(JSON.parse(file.text, (_, value, context) => (typeof value === "number" && JSON.rawJSON ? JSON.rawJSON(context.source) : value)));
    } catch {
      // It is shown as the text that it is.
    }
  }
  return [clipped, el("pre", null, file.text)];
}

function provenancePane({ folder, provenance }) {
  const { model, tokens, cost_usd: cost } = provenance;
  return record({ folder, ...provenance, model: model ?? (tokens === 0 ? null : "unknown"), tokens: tokens ?? "unknown", cost_usd: cost ?? "unknown" });
}

// A tab has content, and a function that draws it.
function tabsOf(row, detail) {
  if (!row) return activityTabs({ session: view.session });
  const finding = view.finding && openFinding();
  return [
    ...(finding ? [{ id: "finding", label: "Finding", content: finding, draw: findingPane }] : []),
    ...detail.files.map((file) => ({ id: `/${file.name}`, label: file.name, content: file, draw: () => filePane(file, row) })),
    ...(detail.provenance ? [{ id: "provenance", label: "Provenance", content: detail, draw: provenancePane }] : []),
    ...(live && row.queued ? activityTabs({ key: row.key }) : []),
  ];
}

// methodsOf leads to the same target under its other methods.
function methodsOf(row) {
  const siblings = [...data.rows.values()].filter((other) => other.identity === row.identity);
  const button = ({ key, method }) => toggle(key, key === row.key, () => choose({ open: key, finding: "" }), method);
  return siblings.length > 1 && el("div", { class: "segments", role: "group", "aria-label": "Method" }, siblings.map(button));
}

function drawHead(row, detail) {
  $("#subject").textContent = row ? row.identity : `Session ${view.session}`;
  const steps = detail?.next?.map((step) => el("span", { class: "step" }, el("code", null, step.command), " ", soft(step.why))) ?? [];
  fill($("#about"), row && [
    methodsOf(row),
    factsOf(row),
    (row.reason || steps.length > 0) && el("div", { class: "notice", "data-status": row.status }, row.reason, steps),
    row.note && el("p", { class: "notice" }, `Note: ${row.note}.`),
    row.audit && el("p", { class: "notice" }, `Audit: ${row.audit}`),
  ]);
}

async function showDetail() {
  const row = data.rows.get(view.open), asked = ++panel.asked;
  $("#detail").hidden = !row && !(live && view.session);
  if ($("#detail").hidden) return;
  $("#previous").hidden = $("#next").hidden = $("#table").hidden || !row;
  try {
    if (row !== panel.row || !row) {
      const detail = row && await detailOf(row);
      if (asked !== panel.asked) return;
      Object.assign(panel, { row, detail });
      drawHead(row, detail);
    }
    const tabs = tabsOf(row, panel.detail), tab = tabs.find(({ id }) => id === view.tab) ?? tabs[0];
    fill($("#tabs"), tabs.map(({ id, label }) => toggle(id, id === tab.id, () => choose({ tab: id }), label)));
    panel.unfinished = false;
    drawPane(tab, tab?.content);
  } catch (error) {
    if (asked !== panel.asked) return;
    Object.assign(panel, { place: "", unfinished: true });
    if (row !== panel.row) {
      panel.row = null;
      drawHead(row);
      fill($("#tabs"));
    }
    fill($("#pane"), el("p", { class: "notice", "data-status": "failed" }, error.message));
  }
}

// drawPane leaves unchanged content alone.
function drawPane(tab, content) {
  const pane = $("#pane"), place = [view.open, view.finding, view.session, tab?.id].join("\n"), drawn = JSON.stringify(content);
  const moved = place !== panel.place;
  if (!moved && drawn === panel.content) return;
  Object.assign(panel, { place, content: drawn });
  fill(pane, tab ? tab.draw(content) : soft("This target has no result."));
  if (moved) pane.scrollTop = 0;
}

function closeDetail() {
  choose({ open: "", finding: "", session: "" });
  focusStage();
}

$("#close").addEventListener("click", closeDetail);
$("#previous").addEventListener("click", () => moveCursor(-1));
$("#next").addEventListener("click", () => moveCursor(1));
