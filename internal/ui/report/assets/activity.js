// Logs and delegation trees, which only the live page has.

// activityTabs are the tabs of a run or a session. Their panes keep themselves up to date.
function activityTabs(subject) {
  const logs = { id: "logs", label: "Logs", content: subject, draw: () => followed(subject, logsPane) };
  const delegations = { id: "delegations", label: "Delegations", content: subject, draw: () => followed(subject, delegationsPane) };
  return subject.session ? [delegations, logs] : [logs, delegations];
}

let following = null;

function followed(subject, draw) {
  following = { subject, draw, node: el("div"), drawn: "" };
  queueMicrotask(refreshPane);
  return following.node;
}

async function refreshPane() {
  const pane = following;
  if (!pane?.node.checkVisibility()) return;
  const activity = await ask("activity", pane.subject).catch(() => null), drawn = JSON.stringify(activity);
  if (activity && drawn !== pane.drawn) fill(pane.node, pane.draw(activity));
  pane.drawn = drawn;
}

function logsPane({ launches, lines, omitted }) {
  if (!launches.length && !lines.length) return soft("No launch is on record: none was needed yet, or the evidence is gone.");
  const row = (tag, cells) => el("tr", null, cells.map((cell) => el(tag, null, cell)));
  const took = (launch) => (launch.ended ? span(Date.parse(launch.ended) - Date.parse(launch.started)) : "");
  return [
    el("table", null, row("th", ["Launch", "Attempt", "Time", "Cost", "Outcome"]),
      launches.map((launch) => row("td", [launch.role, String(launch.attempt || ""), took(launch), launch.cost, launch.ending]))),
    omitted > 0 && el("p", { class: "soft" }, `This leaves out the first ${count(omitted, "line")}; drover logs has them all.`),
    el("pre", { class: "log" }, lines.map((line) => el("span", { class: line.stream }, line.role && el("i", null, line.role), line.text))),
  ];
}

// treeOf nests sessions, of which parents come first.
function treeOf(sessions, draw) {
  const root = el("ul", { class: "tree" }), branches = new Map();
  for (const session of sessions) {
    const branch = el("ul", { class: "tree" });
    (branches.get(session.parent) ?? root).append(el("li", null, draw(session), branch));
    branches.set(session.id, branch);
  }
  return root;
}

function sessionLabel(session) {
  const link = session.delivery ?? (session.parent && "synchronous");
  return [el("b", null, session.agent), statusOf(session.status), link && soft(link),
    soft(count(session.turns.length, "turn")), soft(session.cost === "unknown" ? "cost unknown" : session.cost), el("code", { class: "soft" }, session.id.slice(0, 8))];
}

const unfolded = new Set();

function delegationsPane({ sessions }) {
  if (!sessions.length) return soft("No agent of this run had a session that could delegate.");
  const said = (title, text) => (text ? [el("h3", null, title), el("pre", null, text)] : []);
  return treeOf(sessions, (session) => el("details", {
    open: unfolded.has(session.id) ? "" : null,
    toggle: (event) => unfolded[event.target.open ? "add" : "delete"](session.id),
  },
  el("summary", { "data-id": session.id }, sessionLabel(session)),
  said("Reason", session.reason),
  session.turns.flatMap((turn) => [...said(`Turn ${turn.number}: ${turn.kind}`, turn.prompt), ...said("Reply", turn.reply), ...said("Error", turn.error)])));
}

let sessionsDrawn = "";

async function showSessions() {
  const sessions = await ask("sessions"), drawn = JSON.stringify(sessions);
  if (drawn === sessionsDrawn) return;
  sessionsDrawn = drawn;
  const button = (session) => el("button", { "data-id": session.id, click: () => choose({ session: session.id, open: "" }) }, sessionLabel(session));
  fill($("#sessions"), sessions.length ? treeOf(sessions, button) :
    el("p", { class: "soft" }, "There are no sessions outside analyses. ", el("code", null, "drover ask AGENT"), " starts one."));
}
