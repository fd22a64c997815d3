// Which columns are shown, how wide, and the menus that choose and group by them.

const WIDEST_COLUMN = 260;

// usefulColumns are those that say something about the rows, each with its longest text and its scale.
function usefulColumns(sheet) {
  sheet.useful ??= sheet.columns.flatMap((column) => {
    let longest = "", numbers = 0, texts = 0, least = Infinity, most = -Infinity, first, varies = false;
    for (const row of sheet.rows) {
      const cell = column.cell(row);
      if (!cell) continue;
      first ??= cell;
      varies ||= cell.text !== first.text;
      if (cell.text.length > longest.length) longest = cell.text;
      if (cell.number !== undefined) {
        numbers++;
        least = Math.min(least, cell.number);
        most = Math.max(most, cell.number);
      } else if (cell.kind !== "unknown") {
        texts++;
      }
    }
    const idle = column.own && !varies && (column.name === "method" || (column.name === "cost" && first?.number === 0));
    if (!first || idle) return [];
    const numeric = numbers >= texts;
    // A column of smaller numbers may hold years.
    const grouping = !column.own && Math.max(most, -least) >= 10000;
    return { ...column, longest, numeric, grouping, scale: numeric && least >= 0 && most > least && Number.isFinite(most) ? most : 0 };
  });
  return sheet.useful;
}

function shownColumns(sheet) {
  const hidden = listIn(view.hide);
  return usefulColumns(sheet).filter((column, i) => i === 0 || !hidden.includes(column.name));
}

function columnWidth(column) {
  const content = widthOf(column.grouping ? grouped(column.longest) : column.longest, "600 13.5px") + (column.padding ?? 0);
  const widest = column.name === "target" ? clamp(innerWidth * 0.25, 176, 340) : column.widest ?? WIDEST_COLUMN;
  return Math.ceil(Math.min(widest, 26 + Math.max(content, widthOf(`${column.label} ↓`, "600 12.5px"))));
}

// contentOf is what a row shows in a column.
function contentOf(column, row, cell = column.cell(row)) {
  if (!cell) return "";
  if (column.draw) return column.draw(row, cell);
  if (cell.kind === "unknown" || (cell.kind === "b" && cell.text === "false")) return soft(cell.text);
  return column.grouping && cell.number !== undefined ? grouped(cell.text) : cell.text;
}

// drawColumnMenus leaves unchanged menus alone, since one may be open.
function drawColumnMenus(sheet) {
  const columns = usefulColumns(sheet), names = columns.slice(1).map((column) => column.name), hidden = listIn(view.hide);
  const drawn = JSON.stringify([sheet.noun, names]), others = () => listIn(view.hide).filter((name) => !names.includes(name));
  if ($("#columns").dataset.drawn !== drawn) {
    $("#columns").dataset.drawn = drawn;
    fill($("#columns"),
      el("div", null, action("All", () => choose({ hide: others().join("\n") })), action("None", () => choose({ hide: [...others(), ...names].join("\n") }))),
      columns.slice(1).map(({ name, label, method }) => el("label", null,
        el("input", { type: "checkbox", value: name, change: () => choose({ hide: toggled(view.hide, name) }) }), label, method && soft(method))));
    fill($("#group"), el("option", { value: "" }, "No groups"), columns.map(({ name, label }) => el("option", { value: name }, `Group by ${label}`)));
  }
  for (const box of $("#columns").querySelectorAll("input")) box.checked = !hidden.includes(box.value);
  const group = columns.some((column) => column.name === view.group) ? view.group : "";
  if ($("#group").value !== group) $("#group").value = group;
}

$("#group").addEventListener("change", (event) => choose({ group: event.target.value }));
for (const type of ["pointerdown", "focusin"]) {
  addEventListener(type, (event) => {
    if (!$("#chooser").contains(event.target)) $("#chooser").open = false;
  });
}
