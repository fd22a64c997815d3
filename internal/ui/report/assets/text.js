// The scripts are joined into one, in the order that page.go gives.
// This one makes elements and words values.
"use strict";

const $ = (selector) => document.querySelector(selector);

// el makes an element. A string among its children is always text, never markup.
function el(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

// fill replaces the children of a node. Focus stays on the button that has the same data-id.
function fill(node, ...children) {
  const focused = node.contains(document.activeElement) ? document.activeElement.dataset.id : undefined;
  node.replaceChildren(...children.flat().filter(Boolean));
  if (focused === undefined) return;
  [...node.querySelectorAll("[data-id]")].find((child) => child.dataset.id === focused)?.focus({ preventScroll: true });
}

const toggle = (id, pressed, click, ...label) => el("button", { "data-id": id, "aria-pressed": pressed, click }, ...label);
const action = (label, click) => el("button", { class: "action", "data-id": label, click }, label);
const outward = (href, ...label) => el("a", { href, target: "_blank", rel: "noopener noreferrer" }, ...label);
const soft = (text) => el("span", { class: "soft" }, text);
const statusOf = (status) => el("span", { class: "status", "data-status": status }, status);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

// The address keeps a list of names as lines.
const listIn = (text) => (text ? text.split("\n") : []);
const toggled = (text, name) => (listIn(text).includes(name) ? listIn(text).filter((other) => other !== name) : [...listIn(text), name]).join("\n");

// nameOf draws an identity so that its end, which tells it from others, is the last to be cut.
function nameOf(identity) {
  const KEPT = 10;
  const cut = identity.lastIndexOf("/", identity.replace(/\/v\d+$/, "").length - 1) + 1, name = [...identity.slice(cut)];
  return el("span", { class: "identity", title: identity }, soft(identity.slice(0, cut)),
    el("b", null, el("span", null, name.slice(0, -KEPT).join("")), el("span", null, name.slice(-KEPT).join(""))));
}

// grouped separates thousands in the text of a number, whose digits a float might not hold.
const grouped = (number) => String(number).replace(/^-?\d{4,30}(?!\d)/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
const count = (n, noun) => `${grouped(n)} ${noun}${n === 1 ? "" : "s"}`;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
const dateTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" }).format;

function span(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000), minutes = Math.floor(seconds / 60);
  const two = (n) => String(n % 60).padStart(2, "0");
  if (seconds < 1) return `${Math.round(milliseconds)}ms`;
  if (minutes < 1) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${two(seconds)}s` : `${Math.floor(minutes / 60)}h ${two(minutes)}m`;
}

const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, font) {
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}
