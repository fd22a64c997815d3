// Citations in reports, and the lines that they cite, which only the live page can show.

const citesLines = (place) => /:\d+(?:-\d+)?$/.test(place);

// citedLines returns an element that fills itself. It may stand in a paragraph.
function citedLines(query) {
  const box = el("span", { class: "lines" });
  const draw = ({ lines, from, first, last, missing }) => (missing ? soft(missing) : el("code", null, lines.map((text, i) => (
    el("span", { "data-line": from + i, class: from + i >= first && from + i <= last ? "cited" : null }, text)))));
  ask("lines", query).then(draw, (error) => soft(error.message)).then((content) => fill(box, content));
  return box;
}

// linkCitations completes what citations.go has marked.
function linkCitations(prose, row) {
  for (const citation of prose.querySelectorAll("[data-cites]")) {
    const place = citation.dataset.cites;
    if (citation.href) Object.assign(citation, { target: "_blank", rel: "noopener noreferrer" });
    if (!live || !citesLines(place)) continue;
    let shown = null;
    const button = el("button", { class: "peek", "aria-label": `Show the lines ${place}`, "aria-expanded": false, click: () => {
      shown?.remove();
      shown = shown ? null : citedLines({ key: row.key, place });
      if (shown) button.after(shown);
      button.setAttribute("aria-expanded", Boolean(shown));
    } }, "lines");
    (citation.closest(":not(pre) > code") ?? citation).after(button);
  }
}
