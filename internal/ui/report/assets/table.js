// The table of a sheet, which has elements only for the rows in sight.

const ROW_HEIGHT = 34;
const SPARE_ROWS = 8;
// MOST_PRINTED is about a hundred pages. A browser stalls on many more.
const MOST_PRINTED = 5000;

// lines are the rows and the headings of their groups. cursor is the id of one.
const table = { scroller: $("#table"), grid: $("#table table"), sheet: null, columns: [], lines: [], cursor: "", drawn: "", printing: false };

function showTable(sheet, rows) {
  const arrived = sheet.noun !== table.sheet?.noun, columns = shownColumns(sheet), widths = columns.map(columnWidth);
  Object.assign(table, { sheet, columns, lines: withGroups(sheet, rows), drawn: "" });
  table.grid.setAttribute("aria-label", `${sheet.noun}s`);
  table.grid.setAttribute("aria-rowcount", table.lines.length + 1);
  table.grid.style.width = `${widths.reduce((sum, width) => sum + width, 0)}px`;
  fill($("#table colgroup"), widths.map((width) => {
    const col = el("col");
    col.style.width = `${width}px`;
    return col;
  }));
  fill($("#table thead"), columns.length > 0 && el("tr", null, columns.map(heading)));
  followOpenRow();
  if (arrived && view.open) scrollToCursor();
}

function heading(column) {
  const now = view.sort.slice(1) === column.name ? view.sort[0] : "";
  const order = column.numeric ? "-+" : "+-";
  const next = now ? order[order.indexOf(now) + 1] : order[0];
  const click = (event) => {
    choose({ sort: next ? next + column.name : "" });
    // After a click the keys are for the rows. Who came by keyboard stays, to reverse the order.
    if (event.detail > 0) table.grid.focus({ preventScroll: true });
  };
  const title = column.method ? `${column.label}, of ${column.method}` : column.label;
  return el("th", { scope: "col", class: column.numeric ? "number" : null, "aria-sort": { "+": "ascending", "-": "descending" }[now] },
    el("button", { "data-id": column.name, title, click }, column.label));
}

function redrawRows() {
  table.drawn = "";
  drawRows();
}

function drawRows() {
  const { scroller, lines } = table;
  const inSight = Math.ceil(scroller.clientHeight / ROW_HEIGHT);
  const first = clamp(Math.floor(scroller.scrollTop / ROW_HEIGHT), 0, lines.length - inSight);
  const from = table.printing ? 0 : Math.max(0, first - SPARE_ROWS);
  const to = Math.min(lines.length, table.printing ? MOST_PRINTED : first + inSight + SPARE_ROWS);
  const drawn = `${from} ${to} ${table.cursor}`;
  if (drawn === table.drawn) return;
  table.drawn = drawn;
  const spacer = (n) => {
    const tr = el("tr", { class: "spacer", "aria-hidden": true }, el("td"));
    tr.style.height = `${n * ROW_HEIGHT}px`;
    return tr;
  };
  table.grid.removeAttribute("aria-activedescendant");
  fill($("#table tbody"), spacer(from), lines.slice(from, to).map((line, i) => drawLine(line, from + i)), spacer(lines.length - to));
}

function drawLine(line, index) {
  const selected = line.id === table.cursor, id = `row-${index}`;
  if (selected) table.grid.setAttribute("aria-activedescendant", id);
  const click = (event) => {
    if (event.target.matches(".pick")) pickLine(line);
    else if (!event.target.closest("a")) openLine(line);
    table.grid.focus({ preventScroll: true });
  };
  const attributes = { id, class: line.group && "group", "aria-rowindex": index + 2, "aria-selected": selected, click };
  if (!line.group) return el("tr", attributes, table.columns.map((column) => drawCell(column, line)));
  const { cell, rows } = line.group, label = el("b", null, cell?.text ?? `No ${line.column.label.toLowerCase()}`);
  return el("tr", attributes, el("td", { colspan: table.columns.length }, el("span", null, label, soft(count(rows.length, table.sheet.noun)))));
}

function drawCell(column, row) {
  const cell = column.cell(row), td = el("td", { class: column.numeric ? "number" : null }, contentOf(column, row, cell));
  if (cell?.text.length > 20) td.title = cell.text;
  if (column.scale && cell?.number > 0) {
    td.classList.add("gauge");
    td.style.setProperty("--share", cell.number / column.scale);
  }
  return td;
}

// openLine opens a row, or narrows the filter to a group.
function openLine(line) {
  table.cursor = line.id;
  if (line.group) choose({ q: narrowed(termFor(line.column, line.group.cell)) }, { remember: true });
  else choose({ ...table.sheet.opens(line), session: "" });
}

function pickLine(line) {
  if (line?.parts) choose({ pick: toggled(view.pick, line.identity) });
}

const cursorIndex = () => (table.cursor ? table.lines.findIndex((line) => line.id === table.cursor) : -1);

// followOpenRow puts the cursor on a row that was opened by other means, such as the address.
function followOpenRow() {
  const isOpen = (line) => line && !line.group && table.sheet.isOpen(line);
  if (view.open && !isOpen(table.lines[cursorIndex()])) table.cursor = table.lines.find(isOpen)?.id ?? table.cursor;
  drawRows();
}

function scrollToCursor() {
  const { scroller } = table, index = cursorIndex();
  if (index >= 0) scroller.scrollTop = clamp(scroller.scrollTop, (index + 2) * ROW_HEIGHT - scroller.clientHeight, index * ROW_HEIGHT);
  drawRows();
}

// moveCursor goes up or down, and takes an open detail along.
function moveCursor(by) {
  const { lines } = table;
  if (!lines.length) return;
  let index = clamp(cursorIndex() + by, 0, lines.length - 1);
  if (view.open && lines[index].group) index += by < 0 && index > 0 ? -1 : 1;
  table.cursor = lines[index].id;
  scrollToCursor();
  if (view.open) openLine(lines[index]);
}

table.grid.addEventListener("keydown", (event) => {
  const page = Math.floor(table.scroller.clientHeight / ROW_HEIGHT) - 1, line = table.lines[cursorIndex()];
  const by = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity }[event.key];
  if (by) {
    event.preventDefault();
    table.grid.focus({ preventScroll: true });
    moveCursor(by);
  } else if (event.target === table.grid && event.key === "Enter" && table.lines.length) {
    openLine(line ?? table.lines[0]);
    $("#pane").focus();
  } else if (event.target === table.grid && event.key === " ") {
    event.preventDefault();
    pickLine(line);
  }
});
table.scroller.addEventListener("scroll", drawRows, { passive: true });
new ResizeObserver(drawRows).observe(table.scroller);
