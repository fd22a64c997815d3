// The targets, where they come from, and how they are filtered and sorted.

const embedded = $("#data");
const live = !embedded;

const data = { overview: null, version: 0, rows: new Map() };

// view is what the reader chose. It is kept in the address.
const view = { show: "table", q: "", method: "", status: "", sort: "", open: "", session: "", tab: "" };

function take({ rows, version, whole, ...overview }) {
  if (whole) data.rows.clear();
  rows.forEach((row, position) => {
    const colon = row.key.indexOf(":");
    row.method = row.key.slice(0, colon);
    row.identity = row.key.slice(colon + 1);
    row.position = position;
    row.cells = new Map(row.cells?.map(([name, text, kind]) => [name, kind === "n" ? { text, number: Number(text) } : { text, kind }]));
    data.rows.set(row.key, row);
  });
  Object.assign(data, { overview, version });
}

async function detailOf(row) {
  if (live) return ask("detail", { key: row.key });
  const size = Number(embedded.dataset.rowsPerParcel);
  const parcel = document.querySelectorAll("script.parcel")[Math.floor(row.position / size)];
  let json = parcel.textContent;
  if (parcel.type === "application/gzip") {
    const packed = new Blob([Uint8Array.from(atob(json), (byte) => byte.charCodeAt(0))]);
    json = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).text();
  }
  return JSON.parse(json)[row.position % size];
}

// endOf is when a row's run ended or, while it lasts, the present.
function endOf(row) {
  if (row.status !== "running") return row.ended;
  return Math.max(row.started, live ? Date.now() : Date.parse(data.overview.generated_at));
}

const words = (text) => (text ? { text } : undefined);
const amount = (number, word) => (Number.isFinite(number) ? { number, text: word(number) } : undefined);

// A column's cell(row) is its text and perhaps its number, or undefined.
function allColumns() {
  const own = (name, label, cell) => ({ name, label, cell, own: true });
  return [
    own("target", "Target", (row) => words(row.identity)),
    own("method", "Method", (row) => words(row.method)),
    own("status", "Status", (row) => words(row.status)),
    own("cost", "Cost", (row) => {
      if (row.cost === "unknown") return { text: row.cost, kind: "unknown" };
      return row.started || row.usd ? { text: row.cost, number: row.usd ?? 0 } : undefined;
    }),
    ...data.overview.columns.map((name) => ({ name, label: name, cell: (row) => row.cells.get(name) })),
    own("tokens", "Tokens", (row) => amount(row.tokens || undefined, grouped)),
    own("time", "Time", (row) => amount((endOf(row) - row.started) / 1000, (seconds) => span(seconds * 1000))),
    own("note", "Note", (row) => words([row.roles?.join(", "), row.reason, row.note, row.audit].filter(Boolean).join("; "))),
  ];
}

// matcher understands words, "phrases", field:text, field=text, field>n and field<n, each perhaps after a minus.
function matcher(query, columns) {
  const everything = (row) => (row.words ??= [row.name, ...columns.map((column) => column.cell(row)?.text)].join("\n").toLowerCase());
  const tests = (query.toLowerCase().match(/(?:[^\s"]|"[^"]*"?)+/g) ?? []).map((term) => {
    const negated = term.length > 1 && term[0] === "-";
    const plain = term.slice(negated ? 1 : 0).replaceAll('"', "");
    const [, name, operator, value] = plain.match(/^(.+?)(>=|<=|[:=<>])(.*)$/) ?? [];
    const column = columns.find((candidate) => candidate.name.toLowerCase().replaceAll('"', "") === name);
    const test = column ? (row) => satisfies(column.cell(row), operator, value) : (row) => everything(row).includes(plain);
    return (row) => test(row) !== negated;
  });
  return (row) => tests.every((test) => test(row));
}

function satisfies(cell, operator, value) {
  if (!cell || value === "") return Boolean(cell);
  const bound = Number(value.replace(/[$,]/g, ""));
  switch (operator) {
    case ":": return cell.text.toLowerCase().includes(value);
    case "=": return cell.text.toLowerCase() === value || cell.number === bound;
    case ">": return cell.number > bound;
    case "<": return cell.number < bound;
    case ">=": return cell.number >= bound;
    default: return cell.number <= bound;
  }
}

const collate = new Intl.Collator(undefined, { numeric: true }).compare;

// compareNumbers looks at the digits of integers that are equal as floats.
function compareNumbers(a, b) {
  if (a.number !== b.number) return a.number - b.number;
  if (a.text === b.text || !/^-?\d+$/.test(a.text) || !/^-?\d+$/.test(b.text)) return 0;
  return Math.sign(Number(BigInt(a.text) - BigInt(b.text)));
}

// sorted puts numbers before text and blanks last, in either direction.
function sorted(rows, columns) {
  rows.sort((a, b) => (a.identity === b.identity ? collate(a.method, b.method) : a.identity < b.identity ? -1 : 1));
  const column = columns.find((candidate) => candidate.name === view.sort.slice(1));
  if (!column) return rows;
  const direction = view.sort[0] === "-" ? -1 : 1;
  return rows
    .map((row) => {
      const cell = column.cell(row);
      return { row, cell, rank: !cell ? 2 : cell.number === undefined ? 1 : 0 };
    })
    .sort((a, b) => a.rank - b.rank || (a.cell ? direction * (a.rank ? collate(a.cell.text, b.cell.text) : compareNumbers(a.cell, b.cell)) : 0))
    .map(({ row }) => row);
}
