// The sheet of what has changed in the results: a row for each result, field or finding.

const CHANGES = ["added", "removed", "changed", "new", "resolved", "regraded", "dismissed", "reopened"];

const changes = new Part("changes", ({ results, problem, ...about }) => {
  if (problem) throw new Error(problem);
  const rows = [];
  for (const result of results) {
    const { method, identity } = Object.assign(result, partsOfKey(result.key));
    const add = (change, kind, what, before, after, finding) => rows.push({
      id: `${result.key} ${kind} ${change} ${finding?.id ?? what}`, key: result.key, method, identity, change, kind, what, before, after, finding,
    });
    if (result.change !== "changed") add(result.change, "result", "The result");
    else if (!result.fields.length && !result.findings.length) add("changed", "files", result.files.join(", "));
    for (const { name, before, after } of result.fields) add("changed", "field", name, before, after);
    for (const finding of result.findings) {
      add(finding.change, "finding", finding.title, finding.was, finding.was && finding.severity, findingRow(finding, result));
    }
  }
  return { ...about, rows, sheets: new Map() };
});

// changeSheet is null until the changes have come.
function changeSheet() {
  const all = changes.want(live ? { since: view.since } : {});
  if (!all || all.sheets.has(view.method)) return all && all.sheets.get(view.method);
  const text = (name, label, more) => ownColumn(name, label, (row) => words(row[name]), more);
  const ofFinding = (name) => findingColumn(name, (row) => row.finding);
  let chosen;
  const sheet = {
    noun: "change", rows: ofMethod(all.rows), notes: [baselineOf(all), ...all.notes], related: targetColumnsForOthers,
    columns: [
      targetColumn, text("change", "Change", { padding: 16, draw: (row) => statusOf(row.change) }), text("kind", "Kind"),
      text("what", "What", { widest: 420 }), text("before", "Before"), text("after", "After"),
      ofFinding("severity"), ofFinding("path"), methodColumn,
    ],
    chips: { name: "change", values: CHANGES, of: (row) => [row.change] },
    isOpen: (row) => row.key === view.open && (row.finding?.id ?? "") === view.finding && (chosen?.key !== row.key || chosen === row),
    opens: (row) => {
      chosen = row;
      return { open: row.key, finding: row.finding?.id ?? "", tab: row.kind === "field" ? "/summary.json" : "" };
    },
  };
  all.sheets.set(view.method, sheet);
  return sheet;
}

function baselineOf({ asked, since, refreshed }) {
  return [
    `Since ${asked || "the last batch began"}, ${since ? `at commit ${since.slice(0, 8)}` : "before the first commit"}.`,
    refreshed > 0 && `Made again and saying the same: ${count(refreshed, "result")}.`,
    !live && "For another commit or date, write the page with drover report --since.",
  ].filter(Boolean).join(" ");
}

$("#since").addEventListener("change", (event) => choose({ since: event.target.value.trim() }));
