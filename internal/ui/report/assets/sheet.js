// A sheet is the rows and columns of one kind of thing: targets, findings or changes. It has
//
//   noun      what a row is
//   rows      each with an id, an identity and, if it is left out unless asked for, closed
//   columns   each with a name and cell(row), which is its text and perhaps its number or rank, or undefined
//   chips     the column that has buttons to filter it: its name, its values, and of(row)
//   related() further columns that a filter may name, or null until they have come
//   opens(row) and isOpen(row), which say what the view is while a row is open
//
// This file sorts, groups and selects its rows.

const words = (text) => (text ? { text } : undefined);
const ownColumn = (name, label, cell, more) => ({ name, label, cell, own: true, ...more });
const isExact = (number) => Math.abs(number) <= Number.MAX_SAFE_INTEGER;

// bucketsOf gathers the rows that the filter "column=value" does not tell apart.
function bucketsOf(rows, column) {
  const buckets = new Map();
  for (const row of rows) {
    const cell = column.cell(row), value = cell && (isExact(cell.number) ? cell.number : cell.text.toLowerCase());
    const bucket = buckets.get(value);
    if (bucket) bucket.rows.push(row);
    else buckets.set(value, { cell, value, rows: [row] });
  }
  return [...buckets.values()];
}

// compareNumbers looks at the digits of integers that are equal as floats.
function compareNumbers(a, b) {
  if (a.number !== b.number) return a.number - b.number;
  if (!/^-?\d+$/.test(a.text) || !/^-?\d+$/.test(b.text)) return 0;
  return Math.sign(Number(BigInt(a.text) - BigInt(b.text)));
}

// sortKey puts "file9" before "file10", and "é" beside "e". Intl.Collator takes several times as long.
const sortKey = (text) => text.normalize("NFD").replace(/\d+/g, (digits) => `0${String.fromCharCode(digits.length)}${digits}`);

// sortBuckets puts numbers before text and blanks last, in either direction.
function sortBuckets(buckets, direction = 1) {
  const numbers = [], texts = [], blanks = [];
  for (const bucket of buckets) (!bucket.cell ? blanks : bucket.cell.number === undefined ? texts : numbers).push(bucket);
  for (const bucket of texts) bucket.key = (bucket.cell.rank ?? "") + sortKey(bucket.value);
  numbers.sort((a, b) => direction * compareNumbers(a.cell, b.cell));
  texts.sort((a, b) => (a.key < b.key ? -direction : direction));
  return numbers.concat(texts, blanks);
}

// largestFirst leaves severities in their own order, and blanks last.
function largestFirst(buckets) {
  const rank = ({ cell }) => (cell ? cell.rank ?? 0 : Number.MAX_SAFE_INTEGER);
  return buckets.sort((a, b) => rank(a) - rank(b) || b.rows.length - a.rows.length);
}

const columnNamed = (sheet, name) => sheet.columns.find((column) => column.name === name);

// sortedRows keeps its answer, so that typing a filter sorts nothing.
function sortedRows(sheet) {
  const column = columnNamed(sheet, view.sort.slice(1));
  if (!column) return sheet.rows;
  if (sheet.sorted?.by !== view.sort) {
    const rows = [];
    for (const bucket of sortBuckets(bucketsOf(sheet.rows, column), view.sort[0] === "-" ? -1 : 1)) {
      for (const row of bucket.rows) rows.push(row);
    }
    sheet.sorted = { by: view.sort, rows };
  }
  return sheet.sorted.rows;
}

// select returns the rows that the reader has asked for, in order, and how many each chip would show.
function select(sheet) {
  const filter = compileFilter(view.q, sheet), { chips } = sheet, chosen = view[chips.name];
  const rows = [], counts = new Map(), withClosed = filter.columns.some((column) => column.name === chips.name);
  for (const row of sortedRows(sheet)) {
    const matches = filter.test(row), values = chips.of(row);
    for (const value of values) counts.set(value, (counts.get(value) ?? 0) + (matches ? 1 : 0));
    if (matches && (chosen ? values.includes(chosen) : withClosed || !row.closed)) rows.push(row);
  }
  return { sheet, filter, rows, counts };
}

// withGroups puts a heading before each group of rows. Sorting by the same column orders the groups.
function withGroups(sheet, rows) {
  const column = columnNamed(sheet, view.group);
  if (!column) return rows;
  const buckets = bucketsOf(rows, column), lines = [];
  for (const bucket of view.sort.slice(1) === column.name ? buckets : largestFirst(buckets)) {
    lines.push({ id: `group ${bucket.value}`, group: bucket, column });
    for (const row of bucket.rows) lines.push(row);
  }
  return lines;
}
