// The page's data, and where it comes from.

const embedded = $("#data");
const live = !embedded;

const data = { overview: null, version: 0, rows: new Map() };

// view is what the reader chose. It is kept in the address.
const view = {
  show: "table", q: "", method: "", status: "", state: "", change: "", sort: "", group: "", hide: "", pick: "",
  since: "", open: "", finding: "", session: "", tab: "",
};

function partsOfKey(key) {
  const colon = key.indexOf(":");
  return { method: key.slice(0, colon), identity: key.slice(colon + 1) };
}

function take({ rows, version, whole, ...overview }) {
  if (whole) data.rows.clear();
  rows.forEach((row, position) => {
    Object.assign(row, partsOfKey(row.key), { position });
    row.cells = new Map(row.cells?.map(([name, text, kind]) => [name, kind === "n" ? { text, number: Number(text) } : { text, kind }]));
    data.rows.set(row.key, row);
  });
  Object.assign(data, { overview, version });
}

// The bulk of a saved page stands after its script, so that the table need not wait for it.
const whollyRead = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

async function unpack(selector, index = 0) {
  await whollyRead;
  const script = document.querySelectorAll(selector)[index];
  if (!script) throw new Error("This file is cut short. Write it again with drover report.");
  if (script.type !== "application/gzip") return JSON.parse(script.textContent);
  const binary = atob(script.textContent), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function detailOf(row) {
  if (live) return ask("detail", { key: row.key });
  const size = Number(embedded.dataset.rowsPerParcel);
  return (await unpack("script.parcel", Math.floor(row.position / size)))[row.position % size];
}

// A Part is data that is read only when it is wanted, and again after a commit.
class Part {
  // A live page rests this many times as long as a reading took, so that it takes little from a busy batch.
  static REST = 9;
  value = null;
  problem = "";
  #name;
  #prepare;
  #query;
  #commit;
  #busy = false;
  #resting = false;

  constructor(name, prepare) {
    this.#name = name;
    this.#prepare = prepare;
  }

  // want returns the value, or null until it has come. The page is then drawn again.
  want(query = {}) {
    const same = JSON.stringify(query) === this.#query;
    const stale = this.#commit !== data.overview.commit && !this.#resting;
    if (!this.#busy && (!same || stale)) this.#read(query, same);
    return same ? this.value : null;
  }

  // retry forgets a failure.
  retry() {
    if (this.problem) this.#query = undefined;
  }

  async #read(query, same) {
    const began = performance.now();
    this.#query = JSON.stringify(query);
    this.#commit = data.overview.commit;
    this.#busy = true;
    this.problem = "";
    if (!same) this.value = null;
    try {
      this.value = this.#prepare(await (live ? ask(this.#name, query) : unpack(`script.${this.#name}`)));
    } catch (error) {
      this.problem = error.message;
      this.value = null;
    }
    this.#busy = false;
    this.#resting = true;
    setTimeout(() => {
      this.#resting = false;
      if (this.#commit !== data.overview.commit) drawStage();
    }, Part.REST * (performance.now() - began));
    drawStage();
  }
}

// endOf is when a row's run ended or, while it lasts, the present.
function endOf(row) {
  if (row.status !== "running") return row.ended;
  return Math.max(row.started, live ? Date.now() : Date.parse(data.overview.generated_at));
}
