// The table, which has elements only for the rows in sight.

const ROW_HEIGHT = 34;
const SPARE_ROWS = 8;

const table = { scroller: $("#table"), grid: $("#table table"), columns: [], rows: [], cursor: "", drawn: "" };

// measured returns the columns that say something about the rows, each with a width and a scale.
function measured(columns, rows) {
  const manyMethods = rows.some((row) => row.method !== rows[0].method);
  return columns.flatMap((column) => {
    let longest = "", numbers = 0, texts = 0, least = Infinity, most = -Infinity, filled = false;
    for (const row of rows) {
      const cell = column.cell(row);
      if (!cell) continue;
      filled ||= column.name !== "cost" || cell.number !== 0;
      if (cell.text.length > longest.length) longest = cell.text;
      if (cell.number !== undefined) [numbers, least, most] = [numbers + 1, Math.min(least, cell.number), Math.max(most, cell.number)];
      else if (cell.kind !== "unknown") texts++;
    }
    if (!filled || (column.name === "method" && !manyMethods)) return [];
    const numeric = numbers >= texts;
    // A column of smaller numbers may hold years.
    const grouping = !column.own && Math.max(most, -least) >= 10000;
    const content = widthOf(grouping ? grouped(longest) : longest, "600 13.5px") + (column.name === "status" ? 16 : 0);
    const widest = column.name === "target" ? clamp(innerWidth * 0.5, 180, 360) : column.name === "note" ? 520 : 260;
    const width = Math.ceil(Math.min(widest, 26 + Math.max(content, widthOf(`${column.label} ↓`, "600 12.5px"))));
    return { ...column, numeric, grouping, width, scale: numeric && least >= 0 && most > least && Number.isFinite(most) ? most : 0 };
  });
}

function showTable(columns, rows) {
  const first = !table.columns.length && rows.some((row) => row.key === table.cursor);
  Object.assign(table, { columns, rows });
  table.grid.setAttribute("aria-rowcount", rows.length + 1);
  table.grid.style.width = `${columns.reduce((sum, column) => sum + column.width, 0)}px`;
  fill($("#table colgroup"), columns.map((column) => {
    const col = el("col");
    col.style.width = `${column.width}px`;
    return col;
  }));
  fill($("#table thead"), el("tr", null, columns.map(heading)));
  redrawRows();
  if (first) moveCursor(0);
}

function heading(column) {
  const now = view.sort.slice(1) === column.name ? view.sort[0] : "";
  const order = column.numeric ? "-+" : "+-";
  const next = now ? order[order.indexOf(now) + 1] : order[0];
  const click = () => choose({ sort: next ? next + column.name : "" });
  return el("th", { scope: "col", class: column.numeric ? "number" : null, "aria-sort": { "+": "ascending", "-": "descending" }[now] },
    el("button", { "data-id": column.name, title: column.label, click }, column.label));
}

function redrawRows() {
  table.drawn = "";
  drawRows();
}

function drawRows() {
  const { scroller, rows } = table;
  const inSight = Math.ceil(scroller.clientHeight / ROW_HEIGHT);
  const first = clamp(Math.floor(scroller.scrollTop / ROW_HEIGHT), 0, rows.length - inSight);
  const from = Math.max(0, first - SPARE_ROWS), to = Math.min(rows.length, first + inSight + SPARE_ROWS);
  const drawn = `${from} ${to} ${table.cursor}`;
  if (drawn === table.drawn) return;
  table.drawn = drawn;
  const spacer = (n) => {
    const tr = el("tr", { class: "spacer", "aria-hidden": true }, el("td"));
    tr.style.height = `${n * ROW_HEIGHT}px`;
    return tr;
  };
  table.grid.removeAttribute("aria-activedescendant");
  fill($("#table tbody"), spacer(from), rows.slice(from, to).map((row, i) => drawRow(row, from + i)), spacer(rows.length - to));
}

function drawRow(row, index) {
  const selected = row.key === table.cursor, id = `row-${index}`;
  if (selected) table.grid.setAttribute("aria-activedescendant", id);
  return el("tr", { id, "aria-rowindex": index + 2, "aria-selected": selected, click: () => choose({ open: row.key, session: "" }) },
    table.columns.map((column) => drawCell(column, row)));
}

function drawCell(column, row) {
  const cell = column.cell(row), td = el("td", { class: column.numeric ? "number" : null });
  if (!cell) return td;
  if (cell.text.length > 20) td.title = cell.text;
  if (column.name === "target") {
    const cut = cell.text.lastIndexOf("/", cell.text.replace(/\/v\d+$/, "").length - 1) + 1;
    td.append(el("div", { class: "identity" }, soft(cell.text.slice(0, cut)), el("b", null, cell.text.slice(cut))));
  } else if (column.name === "status") {
    td.title = row.reason ?? "";
    td.append(statusOf(cell.text));
  } else if (cell.kind === "unknown" || (cell.kind === "b" && cell.text === "false") || column.name === "note") {
    td.append(soft(cell.text));
  } else {
    td.append(column.grouping && cell.number !== undefined ? grouped(cell.text) : cell.text);
  }
  if (column.scale && cell.number > 0) {
    td.classList.add("gauge");
    td.style.setProperty("--share", cell.number / column.scale);
  }
  return td;
}

// moveCursor goes up or down, and takes an open detail along.
function moveCursor(by) {
  const { scroller, rows } = table;
  if (!rows.length) return;
  const index = clamp(rows.findIndex((row) => row.key === table.cursor) + by, 0, rows.length - 1);
  table.cursor = rows[index].key;
  scroller.scrollTop = clamp(scroller.scrollTop, (index + 2) * ROW_HEIGHT - scroller.clientHeight, index * ROW_HEIGHT);
  drawRows();
  if (view.open) choose({ open: table.cursor });
}

table.grid.addEventListener("keydown", (event) => {
  const page = Math.floor(table.scroller.clientHeight / ROW_HEIGHT) - 1;
  const by = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity }[event.key];
  if (by) {
    event.preventDefault();
    moveCursor(by);
  } else if (event.key === "Enter" && event.target === table.grid && table.cursor) {
    choose({ open: table.cursor, session: "" });
    $("#pane").focus();
  }
});
table.scroller.addEventListener("scroll", drawRows, { passive: true });
new ResizeObserver(drawRows).observe(table.scroller);
