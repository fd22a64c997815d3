// The sheet of targets: one row for each, whose parts are its rows under each method.

// So many of each method's columns come first, so that every method is in sight.
const LEADING_COLUMNS = 2;

const targetColumn = ownColumn("target", "Target", (row) => ({ text: row.identity }), { draw: (row) => nameOf(row.identity) });
const amount = (number, word) => (Number.isFinite(number) ? { number, text: word(number) } : undefined);

// total adds up those parts that have a number.
function total(target, numberOf) {
  const numbers = target.parts.map(numberOf).filter(Number.isFinite);
  return numbers.length ? numbers.reduce((sum, number) => sum + number) : undefined;
}

// costCell keeps what any part says of its cost: that it is unknown, a least amount or notional.
function costCell(target) {
  const parts = target.parts.filter((part) => part.started || part.usd || part.cost === "unknown");
  if (!parts.length) return undefined;
  if (parts.every((part) => part.cost === "unknown")) return { text: "unknown", kind: "unknown" };
  const text = parts.map((part) => part.cost).filter((cost) => cost !== "$0.00").join(" + ") || "$0.00";
  return { text, number: Number(total({ parts }, (part) => part.usd ?? 0).toFixed(9)) };
}

function notesOf({ parts }) {
  const notes = parts.map((part) => {
    const note = [part.roles?.join(", "), part.reason, part.note, part.audit].filter(Boolean).join("; ");
    return note && parts.length > 1 ? `${part.method}: ${note}` : note;
  });
  return words(notes.filter(Boolean).join("; "));
}

// summaryColumns has a column for each field and method. Its name has the method's only if the field is another's too.
function summaryColumns(parts, methods) {
  const fields = new Map(methods.map((method) => [method, new Set()]));
  for (const part of parts) {
    const known = fields.get(part.method);
    for (const field of part.cells.keys()) known.add(field);
  }
  const byMethod = methods.map((method) => data.overview.columns.filter((field) => fields.get(method).has(field)).map((field) => {
    const shared = methods.some((other) => other !== method && fields.get(other).has(field));
    const name = shared ? `${method}.${field}` : field, partOf = (target) => target.parts.find((part) => part.method === method);
    return {
      name, label: name, field, method: methods.length > 1 ? method : "",
      cell: (target) => partOf(target)?.cells.get(field), applies: partOf,
    };
  }));
  return [...byMethod.flatMap((own) => own.slice(0, LEADING_COLUMNS)), ...byMethod.flatMap((own) => own.slice(LEADING_COLUMNS))];
}

// tellingParts give a target its status: it is done only when it is under every method.
function tellingParts({ parts }) {
  const unfinished = parts.filter((part) => !["integrated", "current", "local"].includes(part.status));
  return unfinished.length ? unfinished : parts;
}

// statusesOf does not let a run that only waits for its provider look busy.
function statusesOf(target) {
  const statuses = tellingParts(target).map((part) => (part.on_hold && part.status === "running" ? "held" : part.status));
  return [...new Set(statuses)].map(statusOf);
}

function pickBox({ identity }) {
  const checked = listIn(view.pick).includes(identity) ? "" : null;
  return el("input", { type: "checkbox", class: "pick", tabindex: -1, checked, "aria-label": `Compare ${identity}` });
}

function targetSheet(parts) {
  const byIdentity = new Map(), methods = [...new Set(parts.map((part) => part.method))].sort();
  for (const part of parts) {
    if (!byIdentity.has(part.identity)) byIdentity.set(part.identity, { id: part.identity, identity: part.identity, parts: [] });
    byIdentity.get(part.identity).parts.push(part);
  }
  const rows = [...byIdentity.values()].sort((a, b) => (a.identity < b.identity ? -1 : 1));
  for (const target of rows) {
    target.parts.sort((a, b) => (a.method < b.method ? -1 : 1));
    target.statuses = [...new Set(tellingParts(target).map((part) => part.status))];
  }
  const listed = (name, label, valuesOf, more) => ownColumn(name, label, (target) => words(valuesOf(target).join(", ")), {
    valuesOf, some: (target, holds) => [...valuesOf(target), valuesOf(target).join(", ")].some((text) => holds({ text })), ...more,
  });
  const columns = [
    { ...targetColumn, padding: 22, draw: (target) => el("div", { class: "picking" }, pickBox(target), nameOf(target.identity)) },
    listed("status", "Status", (target) => target.statuses, { padding: 20, draw: statusesOf }),
    ...summaryColumns(parts, methods),
    ownColumn("cost", "Cost", costCell, { unit: "$", exported: [
      { name: "cost_usd", cell: (target) => (costCell(target)?.text.includes("unknown") ? undefined : amount(costCell(target)?.number, String)) },
      { name: "cost_note", cell: (target) => (/[a-z]/.test(costCell(target)?.text ?? "") ? words(costCell(target).text) : undefined) },
    ] }),
    ownColumn("tokens", "Tokens", (target) => amount(total(target, (part) => part.tokens) || undefined, grouped)),
    ownColumn("time", "Time", (target) => amount(total(target, (part) => endOf(part) - part.started) / 1000, (seconds) => span(seconds * 1000)),
      { exportedAs: "seconds", unit: "s" }),
    listed("method", "Method", (target) => target.parts.map((part) => part.method)),
    ownColumn("note", "Note", notesOf, { widest: 520, draw: (_, cell) => soft(cell.text) }),
  ];
  return {
    noun: "target", rows, columns, parts, methods, byIdentity, related: findingColumnsForTargets,
    searched: [{ cell: (target) => ({ text: target.parts.map((part) => part.name).join("\n") }) }],
    chips: { name: "status", values: data.overview.statuses, of: (target) => target.statuses },
    isOpen: (target) => target.parts.some((part) => part.key === view.open),
    opens: (target) => {
      // Going from row to row keeps the method.
      const method = data.rows.get(view.open)?.method, own = tellingParts(target);
      const part = own.find((one) => one.status === view.status) ?? target.parts.find((one) => one.method === method) ??
        own.find((one) => one.result) ?? own[0];
      return { open: part.key, finding: "" };
    },
  };
}

// targetColumnsForOthers lets a filter of findings or changes ask about their targets.
function targetColumnsForOthers() {
  const { byIdentity, columns } = scope.targets;
  return columns.map((column) => ({
    name: column.name, field: column.field, related: true,
    applies: ({ identity }) => byIdentity.has(identity) && (!column.applies || column.applies(byIdentity.get(identity))),
    some: ({ identity }, holds) => (column.some ? column.some(byIdentity.get(identity), holds) : holds(column.cell(byIdentity.get(identity)))),
  }));
}
