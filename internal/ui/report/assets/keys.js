// The keys that work anywhere on the page, and the help that lists them.

function closeTopmost() {
  if ($("#chooser").open) {
    $("#chooser").open = false;
    $("#chooser summary").focus();
  } else if (!$("#detail").hidden) {
    closeDetail();
  }
}

const KEYS = new Map([
  ["/", () => {
    $("#search").focus();
    $("#search").select();
  }],
  ["?", () => $("#help").showModal()],
  ["j", () => !$("#table").hidden && moveCursor(1)],
  ["k", () => !$("#table").hidden && moveCursor(-1)],
]);

addEventListener("keydown", (event) => {
  if ($("#help").open) return;
  if (event.key === "Escape") return closeTopmost();
  if (event.target.matches("select, input:not([type=checkbox])")) return;
  const commanded = event.ctrlKey || event.metaKey;
  const whole = $("#detail").contains(event.target) ? $("#pane") : table.scroller;
  if (commanded && event.key === "a" && !whole.hidden) {
    event.preventDefault();
    getSelection().selectAllChildren(whole);
  } else if (!commanded && KEYS.has(event.key)) {
    event.preventDefault();
    KEYS.get(event.key)();
  }
});
$("#explain").addEventListener("click", KEYS.get("?"));
$("#help button").addEventListener("click", () => $("#help").close());
