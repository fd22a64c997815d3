// The header: totals, progress and notices.

function drawHeader(problem) {
  const { overview } = data, { usage } = overview, rows = [...data.rows.values()];
  document.title = `${overview.workspace} · drover`;
  $("#workspace").textContent = overview.workspace;
  const when = !live ? dateTime(Date.parse(overview.generated_at)) : problem ? "not updating" : overview.controller_running ? "live, at work" : "live, idle";
  $("#stamp").textContent = ["drover", when, overview.commit && `commit ${overview.commit.slice(0, 8)}`].filter(Boolean).join(" · ");
  const tokens = ["input", "output", "cache_read", "cache_write"].reduce((sum, kind) => sum + (usage[`${kind}_tokens`] ?? 0), 0);
  const qualified = (text) => text.split(/(at least | \(notional\))/).map((part, i) => (i % 2 ? el("small", null, part) : part));
  fill($("#totals"), Object.entries({
    Targets: grouped(rows.length),
    Results: grouped(rows.filter((row) => row.result).length),
    Cost: overview.cost,
    ...(overview.saved && { Saved: overview.saved }),
    Tokens: !usage.tokens_unknown ? compact(tokens) : tokens ? `at least ${compact(tokens)}` : "unknown",
    "Run time": span(rows.reduce((sum, row) => sum + (endOf(row) - row.started || 0), 0)),
  }).map(([name, value]) => el("div", null, el("dt", null, name), el("dd", null, qualified(value)))));
  fill($("#progress"), overview.statuses.filter((status) => overview.counts[status])
    .sort((a, b) => ["running", "pending"].indexOf(a) - ["running", "pending"].indexOf(b))
    .map((status) => {
      const part = el("span", { "data-status": status });
      part.style.flexGrow = overview.counts[status];
      return part;
    }));
  const held = (overview.held ?? []).map((hold) => `Held: ${hold}`);
  const notices = [problem, ...held, overview.paused && `Paused: ${overview.paused}`, ...overview.notes].filter(Boolean);
  // A screen reader would read them out again.
  if ($("#notices").textContent !== notices.join("")) fill($("#notices"), notices.map((notice) => el("p", null, notice)));
}
