// The reader's choices, which the address and the browser's history keep.

const DEFAULT_VIEW = { ...view };
// These change only the panel. The first others leave the reader's place in the table.
const PANEL_CHOICES = ["open", "finding", "session", "tab"];
const KEEPING_PLACE = [...PANEL_CHOICES, "pick", "hide"];

function readAddress() {
  const chosen = new URLSearchParams(location.hash.slice(1));
  for (const name in view) view[name] = chosen.get(name) ?? DEFAULT_VIEW[name];
  if (!Object.hasOwn(VIEWS, view.show)) view.show = DEFAULT_VIEW.show;
}

// choose changes the view. Back undoes a change of view, opening or closing the panel, and what is to be remembered.
function choose(change, { remember = false } = {}) {
  const step = () => `${view.show} ${Boolean(view.open || view.session)}`, before = step();
  const changed = Object.keys(change).filter((name) => change[name] !== view[name]);
  Object.assign(view, change);
  const address = `#${new URLSearchParams(Object.entries(view).filter(([name, value]) => value !== DEFAULT_VIEW[name]))}`;
  if (changed.length && (remember || step() !== before)) history.pushState(null, "", address);
  else history.replaceState(null, "", address);
  if (changed.includes("method")) drawScope();
  if (changed.includes("show")) PARTS[view.show]?.part.retry();
  if (changed.some((name) => !KEEPING_PLACE.includes(name))) table.scroller.scrollTop = 0;
  if (changed.some((name) => !PANEL_CHOICES.includes(name))) return drawStage();
  if (!$("#table").hidden) followOpenRow();
  drawTimeline();
  showDetail();
}

// Not hashchange: the steps of a live page differ in their paths too, once its server has restarted.
addEventListener("popstate", () => {
  const inPanel = $("#detail").contains(document.activeElement);
  readAddress();
  if (!data.overview) return;
  draw();
  if (inPanel && $("#detail").hidden) focusStage();
});
