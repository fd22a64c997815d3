// The filter's box: its keys, and its completion of columns and their values.

const MOST_COMPLETIONS = 8;

// completionsOf returns the ways to finish the last word of a filter: a label, and the whole new filter.
function completionsOf(query, sheet) {
  const [, before, name, operator, value] = query.match(/^(.*?(?:^|[\s(])-?)([^\s():=<>!"]+)(?:(:|!?=)([^\s()"]+))?$/) ?? [];
  if (!name || !sheet) return [];
  const starts = (text, start) => text.toLowerCase().startsWith(start.toLowerCase());
  if (!operator) {
    // Findings are not fetched just to complete a word.
    const related = sheet.noun === "target" && !findings.value ? ["severity", "rule", "state"].map((own) => ({ name: own })) : sheet.related();
    const names = new Set(usefulColumns(sheet).concat(related).map(spelt).filter((own) => starts(unquoted(own), name)));
    return [...names].map((own) => ({ label: `${own}:`, q: `${before}${own}:` }));
  }
  const column = sheet.columns.find((own) => plainName(own.name) === name.toLowerCase());
  const cells = column ? largestFirst(bucketsOf(sheet.rows, column)).map(({ cell }) => cell) : [];
  return cells.filter((cell) => cell && cell.number === undefined && cell.text.length > value.length && starts(cell.text, value))
    .slice(0, MOST_COMPLETIONS).map(({ text }) => ({ label: text, q: `${before}${name}${operator}${quoted(text)} ` }));
}

function drawCompletions() {
  const completions = completionsOf(view.q, scope.sheet).slice(0, MOST_COMPLETIONS);
  const accept = (q) => () => {
    choose({ q });
    drawCompletions();
  };
  $("#completions").hidden = !completions.length;
  fill($("#completions"), completions.map(({ label, q }, i) => el("button", { tabindex: -1, click: accept(q) }, label, i === 0 && soft("Tab"))));
}

$("#completions").addEventListener("mousedown", (event) => event.preventDefault());
$("#search").addEventListener("blur", () => {
  $("#completions").hidden = true;
});
$("#search").addEventListener("input", (event) => {
  choose({ q: event.target.value });
  drawCompletions();
});
$("#search").addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "Tab" && !event.shiftKey && !$("#completions").hidden) {
    $("#completions button").click();
  } else if (event.key === "Escape" && view.q) {
    choose({ q: "" });
    drawCompletions();
    event.stopPropagation();
  } else if (event.key === "ArrowDown" || event.key === "Enter") {
    focusStage();
    if (!$("#table").hidden) moveCursor(-Infinity);
  } else {
    return;
  }
  event.preventDefault();
});
