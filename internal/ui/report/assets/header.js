// The header: totals, the batch at work, and notices.

const zonedTime = new Intl.DateTimeFormat(undefined, {
  month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit", timeZoneName: "short",
}).format;

// patch is fill for what is drawn again and again. It keeps the children whose text is
// unchanged, so that a selection stays and a screen reader does not read them again.
function patch(node, ...children) {
  const old = [...node.children];
  const wanted = children.flat().filter(Boolean).map((child) => {
    const at = old.findIndex((other) => other.textContent === child.textContent);
    return at < 0 ? child : old.splice(at, 1)[0];
  });
  for (const child of old) child.remove();
  wanted.forEach((child, at) => {
    if (node.children[at] !== child) node.insertBefore(child, node.children[at] ?? null);
  });
}

// withCommands sets apart what a message has in backticks.
const withCommands = (text) => text.split("`").map((part, i) => (i % 2 ? el("code", null, part) : part));

function drawHeader(problem = feed.problem) {
  const { overview } = data;
  const trouble = problem && el("p", { "data-status": "failed" }, problem);
  if (!overview) return patch($("#notices"), trouble);
  document.title = `${overview.workspace} · drover`;
  patch($("#workspace"), el("span", null, overview.workspace));
  const stamp = ["drover", liveness(problem), overview.commit && `commit ${overview.commit.slice(0, 8)}`];
  patch($("#stamp"), el("span", null, stamp.filter(Boolean).join(" · ")));
  drawTotals();
  drawProgress();
  drawBatch(!problem && feed.work?.batch);
  patch($("#holds"), holdNotices());
  patch($("#notices"), trouble, overview.pause && el("p", null, `Paused: ${overview.pause}`), !problem && leftNotice(feed.work?.left),
    sessionNotices(feed.work?.sessions.troubled ?? []), overview.notes.map((note) => el("p", null, note)));
}

function liveness(problem) {
  if (!live) return dateTime(Date.parse(data.overview.generated_at));
  if (problem) return "not updating";
  if (feed.work.batch) return "live, at work";
  if (feed.work.left?.running) return "live, no controller";
  return feed.work.sessions.running ? "live, sessions at work" : "live, idle";
}

function drawTotals() {
  const { overview } = data, { usage } = overview, rows = [...data.rows.values()], sessions = feed.work?.sessions;
  const tokens = ["input", "output", "cache_read", "cache_write"].reduce((sum, kind) => sum + (usage[`${kind}_tokens`] ?? 0), 0);
  const qualified = (text) => text.split(/(at least | \(notional\)| · .*)/).map((part, i) => (i % 2 ? el("small", null, part) : part));
  patch($("#totals"), Object.entries({
    Targets: grouped(new Set(rows.map((row) => row.identity)).size),
    Results: grouped(rows.filter((row) => row.result).length),
    Cost: overview.cost,
    ...(overview.saved && { Saved: overview.saved }),
    Tokens: !usage.tokens_unknown ? compact(tokens) : tokens ? `at least ${compact(tokens)}` : "unknown",
    "Run time": wholeSeconds(rows.reduce((sum, row) => sum + (endOf(row) - row.started || 0), 0)),
    ...(sessions?.count && { Sessions: `${grouped(sessions.count)} · ${costOf(sessions)}` }),
  }).map(([name, value]) => el("div", null, el("dt", null, name), el("dd", null, qualified(value)))));
}

function drawProgress() {
  const { statuses, counts } = data.overview;
  fill($("#progress"), statuses.filter((status) => counts[status])
    .sort((a, b) => ["running", "pending"].indexOf(a) - ["running", "pending"].indexOf(b))
    .map((status) => {
      const part = el("span", { "data-status": status });
      part.style.flexGrow = counts[status];
      return part;
    }));
}

// roughly claims no more precision than an estimate has.
function roughly(milliseconds) {
  const minutes = Math.round(milliseconds / 60000);
  if (milliseconds < 90000) return span(milliseconds);
  return minutes < 60 ? `${minutes}m` : span(minutes * 60000);
}

function drawBatch(batch) {
  $("#batch").hidden = !batch;
  if (!batch) return patch($("#batch"));
  const left = batch.ends - Date.now();
  patch($("#batch"), el("b", null, `${grouped(batch.done)} of ${grouped(batch.total)} done`), [
    batch.began && `${wholeSeconds(Date.now() - batch.began)} elapsed`, left >= 1000 && `about ${roughly(left)} left`,
    batch.spent && `spent ${batch.spent}`, batch.saved,
  ].map((fact) => fact && el("span", null, fact)));
}

function holdNotices() {
  const { holds, controller_running: controlled, counts } = data.overview, sessions = feed.work?.sessions;
  const waiting = live && (controlled || counts.running || sessions.running);
  return (holds.length ? holds : sessions?.holds ?? []).map(({ text, until, stops }) => {
    const left = until - Date.now();
    // Past its end, a hold lasts until a launch has tried. With no launch waiting, it holds nothing up.
    if (left <= 0 && !(stops && waiting)) return null;
    const end = left > 0 ? `${zonedTime(until)} (${roughly(Math.max(left, 1000))} to go)` : "the next try gets through";
    return el("p", { class: "notice" }, `Held: ${text.replace("{until}", ` until ${end}`)}`);
  });
}

function leftNotice(left) {
  if (!left) return null;
  const facts = [left.running && `${count(left.running, "run")} going on alone`, left.pending && `${count(left.pending, "target")} waiting`];
  const steps = left.next.map((step) => el("span", { class: "step" }, el("code", null, step.command), " ", soft(step.why)));
  return el("p", null, `No controller is at work, with ${facts.filter(Boolean).join(" and ")}.`, steps);
}

function sessionNotices(troubled) {
  return troubled.map(({ id, agent, status, reason }) => el("p", { "data-status": status },
    el("button", { click: () => choose({ show: "sessions", session: id, open: "" }) }, `Session ${id.slice(0, 8)} of ${agent}`),
    status === "attention" ? " needs attention" : " has failed", reason && `: ${reason}`));
}
