// The sheet of findings, and the pane that shows one.

const STATES = ["new", "open", "dismissed", "resolved"];
// The colours of the ranks of severity, gravest first.
const SEVERITY_TONES = ["red", "red", "amber", "grey", "teal", "grey"];
// MOST_FIELDS keeps one finding with endless members from widening every row.
const MOST_FIELDS = 50;

const findings = new Part("findings", ({ results, notes, problem }) => {
  if (problem) throw new Error(problem);
  const byKey = new Map(), byRank = SEVERITY_TONES.map(() => []);
  for (const result of results) {
    Object.assign(result, partsOfKey(result.key));
    for (const finding of result.findings) byRank[finding.rank].push(findingRow(finding, result));
    byKey.set(result.key, result.findings);
  }
  return { rows: [].concat(...byRank), byKey, notes, sheets: new Map() };
});

function findingRow(finding, result) {
  finding.key = result.key;
  finding.identity = result.identity;
  finding.method = result.method;
  finding.params = result.params;
  finding.revision ??= result.revision;
  finding.closed = finding.state === "dismissed" || finding.state === "resolved";
  return finding;
}

function severityOf({ severity, rank }) {
  const label = el("span", { class: "status" }, severity);
  label.style.setProperty("--tone", `var(--${SEVERITY_TONES[rank]})`);
  return label;
}

const placeOf = ({ place, url }) => (url ? outward(url, place) : place);

// findingColumn makes a column for rows that are, or may have, a finding.
function findingColumn(name, findingOf = (row) => row) {
  const make = (label, cell, more) => ownColumn(name, label, (row) => findingOf(row) && cell(findingOf(row)), more);
  const first = (finding) => finding.evidence[0] ?? {};
  switch (name) {
    case "severity": return make("Severity", ({ severity, rank }) => (severity ? { text: severity, rank } : undefined),
      { padding: 16, draw: (row) => severityOf(findingOf(row)) });
    case "quote": return make("Quotation", (finding) => words(first(finding).quote), { draw: (_, cell) => el("code", null, cell.text) });
    case "url": return make("Link", (finding) => words(first(finding).url));
    case "path": return make("Place", ({ evidence }) => words(evidence.length > 1 ? evidence.map(({ place }) => place).join("; ") : evidence[0]?.place), {
      exported: [{ name: "evidence", cell: (row) => findingColumn("path", findingOf).cell(row) }, findingColumn("url", findingOf)],
      draw: (row) => {
        const { evidence } = findingOf(row), place = placeOf(evidence[0]);
        // The grid is one stop for the keyboard. The finding's pane has the link too.
        if (place instanceof Element) place.tabIndex = -1;
        return [place, evidence.length > 1 && soft(` +${evidence.length - 1}`)];
      },
    });
    default: return make("Id", (finding) => words(finding.id));
  }
}

// memberColumns are the list's columns or the findings' other fields, named apart from those that are taken.
function memberColumns(rows, member, prefix, taken) {
  const uses = new Map();
  for (const row of rows) for (const name in row[member]) uses.set(name, (uses.get(name) ?? 0) + 1);
  return [...uses.keys()].sort((a, b) => uses.get(b) - uses.get(a)).slice(0, MOST_FIELDS).map((field) => {
    const name = taken.some((column) => plainName(column.name) === plainName(field)) ? prefix + field : field;
    const cell = (row) => {
      const text = row[member] && Object.hasOwn(row[member], field) && row[member][field];
      return text && /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/.test(text) ? { text, number: Number(text) } : words(text);
    };
    return { name, label: name, cell };
  });
}

const methodColumn = ownColumn("method", "Method", (row) => ({ text: row.method }));
const ofMethod = (rows) => (view.method ? rows.filter((row) => row.method === view.method) : rows);

// findingSheet is null until the findings have come.
function findingSheet() {
  const all = findings.want();
  if (!all || all.sheets.has(view.method)) return all && all.sheets.get(view.method);
  const rows = ofMethod(all.rows), chipValues = Object.fromEntries(STATES.map((state) => [state, [state]]));
  const columns = [
    targetColumn,
    findingColumn("severity"),
    ownColumn("title", "Finding", (row) => words(row.title), { widest: 420 }),
    ownColumn("state", "State", (row) => ({ text: row.state }), { padding: 16, draw: (row) => statusOf(row.state) }),
    findingColumn("path"),
    ownColumn("rule", "Rule", (row) => words(row.rule)),
    findingColumn("quote"),
    methodColumn,
    ownColumn("dismissed_because", "Dismissed because", (row) => words(row.reason)),
    findingColumn("id"),
  ];
  columns.push(...memberColumns(rows, "params", "params.", columns));
  columns.push(...memberColumns(rows, "fields", "finding.", columns));
  const sheet = {
    noun: "finding", rows, columns, notes: all.notes, related: targetColumnsForOthers,
    chips: { name: "state", values: STATES, of: (row) => chipValues[row.state] },
    isOpen: (row) => row.id === view.finding && row.key === view.open,
    opens: (row) => ({ open: row.key, finding: row.id, tab: "" }),
  };
  all.sheets.set(view.method, sheet);
  return sheet;
}

// findingColumnsForTargets lets a filter keep the targets that have such a finding. Only its state asks for a closed one.
function findingColumnsForTargets() {
  const sheet = findingSheet();
  if (!sheet) return findings.problem ? [] : null;
  const { byKey } = findings.value;
  return sheet.columns.map((column) => ({
    name: column.name, related: true,
    some: (target, holds) => target.parts.some((part) => byKey.get(part.key)?.some((finding) => (
      (column.name === "state" || !finding.closed) && holds(column.cell(finding))))),
  }));
}

function openFinding() {
  if (view.show === "changes") return changes.value?.rows.find((row) => row.key === view.open && row.finding?.id === view.finding)?.finding;
  return findings.want()?.byKey.get(view.open)?.find((finding) => finding.id === view.finding);
}

function findingPane(finding) {
  const remark = (text) => el("p", { class: "notice" }, text), members = { ...finding.params, ...finding.fields };
  return el("div", { class: "finding" },
    el("h3", null, finding.title),
    el("div", { class: "facts" }, finding.severity && severityOf(finding), statusOf(finding.state),
      finding.rule && el("span", null, finding.rule), el("code", null, finding.id)),
    finding.reason && remark(finding.lapsed ? `Its code has changed since it was dismissed: ${finding.reason}` : `Dismissed: ${finding.reason}`),
    finding.unconfirmed && remark("The latest analysis could not see its file, and so did not confirm it."),
    finding.evidence.flatMap((evidence) => [
      evidence.place && el("h4", null, placeOf(evidence)),
      evidence.quote && el("pre", null, evidence.quote),
      live && citesLines(evidence.place) && citedLines({ key: finding.key, place: evidence.place, revision: finding.revision }),
    ]),
    Object.keys(members).length > 0 && record(members));
}
