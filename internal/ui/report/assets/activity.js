// Sessions and delegation trees, and the tabs that only the live page has.

// activityTabs are the tabs of a run or a session. Their panes keep themselves up to date.
function activityTabs(subject) {
  const logs = { id: "logs", label: "Logs", content: subject, draw: () => follow(logsPane(subject)) };
  const delegations = { id: "delegations", label: "Delegations", content: subject, draw: () => follow(delegationsPane(subject)) };
  return subject.session ? [delegations, logs] : [logs, delegations];
}

// following is the pane that was shown last. A pane has a node, a notice, and a refresh that draws
// into that node alone: so an answer that comes late cannot show under another target's name.
let following = null;

function follow(pane) {
  following = pane;
  queueMicrotask(() => {
    pane.shown?.();
    refreshPane();
  });
  return pane.node;
}

async function refreshPane() {
  const pane = following;
  if (!pane?.node.checkVisibility() || pane.asking) return;
  pane.asking = true;
  const problem = await pane.refresh().then(() => "", (error) => error.message);
  // The header tells of a server that is gone.
  Object.assign(pane.notice, { textContent: problem, hidden: !problem || problem === NO_ANSWER });
  pane.asking = false;
}

const paneNotice = () => el("p", { class: "notice", "data-status": "failed", hidden: "" });
const costOf = ({ cost }) => (cost === "unknown" ? "cost unknown" : cost);
const shortID = (session) => el("code", { class: "soft" }, session.id.slice(0, 8));

// growTree nests sessions, of which parents come first, and keeps the items that it made before.
function growTree(root, sessions, make, draw) {
  const items = new Map([...root.querySelectorAll("li")].map((item) => [item.dataset.session, item]));
  const listed = new Set(sessions.map((session) => session.id));
  for (const [id, item] of items) if (!listed.has(id)) item.remove();
  for (const session of sessions) {
    if (!items.has(session.id)) {
      items.set(session.id, el("li", { "data-session": session.id }, make(session), el("ul", { class: "tree" })));
      (items.get(session.parent)?.lastChild ?? root).append(items.get(session.id));
    }
    draw(items.get(session.id).firstChild, session);
  }
}

function sessionLabel(session) {
  const link = session.delivery ?? (session.parent && "synchronous");
  return [el("b", null, session.agent), statusOf(session.status), link && soft(link), soft(count(session.turns.length, "turn")),
    soft(costOf(session)), soft(dateTime(Date.parse(session.created_at))), shortID(session), el("span", { class: "gist" }, session.gist)];
}

function turnsOf(session, family) {
  const said = (title, text) => text && el("div", null, el("h3", null, title), el("pre", null, text));
  return session.turns.flatMap((turn) => {
    const children = family.filter((child) => turn.delivers?.includes(child.delegation));
    const from = children.map((child) => `${child.agent} ${child.id.slice(0, 8)}`).join(", ");
    return [el("h3", null, `Turn ${turn.number}: ${turn.kind}${from && ` from ${from}`}`), turn.prompt && el("pre", null, turn.prompt),
      said("Reply", turn.reply), said("Error", turn.error)];
  });
}

function delegationsPane(subject) {
  const notice = paneNotice(), remarks = el("div"), tree = el("ul", { class: "tree" });
  const make = (session) => el("details", { open: session.id === subject.session ? "" : null }, el("summary"), el("div"));
  async function refresh() {
    const family = await ask("family", subject), [root] = family;
    await feed.press;
    patch(remarks, !root && soft("No agent of this run had a session that could delegate."),
      root?.advice && el("p", { class: "notice", "data-status": root.status }, withCommands(root.advice)));
    growTree(tree, family, make, (details, session) => {
      patch(details.firstChild, sessionLabel(session));
      patch(details.lastChild, session.reason && el("p", { class: "soft" }, session.reason), turnsOf(session, family));
    });
  }
  return { node: el("div", { class: "family" }, notice, remarks, tree), notice, refresh };
}

const sessionsTree = el("ul", { class: "tree" });

async function showSessions() {
  const sessions = await ask("sessions");
  await feed.press;
  const make = (session) => el("button", { click: () => choose({ session: session.id, open: "" }) });
  growTree(sessionsTree, sessions, make, (button, session) => patch(button, sessionLabel(session)));
  if (!sessions.length) {
    patch($("#sessions"), el("p", { class: "soft" }, withCommands("There are no sessions outside analyses. `drover ask AGENT` starts one.")));
  } else if (!sessionsTree.isConnected) {
    fill($("#sessions"), sessionsTree);
  }
}
