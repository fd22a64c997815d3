// The colours in a log. They become a few classes, which can be read on light and on dark.

// An escape is a control sequence, a string such as a window's title, or a short one.
// eslint-disable-next-line no-control-regex
const ESCAPE = /\x1b(?:\[([0-?]*)[ -/]*([@-~]|$)|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)/g;
// eslint-disable-next-line no-control-regex
const CONTROL = /[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
// The index of a hue has a bit each for red, green and blue. Black and white are the page's own ink.
const HUES = ["", "red", "green", "amber", "blue", "purple", "teal", ""];

function nearestHue(levels) {
  const middle = (Math.max(...levels) + Math.min(...levels)) / 2;
  return HUES[levels.reduce((bits, level, i) => bits + (level > middle ? 1 << i : 0), 0)];
}

// extendedHue takes the arguments of a colour out of 256, or of a true colour, from codes.
function extendedHue(codes) {
  if (codes.shift() === 2) return nearestHue(codes.splice(0, 3));
  const n = codes.shift(), cube = n - 16;
  if (n < 16) return HUES[n % 8];
  return n < 232 ? nearestHue([Math.floor(cube / 36), Math.floor(cube / 6) % 6, cube % 6]) : "";
}

function applyStyle(pen, parameters) {
  const codes = parameters.replace("::", ":").split(/[;:]/).map(Number);
  while (codes.length) {
    const code = codes.shift();
    if (code === 0) Object.assign(pen, { hue: "", weight: "" });
    else if (code === 1 || code === 2 || code === 22) pen.weight = { 1: "bold", 2: "faint" }[code];
    else if (code === 38) pen.hue = extendedHue(codes);
    else if (code === 48 || code === 58) extendedHue(codes);
    else if ((code >= 30 && code <= 39) || (code >= 90 && code <= 97)) pen.hue = HUES[code % 10];
  }
}

// coloured returns the pieces of a line, with no escapes. pen is the style, which lasts from line to line.
function coloured(line, pen) {
  const pieces = [];
  const write = (raw) => {
    const text = raw.replace(CONTROL, "\ufffd"), style = [pen.hue, pen.weight].filter(Boolean).join(" ");
    if (text) pieces.push(style ? el("span", { class: style }, text) : text);
  };
  let at = 0;
  for (const escape of line.matchAll(ESCAPE)) {
    write(line.slice(at, escape.index));
    if (escape[2] === "m") applyStyle(pen, escape[1]);
    at = escape.index + escape[0].length;
  }
  write(line.slice(at));
  return pieces;
}
