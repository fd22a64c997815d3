// The live page's requests to its server.

const POLL_EVERY = 2000;

async function ask(path, query) {
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.status === 204 ? null : response.json();
}

// tick draws what changes while the rows do not: running times, sessions and logs.
function tick() {
  const running = data.overview.counts.running > 0;
  if (view.show === "sessions" || (running && view.show === "timeline")) return drawStage();
  if (running) redrawRows();
  if (panel.unfinished) showDetail();
  refreshPane();
}

// poll draws only what changed, and asks nothing while the page is out of sight.
async function poll(troubled) {
  let problem = "";
  try {
    if (!document.hidden || !data.overview) {
      const update = await ask("table", { since: data.version });
      if (update) take(update);
      if (update || troubled) draw();
      else tick();
    } else {
      problem = troubled;
    }
  } catch (error) {
    problem = error instanceof TypeError ? "drover serve does not answer. The page goes on when it does." : error.message;
    if (data.overview) drawHeader(problem);
    else fill($("#notices"), el("p", null, problem));
  }
  setTimeout(poll, POLL_EVERY, problem);
}

// clockOf is how long a row's run took, or has taken so far.
function clockOf(row) {
  const took = endOf(row) - row.started;
  return took >= 0 && span(took);
}
