// The overview: a chart for each column whose values say something when they are counted.

const MOST_BARS = 8;
// These columns name or describe one row each.
const UNCHARTED = ["target", "note", "title", "path", "quote", "id", "dismissed_because"];

// edgesOf cuts a range of sorted numbers at round places, by powers of ten if a few dwarf the rest.
function edgesOf(numbers) {
  const least = numbers[0], most = numbers.at(-1), round = (number) => Number(number.toPrecision(12));
  const edges = [], smallest = numbers.find((number) => number > 0);
  if (least >= 0 && most > 30 * Math.max(numbers[numbers.length >> 1], smallest)) {
    const last = Math.floor(Math.log10(most)) + 1, first = Math.max(Math.floor(Math.log10(smallest)), last - MOST_BARS + 1);
    for (let power = first; power <= last; power++) edges.push(Number(`1e${power}`));
    return least < edges[0] ? [0, ...edges] : edges;
  }
  const rough = (most - least) / (MOST_BARS - 1), unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough), start = Math.floor(least / step);
  for (let i = 0; i <= MOST_BARS + 1 && !(edges.at(-1) > most); i++) edges.push(round((start + i) * step));
  // Numbers that differ only in their last digits, such as ids, have no round places between them.
  return edges[0] <= least && edges.at(-1) > most && new Set(edges).size === edges.length ? edges : [];
}

function histogram(column, buckets) {
  const edges = edgesOf(Float64Array.from(buckets, ({ cell }) => cell.number).sort()), name = spelt(column);
  const short = (number) => (Math.abs(number) >= 10000 && Number(number.toPrecision(2)) === number ? compact(number) : String(number));
  const label = (number) => (column.unit === "$" ? `$${short(number)}` : short(number) + (column.unit ?? ""));
  return edges.slice(1).map((to, i) => ({
    label: `${label(edges[i])} to <${label(to)}`, term: `${name}>=${edges[i]} ${name}<${to}`,
    size: buckets.reduce((sum, { cell, rows }) => sum + (cell.number >= edges[i] && cell.number < to ? rows.length : 0), 0),
  }));
}

// barsOf returns the bars, and how many values have none.
function barsOf(column, rows) {
  if (column.valuesOf) {
    const values = rows.flatMap(column.valuesOf);
    return barsOf({ name: column.name, cell: words }, values);
  }
  const buckets = bucketsOf(column.applies ? rows.filter(column.applies) : rows, column);
  const bar = ({ cell, rows: own }) => ({ label: cell?.text ?? "none", term: termFor(column, cell), size: own.length, cell });
  const numbers = buckets.filter(({ cell }) => cell?.number !== undefined), blanks = buckets.filter(({ cell }) => !cell).map(bar);
  const texts = largestFirst(buckets.filter(({ cell }) => cell && cell.number === undefined));
  const filled = buckets.reduce((sum, bucket) => sum + (bucket.cell ? bucket.rows.length : 0), 0);
  const isProse = texts.length > MOST_BARS / 2 && texts.length > filled * 0.8;
  const counted = numbers.length > MOST_BARS ? histogram(column, numbers) : sortBuckets(numbers).map(bar);
  if (!filled || isProse || (numbers.length > 0 && !counted.length)) return { bars: [], others: 0 };
  return { bars: [...counted, ...texts.slice(0, MOST_BARS).map(bar), ...blanks], others: texts.length - MOST_BARS };
}

function chartOf(column, rows, show) {
  const { bars, others } = barsOf(column, rows), most = Math.max(...bars.map((bar) => bar.size));
  const draw = ({ label, term, size, cell }) => {
    const length = el("i", { "data-status": column.name === "status" || column.name === "state" ? label : null });
    length.style.setProperty("--share", size / most);
    if (cell?.rank !== undefined) length.style.setProperty("--tone", `var(--${SEVERITY_TONES[cell.rank]})`);
    const click = () => {
      choose({ q: narrowed(term), show }, { remember: true });
      if (document.activeElement === document.body) focusStage();
    };
    return el("button", { class: term.endsWith('=""') ? "bar blank" : "bar", "data-id": term, title: label, disabled: size ? null : "", click },
      el("span", null, label), length, el("span", null, grouped(size)));
  };
  return bars.length > 0 && el("div", { class: "chart", role: "group", "aria-label": column.label },
    el("h3", null, column.label, column.method && column.name === column.field && soft(column.method)),
    bars.map(draw), others > 0 && el("p", { class: "soft" }, `and ${count(others, "rarer value")}`));
}

// showOverview charts the rows that match. A click on a finding's bar goes on to those findings.
function showOverview(targets) {
  const section = ({ sheet, rows }, show) => (rows.length === 0 ? [] : [
    el("h2", null, count(rows.length, sheet.noun)),
    el("div", { class: "charts" }, shownColumns(sheet).filter((column) => !(column.own && UNCHARTED.includes(column.name)))
      .map((column) => chartOf(column, rows, show))),
  ]);
  const sheet = findingSheet(), shown = new Set(targets.rows.map((target) => target.identity));
  // The filter may name what only targets have, such as a word of a summary.
  const ofFindings = sheet && (targets.filter.columns.some((column) => column.related) ? select(sheet).rows : sheet.rows.filter((row) => !row.closed));
  const rows = ofFindings?.filter((row) => shown.has(row.identity)) ?? [];
  fill($("#overview"), section(targets, "overview"), section({ sheet, rows }, "findings"));
}
