// Targets side by side: their columns, and then their reports.

const MOST_COMPARED = 8;
const COMPARED_WIDTH = 260;

let comparisonDrawn = "";

// comparedTargets are those that were picked or, failing that, the few that the filter has left.
function comparedTargets({ sheet, rows }) {
  const picked = listIn(view.pick).map((identity) => sheet.byIdentity.get(identity)).filter(Boolean);
  if (picked.length) return picked;
  return rows.length <= MOST_COMPARED ? rows : [];
}

function reportCell(part) {
  const cell = el("td");
  if (!part?.result) return cell;
  const firstFile = ({ files }) => (files.length ? filePane(files[0], part) : []);
  detailOf(part).then(firstFile, (error) => soft(error.message)).then((content) => fill(cell, content));
  return cell;
}

function showComparison(sheet, targets) {
  const columns = shownColumns(sheet).slice(1), results = targets.map(({ parts }) => parts.map((part) => [part.key, part.result, part.status]));
  const drawn = JSON.stringify([results, view.pick, columns.map((column) => column.name)]);
  if (drawn === comparisonDrawn) return;
  comparisonDrawn = drawn;
  const heading = (target) => el("th", { scope: "col" }, el("div", { class: "picking" },
    el("button", { "data-id": target.identity, click: () => choose(sheet.opens(target)) }, nameOf(target.identity)),
    view.pick && el("button", { "aria-label": `Leave out ${target.identity}`, click: () => {
      choose({ pick: toggled(view.pick, target.identity) });
      focusStage();
    } }, "✕")));
  const line = (column) => {
    const differs = !column.own && bucketsOf(targets, column).length > 1;
    return targets.some(column.cell) && el("tr", { class: differs ? "differs" : null },
      el("th", { scope: "row" }, column.label, differs && el("span", { role: "img", "aria-label": "differs" }, " ≠")),
      targets.map((target) => el("td", null, contentOf(column, target))));
  };
  const reports = (method) => {
    const parts = targets.map((target) => target.parts.find((part) => part.method === method));
    return parts.some((part) => part?.result) && el("tr", null, el("th", { scope: "row" }, `Report of ${method}`), parts.map(reportCell));
  };
  const grid = el("table", null,
    el("thead", null, el("tr", null, el("th", { scope: "col" }, "Column"), targets.map(heading))),
    el("tbody", null, columns.map(line), sheet.methods.map(reports)));
  grid.style.width = `${(targets.length + 0.5) * COMPARED_WIDTH}px`;
  fill($("#compare"), targets.length > 0 && grid);
}
