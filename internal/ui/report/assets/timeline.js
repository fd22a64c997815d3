// The timeline: a bar for each run, in the lane of its slot. Its axis is the
// time in which something ran, with the long idle stretches cut out.

const LABELS_WIDTH = 64;
const AXIS_HEIGHT = 26;

// from and to are the shares of the axis that are in sight.
const timeline = { canvas: $("#timeline canvas"), bars: [], lanes: [], stretches: [], length: 1, from: 0, to: 1, laneHeight: 0 };

// showTimeline lays out all rows, so that a filter moves nothing, and dims those that it leaves out.
function showTimeline(all, shown) {
  const lit = new Set(shown);
  const bars = all.filter((row) => row.started && endOf(row)).map((row) => ({ row, start: row.started, end: endOf(row), lit: lit.has(row) }));
  bars.sort((a, b) => a.start - b.start);
  Object.assign(timeline, { bars, lanes: assignLanes(bars), ...cutIdleTime(bars) });
  const { stretches } = timeline;
  $("#span").textContent = !bars.length ? "Nothing has run yet." :
    `${count(bars.length, "run")} in ${span(stretches.reduce((sum, s) => sum + s.end - s.start, 0))}, from ${dateTime(bars[0].start)}` +
    (stretches.length > 1 ? ". Idle time is cut out at the dashed lines." : ".") +
    (timeline.lanes.includes("no slot") ? " Runs with no slot on record are stacked as they fit." : "");
  drawTimeline();
}

// assignLanes returns the lanes' labels. Provenance records no slot, so such runs take the first free lane below.
function assignLanes(bars) {
  const slots = [...new Set(bars.map((bar) => bar.row.slot).filter(Boolean))].sort((a, b) => a - b), freeAt = [];
  for (const bar of bars) {
    if (bar.row.slot) {
      bar.lane = slots.indexOf(bar.row.slot);
      continue;
    }
    const free = freeAt.findIndex((time) => time <= bar.start), lane = free < 0 ? freeAt.length : free;
    freeAt[lane] = bar.end;
    bar.lane = slots.length + lane;
  }
  return [...slots.map((slot) => `slot ${slot}`), ...freeAt.map((_, lane) => (lane ? "" : "no slot"))];
}

function cutIdleTime(bars) {
  const merge = (spans, gap) => spans.reduce((merged, { start, end }) => {
    const last = merged.at(-1);
    if (last && start - last.end <= gap) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
    return merged;
  }, []);
  const busy = merge(bars, 0), total = Math.max(1, busy.reduce((sum, s) => sum + s.end - s.start, 0));
  const stretches = merge(busy, total / 4), gap = total / Math.max(40, 4 * stretches.length);
  let length = -gap, at = 0;
  for (const stretch of stretches) {
    stretch.shift = length + gap - stretch.start;
    length = stretch.end + stretch.shift;
  }
  for (const bar of bars) {
    while (stretches[at].end < bar.start) at++;
    bar.shift = stretches[at].shift;
  }
  return { stretches, gap, length: Math.max(1, length) };
}

const plotWidth = () => timeline.canvas.clientWidth - LABELS_WIDTH;

function drawTimeline() {
  const { canvas, bars, lanes, length, from, to } = timeline;
  if ($("#timeline").hidden) return;
  const laneHeight = (timeline.laneHeight = clamp(($("#timeline").clientHeight - 100) / lanes.length, 8, 44));
  const width = canvas.clientWidth, plot = plotWidth(), height = AXIS_HEIGHT + lanes.length * laneHeight;
  canvas.style.height = `${height}px`;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d"), style = getComputedStyle(canvas), colour = (name) => style.getPropertyValue(`--${name}`);
  const x = (time) => LABELS_WIDTH + ((time / length - from) / (to - from)) * plot;
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: `12px ${style.fontFamily}`, textBaseline: "middle", fillStyle: colour("soft"), strokeStyle: colour("line") });
  lanes.forEach((label, lane) => {
    if (lane % Math.ceil(14 / laneHeight) === 0 || label === "no slot") pen.fillText(label, 0, AXIS_HEIGHT + (lane + 0.5) * laneHeight);
  });
  pen.rect(LABELS_WIDTH, 0, plot, height);
  pen.clip();
  drawAxis(pen, x, width, height);

  const tones = new Map([...$("#progress").children].map((part) => [part.dataset.status, getComputedStyle(part).getPropertyValue("--tone")]));
  const inset = laneHeight / 7, card = colour("card"), ink = colour("ink");
  for (const bar of bars) {
    bar.left = Math.max(x(bar.start + bar.shift), LABELS_WIDTH - 10);
    bar.right = Math.min(x(bar.end + bar.shift), width + 10);
    if (bar.right < LABELS_WIDTH || bar.left > width) continue;
    const size = bar.right - bar.left, top = AXIS_HEIGHT + bar.lane * laneHeight + inset;
    drawBar(pen, bar, [bar.left, top, Math.max(size - 2, 1), laneHeight - 2 * inset], { tone: tones.get(bar.row.status), card, ink });
  }
}

