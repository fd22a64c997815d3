// The language of filters, which help.html explains.
//
// A test answers undefined for a row that it does not apply to, such as a target that
// the column's method was never run on. A minus does not turn that into a match.

const QUOTED = String.raw`"(?:\\.|[^"\\])*"?`;
const OPERATOR = /^(?:\s*(?:>=|<=|!=|==|[=<>])\s*|:(?:>=|<=|[<>])?)/;

const unquoted = (text) => text.replace(/\\(["\\])|"/g, "$1");
const quoted = (text) => (/^(?!-)[^\s"“”():=<>!\\]+$/.test(text) ? text : `"${text.replace(/["\\]/g, "\\$&")}"`);
const plainName = (name) => name.toLowerCase().replaceAll('"', "");
const spelt = (column) => quoted(column.name.replaceAll('"', ""));
const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const negation = (test) => (row) => {
  const answer = test(row);
  return answer === undefined ? undefined : !answer;
};

// joined is OR if true decides, and AND if false does. If nothing decides, a test that does not apply leaves it undefined.
const joined = (tests, decides) => (row) => {
  let whole = !decides;
  for (const test of tests) {
    const answer = test(row);
    if (answer === decides) return decides;
    if (answer === undefined) whole = undefined;
  }
  return whole;
};
const isDate = (text) => /^\d{4}-\d\d/.test(text);

// termFor is the filter that keeps the rows with the same cell, or with none.
function termFor(column, cell) {
  if (!cell) return `${spelt(column)}=""`;
  return `${spelt(column)}=${column.own && cell.number !== undefined ? cell.number : quoted(cell.text)}`;
}

// narrowed is the present filter with one more condition.
function narrowed(term) {
  if (` ${view.q} `.includes(` ${term} `)) return view.q;
  return `${/\s(?:or|\|\|?)\s/i.test(view.q) ? `(${view.q})` : view.q} ${term}`.trim();
}

// compileFilter returns a test of rows and the columns that it names. With a problem, or while waiting, no row passes.
function compileFilter(query, sheet) {
  const filter = { columns: [], problem: "", correction: null, waiting: false };
  // A phone types curly quotation marks.
  let rest = query.includes('"') ? query : query.replace(/[“”]/g, '"');
  const take = (pattern) => {
    const text = rest.match(pattern)?.[0] ?? "";
    rest = rest.slice(text.length);
    return text;
  };

  function either(depth) {
    const options = [all(depth)];
    while (take(/^(?:or|\|\|?)(?=[\s(]|$)/i)) options.push(all(depth));
    if (options.length > 1 && options.includes(null)) filter.problem ||= "OR needs something on both sides.";
    return options.length > 1 ? joined(options, true) : options[0] ?? (() => true);
  }

  function all(depth) {
    const tests = [];
    for (;;) {
      take(/^(?:\s|(?:and|&&)(?=\s))+/i);
      if (!rest || /^(?:or|\|\|?)(?=[\s(]|$)/i.test(rest) || (depth > 0 && rest[0] === ")")) break;
      tests.push(term(depth));
    }
    return tests.length > 1 ? joined(tests, false) : tests[0] ?? null;
  }

  function term(depth) {
    if (take(/^(?:-(?=\S)|NOT\s+)/)) return negation(term(depth));
    if (take(/^\(/)) {
      const inner = either(depth + 1);
      if (!take(/^\)/)) filter.problem ||= "A bracket is not closed.";
      return inner;
    }
    if (depth === 0 && take(/^\)/)) filter.problem ||= "A bracket is closed that was not opened.";
    const closer = depth > 0 ? ")" : "";
    const name = take(new RegExp(`^(?:[^\\s":=<>!${closer}]|!(?!=)|${QUOTED})+`)), operator = take(OPERATOR);
    const value = operator && take(new RegExp(`^(?:[^\\s"${closer}]|${QUOTED})+`));
    if (!operator) return anywhere(unquoted(name), sheet);
    return condition({ name, operator, value }, sheet, filter);
  }

  const test = either(0);
  if (filter.correction) filter.correction.q = query.replace(filter.correction.wrong, () => filter.correction.right);
  filter.test = filter.problem || filter.waiting ? () => false : test;
  return filter;
}

function anywhere(text, sheet) {
  const pattern = new RegExp(literally(text), "i"), columns = usefulColumns(sheet).concat(sheet.searched ?? []);
  return (row) => columns.some((column) => {
    const cell = column.cell(row);
    return cell !== undefined && pattern.test(cell.text);
  });
}

// condition compiles "name operator value". A field that several methods have stands for all of theirs.
function condition(term, sheet, filter) {
  const wanted = plainName(unquoted(term.name));
  const among = (columns) => columns.filter((column) => [column.name, column.field].some((name) => name && plainName(name) === wanted));
  let columns = among(sheet.columns);
  if (!columns.length) {
    const related = sheet.related();
    filter.waiting ||= !related;
    columns = among(related ?? []);
    if (!columns.length) return related ? unknownColumn(term, sheet, filter) : () => false;
  }
  filter.columns.push(...columns);
  const operator = term.operator.trim().replace(/^[:=](?=.)/, ""), holds = cellTest(operator, term, filter);
  const meets = (column, row, test) => {
    if (column.applies && !column.applies(row)) return undefined;
    return Boolean(column.some ? column.some(row, test) : test(column.cell(row)));
  };
  if (holds.needs && !columns.some((column) => sheet.rows.some((row) => meets(column, row, holds.needs.test)))) {
    filter.problem ||= `The column ${wanted} has no ${holds.needs.kind} to compare. Use : or = for text.`;
  }
  const test = (row) => {
    let answer;
    for (const column of columns) answer ||= meets(column, row, holds) ?? answer;
    return answer;
  };
  return operator === "!=" ? negation(test) : test;
}

const COMPARISONS = { ">": (a, b) => a > b, "<": (a, b) => a < b, ">=": (a, b) => a >= b, "<=": (a, b) => a <= b };
const NUMBERS = { kind: "numbers", test: (cell) => cell?.number !== undefined };
const DATES = { kind: "dates", test: (cell) => cell !== undefined && isDate(cell.text) };

function cellTest(operator, term, filter) {
  const value = unquoted(term.value), bound = /\d/.test(value) ? Number(value.replace(/[$,_]/g, "")) : NaN;
  const compare = COMPARISONS[operator];
  if (value === "") return term.value === '""' || operator === "!=" ? (cell) => !cell : (cell) => Boolean(cell);
  if (operator === "=" && /^[<>]\d/.test(term.value)) filter.problem ||= `Write ${value[0]}= for =${value[0]}.`;
  if (!compare) {
    const pattern = new RegExp(operator === ":" ? literally(value) : `^${literally(value)}$`, "i");
    const number = operator !== ":" && isExact(bound) ? bound : NaN;
    return (cell) => cell !== undefined && (cell.number === number || pattern.test(cell.text));
  }
  if (isDate(value)) return Object.assign((cell) => DATES.test(cell) && compare(cell.text.slice(0, value.length), value), { needs: DATES });
  if (Number.isNaN(bound)) filter.problem ||= `${operator} needs a number or a date such as 2027-01-31, and ${value} is neither.`;
  return Object.assign((cell) => compare(cell?.number, bound), { needs: NUMBERS });
}

// unknownColumn takes the term for text, such as main.go:12, if some row has it.
function unknownColumn({ name, operator, value }, sheet, filter) {
  const test = anywhere(unquoted(name + operator + value), sheet);
  if (filter.problem || sheet.rows.some(test)) return test;
  filter.problem = name ? `There is no column ${unquoted(name)}.` : `${operator.trim()} needs a column's name before it.`;
  const wanted = plainName(name);
  const [nearest] = sheet.columns.concat(sheet.related())
    .map((column) => ({ column, far: plainName(column.name).includes(wanted) ? 1 : editDistance(plainName(column.name), wanted) }))
    .filter(({ far }) => far <= 2).sort((a, b) => a.far - b.far);
  if (name && nearest) filter.correction = { name: nearest.column.name, wrong: name + operator, right: spelt(nearest.column) + operator };
  return test;
}

function editDistance(a, b) {
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const here = [i];
    for (let j = 1; j <= b.length; j++) here[j] = Math.min(above[j] + 1, here[j - 1] + 1, above[j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1));
    above = here;
  }
  return above[b.length];
}
