// The logs of a run or session. Lines are only ever added at the end, so that the reader's place and selection stay.

// Each role keeps this many lines. For a reader who has scrolled up none is dropped, and at twice as many none is added.
const LINES_PER_ROLE = 4000;

let lastLogs = null;

// logsPane is the same pane again if the reader comes back to it from another tab.
function logsPane(subject) {
  if (JSON.stringify(subject) !== JSON.stringify(lastLogs?.subject)) lastLogs = new LogsPane(subject);
  return lastLogs;
}

class LogsPane {
  cursor = {};
  // roles has the lines of each role, and logs the style and incomplete line of each log.
  roles = new Map();
  logs = new Map();
  // quietAt is the version of the data at which nothing more was to come.
  quietAt = null;
  scrolled = 0;
  wasAtEnd = true;

  constructor(subject) {
    this.subject = subject;
    this.notice = paneNotice();
    this.menu = el("select", { "aria-label": "Role", change: () => this.showRole() }, el("option", { value: "" }, "All roles"));
    this.launches = el("details", null, el("summary", null, el("span", null, "Launches")), el("div", { tabindex: 0 }, el("table", null, el("tbody"))));
    this.toEnd = el("button", { class: "away", click: () => this.jump() }, "To the end ↓");
    this.text = el("pre", { class: "log", tabindex: 0, role: "log", "aria-live": "off", "aria-label": "Log", scroll: () => this.noteScroll() });
    this.node = el("div", { class: "logs" }, this.notice, el("div", { class: "controls" }, this.launches, this.toEnd, this.menu), this.text);
  }

  atEnd() {
    return this.text.scrollTop + this.text.clientHeight >= this.text.scrollHeight - 20;
  }

  noteScroll() {
    Object.assign(this, { scrolled: this.text.scrollTop, wasAtEnd: this.atEnd() });
    this.toEnd.classList.toggle("away", this.wasAtEnd);
  }

  scrollTo(top) {
    this.text.scrollTop = top;
    this.noteScroll();
  }

  shown() {
    this.scrollTo(this.wasAtEnd ? this.text.scrollHeight : this.scrolled);
  }

  jump() {
    if (hasSelection(this.text)) getSelection().removeAllRanges();
    this.text.focus();
    this.scrollTo(this.text.scrollHeight);
  }

  hides(role) {
    return this.menu.value !== "" && role !== this.menu.value;
  }

  showRole() {
    for (const [role, lines] of this.roles) for (const line of lines) line.hidden = this.hides(role);
    this.scrollTo(this.text.scrollHeight);
  }

  // A reader who has not moved still follows if the pane has become smaller.
  follows() {
    const stayed = this.wasAtEnd && this.text.scrollTop >= this.scrolled;
    return (stayed || this.atEnd()) && !hasSelection(this.text);
  }

  async refresh() {
    const { version } = data, full = [...this.roles.values()].some((lines) => lines.length > 2 * LINES_PER_ROLE);
    if (this.quietAt === version || (full && !this.follows())) return;
    const news = await ask("logs", { ...this.subject, cursor: JSON.stringify(this.cursor) });
    await feed.press;
    // The cursor has not moved, so nothing is lost if the reader has left meanwhile.
    if (!this.node.checkVisibility()) return;
    const follows = this.follows();
    this.cursor = news.cursor;
    // A session goes on with no change to any row.
    this.quietAt = news.live || this.subject.session ? null : version;
    this.drawLaunches(news.launches);
    for (const passage of news.passages) this.add(passage);
    if (follows) this.dropOldest();
    this.scrollTo(follows ? this.text.scrollHeight : this.text.scrollTop);
  }

  drawLaunches(launches) {
    const row = (tag, cells) => el("tr", null, cells.map((cell) => el(tag, null, cell)));
    const took = ({ started, ended, ending }) => {
      if (ended) return span(Date.parse(ended) - Date.parse(started));
      return ending === "running" ? clock(Date.parse(started)) : "";
    };
    const title = launches.length ? `Launches (${grouped(launches.length)})` : "No launch is on record: none was needed yet, or the evidence is gone.";
    patch(this.launches.firstChild, el("span", null, title));
    patch(this.launches.querySelector("tbody"), row("th", ["Role", "Attempt", "Started", "Time", "Cost", "Outcome"]), launches.map((launch) =>
      row("td", [launch.role, String(launch.attempt || ""), dateTime(Date.parse(launch.started)), took(launch), launch.cost, launch.ending])));
  }

  add({ log: key, role = "", stream, lines, open }) {
    if (!this.roles.has(role)) {
      this.roles.set(role, []);
      if (role) this.menu.append(el("option", { value: role }, role));
    }
    const log = this.logs.get(key) ?? { pen: {}, open: null };
    if (key) this.logs.set(key, log);
    lines.forEach((text, i) => {
      // An incomplete line is drawn again where it stands, in the style that it began with.
      const incomplete = open && i === lines.length - 1;
      const line = log.open?.isConnected ? log.open : this.newLine(role, stream);
      line.replaceChildren(...coloured(text, incomplete ? { ...log.pen } : log.pen));
      log.open = incomplete ? line : null;
    });
  }

  newLine(role, stream) {
    const line = el("div", { class: stream, "data-role": role, hidden: this.hides(role) ? "" : null });
    this.roles.get(role).push(line);
    return this.text.appendChild(line);
  }

  dropOldest() {
    for (const lines of this.roles.values()) {
      const dropped = lines.splice(0, lines.length - LINES_PER_ROLE);
      for (const line of dropped) line.remove();
      if (!dropped.length) continue;
      // The oldest line that is left becomes the note, which so shows only with its role.
      Object.assign(lines[0], { className: "drover", textContent: "[earlier lines are left out; drover logs has them]" });
    }
  }
}
