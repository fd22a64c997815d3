// The live page's requests to its server, and what it draws again as time passes.

const POLL_EVERY = 2000;
// A request that has taken SILENT_AFTER is worth a notice, and one that has taken GIVE_UP_AFTER is made anew.
const SILENT_AFTER = 4000;
const GIVE_UP_AFTER = 60000;
// A press that has lasted longer is no click, or its end was missed.
const LONGEST_PRESS = 5000;
const NO_ANSWER = "drover serve does not answer. The page goes on when it does.";
const STRANGER = "Another program has this page's port, and is told nothing. Open the address that drover serve prints.";

// asked is when the poll under way began, or 0. problem is why the page is not up to date.
const feed = { secret: "", pass: "", asked: 0, problem: "", work: null, press: null };

const hex = (bytes) => [...new Uint8Array(bytes)].map((byte) => byte.toString(16).padStart(2, "0")).join("");

async function sign(text) {
  const bytes = (string) => new TextEncoder().encode(string);
  const key = await crypto.subtle.importKey("raw", bytes(feed.secret), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return hex(await crypto.subtle.sign("HMAC", key, bytes(text)));
}

// usePass also puts the pass in the tab's address, which a reload sends to whoever has the port by then.
function usePass(pass) {
  feed.pass = pass;
  if (location.pathname !== `/${pass}/`) history.replaceState(null, "", `/${pass}/${location.hash}`);
}

// fetchProven returns only an answer from a server that knows the secret, and takes up
// the pass for that start of it. The secret itself is never sent: web/pass.go says why.
async function fetchProven(path) {
  const challenge = hex(crypto.getRandomValues(new Uint8Array(16)));
  const options = { headers: { "Drover-Challenge": challenge }, signal: AbortSignal.timeout(GIVE_UP_AFTER) };
  const response = await fetch(path, options).catch(() => Promise.reject(new Error(NO_ANSWER)));
  const start = response.headers.get("Drover-Start");
  if (response.headers.get("Drover-Proof") !== await sign(`proof ${start} ${challenge}`)) throw new Error(STRANGER);
  usePass(await sign(`pass ${start}`));
  return response;
}

async function ask(path, query) {
  const send = () => fetchProven(`/${feed.pass}/api/${path}?${new URLSearchParams(query)}`);
  let response = await send();
  // The pass was for an earlier start of the server.
  if (response.status === 403) response = await send();
  if (!response.ok) throw new Error(await response.text());
  return response.status === 204 ? null : response.json();
}

// A click is lost if its element is replaced between press and release. So what
// the reader did not ask for is drawn only after `await feed.press`.
function notePress(...endings) {
  const press = new Promise((resolve) => {
    const listening = new AbortController();
    const release = () => {
      listening.abort();
      // The click follows its release at once.
      setTimeout(() => {
        if (feed.press === press) feed.press = null;
        resolve();
      });
    };
    for (const name of endings) addEventListener(name, release, { capture: true, signal: listening.signal });
    setTimeout(release, LONGEST_PRESS);
  });
  feed.press = press;
}

function hasSelection(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

// poll draws only what changed, and asks nothing while the page is out of sight.
async function poll() {
  if (!document.hidden || !data.overview) {
    feed.asked = Date.now();
    try {
      await catchUp();
    } catch (error) {
      feed.problem = error.message;
      drawHeader();
    }
    feed.asked = 0;
  }
  setTimeout(poll, POLL_EVERY);
}

async function catchUp() {
  const [update, work] = await Promise.all([ask("table", { since: data.version }), ask("work")]);
  const wasControlled = data.overview?.controller_running;
  await feed.press;
  Object.assign(feed, { work, problem: "", asked: 0 });
  if (update) {
    take(update);
    draw();
  } else {
    drawHeader();
    if (view.show === "timeline" && data.overview.counts.running) drawStage();
    if (view.show === "sessions") await showSessions();
    if (panel.unfinished) showDetail();
  }
  refreshPane();
  await refreshAdvice(wasControlled !== data.overview.controller_running);
}

// refreshAdvice is needed because advice depends on more than its row: on the controller, and on living processes.
async function refreshAdvice(controllerChanged) {
  const { row, detail } = panel;
  if (!row || row.key !== view.open || !(controllerChanged || row.status === "attention")) return;
  const { next } = await detailOf(row);
  if (row !== panel.row || JSON.stringify(next) === JSON.stringify(detail.next)) return;
  panel.row = null;
  showDetail();
}

// clock is the time since a moment, and keeps going.
const clock = (since) => el("span", { "data-since": since }, wholeSeconds(Date.now() - since));
const wholeSeconds = (milliseconds) => (milliseconds < 1000 ? "0s" : span(milliseconds));

// clockOf is how long a row's run took, or has taken so far.
function clockOf(row) {
  if (live && row.status === "running" && row.started) return clock(row.started);
  const took = endOf(row) - row.started;
  return took >= 0 && span(took);
}

// tick keeps the clocks going, and notices a server that has fallen silent.
function tick() {
  if (document.hidden || feed.press) return;
  if (feed.asked && Date.now() - feed.asked > SILENT_AFTER) feed.problem ||= NO_ANSWER;
  drawHeader();
  for (const node of document.querySelectorAll("[data-since]")) node.textContent = wholeSeconds(Date.now() - node.dataset.since);
  if (data.overview?.counts.running && view.show === "table" && !hasSelection($("#table"))) redrawRows();
}

if (live) {
  // Any page from this port could read the browser's storage, so the secret is kept in memory alone.
  const credentials = $("#credentials");
  credentials.remove();
  feed.secret = credentials.dataset.secret;
  usePass(credentials.dataset.pass);
  addEventListener("pointerdown", () => notePress("pointerup", "pointercancel", "contextmenu"), true);
  addEventListener("keydown", (event) => event.key === " " && notePress("keyup"), true);
  setInterval(tick, 1000);
}
