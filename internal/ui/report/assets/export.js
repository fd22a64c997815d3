// The ways in which the rows that match leave the page: as a file, on the clipboard and on paper.

// inert makes text that no spreadsheet takes for a formula. It is field.inert of csv.go, and a test holds them equal.
function inert(text) {
  const cell = text.replace(/[^\P{Cc}\t\r\n]/gu, "\ufffd");
  return /^\p{White_Space}*[=+\-@＝＋－＠]/u.test(cell) ? `'${cell}` : cell;
}

// tableText is the table as it is filtered, ordered and chosen, with plain numbers.
function tableText(separator) {
  const columns = table.columns.flatMap((column) => column.exported ?? column);
  const textOf = (column, cell) => {
    if (cell?.number === undefined) return inert(cell?.text ?? "");
    return column.own ? String(cell.number) : cell.text;
  };
  const field = (text) => (/^\s|["\r\n]/.test(text) || text.includes(separator) ? `"${text.replaceAll('"', '""')}"` : text);
  const records = [
    columns.map((column) => inert(column.exportedAs ?? column.name)),
    ...table.lines.filter((line) => !line.group).map((row) => columns.map((column) => textOf(column, column.cell(row)))),
  ];
  return records.map((record) => `${record.map(field).join(separator)}\n`).join("");
}

$("#export").addEventListener("click", () => {
  const KEEP_FILE_FOR = 60000;
  // Excel needs the byte-order mark to read UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", tableText(",")], { type: "text/csv;charset=utf-8" }));
  el("a", { href, download: `${data.overview.workspace}-${table.sheet.noun}s.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_FOR);
});

// A selection from the headings to the last row that is drawn stands also for the rows that are not.
addEventListener("copy", (event) => {
  const ends = [$("#table thead"), $("#table tbody .spacer:last-child")?.previousSibling];
  if ($("#table").hidden || !ends.every((end) => end && getSelection().containsNode(end, true))) return;
  event.clipboardData.setData("text/plain", tableText("\t"));
  event.preventDefault();
});

let scrolledBeforePrinting = 0;

addEventListener("beforeprint", () => {
  const rest = table.lines.length - MOST_PRINTED;
  scrolledBeforePrinting = table.scroller.scrollTop;
  table.printing = !$("#table").hidden && $("#detail").hidden;
  fill($("#table caption"), view.q && `Filter: ${view.q}. `, rest > 0 && `The last ${count(rest, "row")} are not printed; Export CSV has them all.`);
  $("#table caption").hidden = false;
  drawRows();
});
addEventListener("afterprint", () => {
  table.printing = false;
  $("#table caption").hidden = true;
  drawRows();
  table.scroller.scrollTop = scrolledBeforePrinting;
});