// drawBar draws a tinted box with the target's name or, where that has no room, a plain mark.
function drawBar(pen, { row, lit }, box, { tone, card, ink }) {
  const [left, top, width, height] = box, open = row.key === view.open, alpha = lit ? 1 : 0.2;
  const paint = (fillStyle, share) => Object.assign(pen, { fillStyle, globalAlpha: alpha * share });
  if (width < 8 || height < 14) {
    paint(open ? ink : tone, 0.8).fillRect(...box);
    return;
  }
  pen.save();
  pen.beginPath();
  pen.roundRect(...box, 4);
  pen.clip();
  paint(card, 1).fill();
  paint(tone, open ? 1 : 0.2).fill();
  paint(tone, 1).fillRect(left, top, 3, height);
  if (width > 30) paint(open ? card : ink, 1).fillText(row.name, Math.max(left, LABELS_WIDTH) + 8, top + height / 2);
  pen.restore();
}

function drawAxis(pen, x, width, height) {
  const { stretches, gap, length, from, to } = timeline;
  const perPixel = (length * (to - from)) / plotWidth();
  const steps = [1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 10800, 21600, 43200].map((seconds) => seconds * 1000);
  const step = steps.find((candidate) => candidate > 120 * perPixel) ?? Math.ceil((120 * perPixel) / 864e5) * 864e5;
  const clock = { timeStyle: step < 60000 ? "medium" : "short" };
  const days = stretches.length && stretches.at(-1).end - stretches[0].start > 432e5;
  const word = new Intl.DateTimeFormat(undefined, days ? { ...clock, dateStyle: "short" } : clock).format;
  const rule = (at, dashes) => {
    pen.setLineDash(dashes);
    pen.beginPath();
    pen.moveTo(Math.round(at) + 0.5, 4);
    pen.lineTo(Math.round(at) + 0.5, height);
    pen.stroke();
  };
  let free = 0;
  stretches.forEach(({ start, end, shift }, i) => {
    if (i) rule(x(start + shift - gap / 2), [4, 3]);
    const first = Math.max(start, from * length - shift);
    for (let time = first; time <= end && x(time + shift) < width; time = (Math.floor(time / step) + 1) * step) {
      if (x(time + shift) < free) continue;
      rule(x(time + shift), []);
      pen.fillText(word(time), x(time + shift) + 5, 11);
      free = x(time + shift) + pen.measureText(word(time)).width + 16;
    }
  });
}

// zoom scales the part in sight around a share of it, then moves it by a share of it.
function zoom(factor, around = 0.5, move = 0) {
  const before = timeline.to - timeline.from, after = clamp(before * factor, Math.min(1, 200 / timeline.length), 1);
  timeline.from = clamp(timeline.from + (before - after) * around + move * after, 0, 1 - after);
  timeline.to = timeline.from + after;
  drawTimeline();
}

function barAt({ offsetX, offsetY }) {
  const lane = Math.floor((offsetY - AXIS_HEIGHT) / timeline.laneHeight);
  return timeline.bars.findLast((bar) => bar.lit && bar.lane === lane && offsetX >= Math.max(LABELS_WIDTH, bar.left - 1) && offsetX <= bar.right + 1);
}

{
  const { canvas } = timeline, tip = $("#tip");
  let dragged = 0;
  canvas.addEventListener("pointerdown", () => (dragged = 0));
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  canvas.addEventListener("pointermove", (event) => {
    if (event.buttons) {
      dragged += Math.abs(event.movementX);
      zoom(1, 0, -event.movementX / plotWidth());
    }
    const bar = !event.buttons && barAt(event);
    tip.hidden = !bar;
    canvas.style.cursor = bar ? "pointer" : "";
    if (!bar) return;
    fill(tip, el("b", null, bar.row.identity), factsOf(bar.row));
    tip.style.left = `${Math.min(event.clientX + 12, innerWidth - 330)}px`;
    tip.style.top = `${event.clientY + 16}px`;
  });
  canvas.addEventListener("click", (event) => {
    const bar = dragged < 4 && barAt(event);
    if (bar) choose({ open: bar.row.key, session: "" });
  });
  canvas.addEventListener("wheel", (event) => {
    const frame = $("#timeline");
    if (!event.ctrlKey && frame.scrollHeight > frame.clientHeight) return;
    event.preventDefault();
    zoom(Math.exp(event.deltaY / 400), clamp((event.offsetX - LABELS_WIDTH) / plotWidth(), 0, 1), event.deltaX / plotWidth());
  }, { passive: false });
  canvas.addEventListener("keydown", (event) => {
    const change = { "+": [0.5], "=": [0.5], "-": [2], ArrowLeft: [1, 0, -0.2], ArrowRight: [1, 0, 0.2] }[event.key];
    if (change) zoom(...change);
  });
  $("#zoom-in").addEventListener("click", () => zoom(0.5));
  $("#zoom-out").addEventListener("click", () => zoom(2));
  new ResizeObserver(drawTimeline).observe($("#timeline"));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawTimeline);
}
