// The tree of files and its findings. People's words only ever become text nodes.
"use strict";

const STATUSES = ["current", "unverified", "stale"];
const CHANGES = { stale: "changed", deleted: "gone", unverified: "not checked" };
// Only so much is drawn at a time, however much is known.
const FINDINGS_STEP = 10;
const ROWS_STEP = 100;
const OPEN_ROWS = 30;
const FOLDED_CHARS = 600;
const FOLDED_LINES = 10;

const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) element.append(child);
  return element;
}

// Text

// A path wraps after a slash, and only if a name is too long for a line, between its words.
function names(text) {
  return text.split(/(?<=\/)/).map((name) => {
    const parts = name.split(/(?<=[._])(?=[^._])|(?<=[a-z])(?=[A-Z])/);
    return make("span", "name", ...parts.flatMap((part) => [make("wbr"), part]).slice(1));
  });
}

const path = (text) => make("span", "path", ...names(text));

function prose(element, text) {
  text.split(/(?<!\S)([^\s/]{0,200}\/\S{1,400})(?!\S)/).forEach((part, at) => {
    element.append(...(at % 2 ? names(part) : [part]));
  });
  return element;
}

// Of Markdown, only code and bold are shown as such. Links and pictures stay text.
function words(text) {
  const element = make("div", "words");
  const marked = /(^ *```.*\n[^]*?\n *```$\n?|`[^`\n]+`|\*\*[^*\n]+\*\*)/m;
  text.split(marked).forEach((part, at) => {
    if (at % 2 === 0) prose(element, (at ? part : part.replace(/^[-*] /m, "")).replace(/^\|[-:| ]+\|\n/m, ""));
    else if (part.includes("\n")) element.append(prose(make("pre"), part.trimEnd().split("\n").slice(1, -1).join("\n")));
    else if (part[0] === "`") element.append(prose(make("code"), part.slice(1, -1)));
    else element.append(prose(make("b"), part.slice(2, -2).replaceAll("`", "")));
  });
  return element;
}

function folded(text) {
  const start = text.slice(0, FOLDED_CHARS).split("\n").slice(0, FOLDED_LINES).join("\n");
  if (text.length - start.length < 100) return words(text);
  const element = words(`${start.replace(/\s\S{0,80}$/, "")}… `);
  element.appendChild(make("button", "", "Show all")).addEventListener("click", () => {
    element.closest("li").focus();
    element.replaceWith(words(text));
  });
  return element;
}

function showAge(element, when) {
  const seconds = (Date.now() - Date.parse(when)) / 1000;
  const units = [["day", 86400], ["hour", 3600], ["minute", 60]];
  const [unit, size] = units.find(([, size]) => seconds >= size) ?? [];
  const amount = Math.floor(seconds / size);
  element.textContent = unit ? `${number(amount)} ${unit}${amount > 1 ? "s" : ""} ago` : "just now";
  element.dateTime = element.title = when;
  return element;
}

// The tree, as data

function newNode(name, parent, isPath) {
  return { name, parent, isPath, children: new Map(), findings: [], matches: [], limit: ROWS_STEP };
}

function childOf(parent, name, isPath) {
  const key = `${isPath} ${name}`;
  if (!parent.children.has(key)) parent.children.set(key, newNode(name, parent, isPath));
  return parent.children.get(key);
}

function plant(projects) {
  const root = newNode(projects.length > 1 ? "All projects" : "All files", null, false);
  for (const project of projects) {
    const top = projects.length > 1 ? childOf(root, project.name, false) : root;
    const missing = new Set(project.missing);
    const home = (name) => (missing.has(name) ? childOf(top, "Files not found", false) : top);
    for (const finding of project.findings) {
      const paths = finding.files.map(([name]) => name);
      finding.project = project;
      finding.searched = [finding.text, finding.source, finding.id, ...paths].join("\n").toLowerCase();
      const leaves = paths.map((name) => name.split(/(?<=\/)/).reduce((at, part) => childOf(at, part, true), home(name)));
      for (let node of leaves.length ? leaves : [childOf(top, "Not tied to a file", false)]) {
        for (; node && node.findings.at(-1) !== finding; node = node.parent) node.findings.push(finding);
      }
    }
  }
  root.findings.sort((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status) || (a.said < b.said) - (a.said > b.said));
  return tidy(root, new Intl.Collator("en", { numeric: true }).compare);
}

// Joins each folder with its only subfolder, and puts folders first.
function tidy(node, compare) {
  while (node.isPath && node.children.size === 1) {
    const [only] = node.children.values();
    if (!only.children.size) break;
    Object.assign(node, { name: node.name + only.name, children: only.children });
  }
  const rank = (child) => (child.isPath ? (child.children.length ? 0 : 1) : 2);
  node.children = [...node.children.values()].map((child) => tidy(Object.assign(child, { parent: node }), compare));
  node.children.sort((a, b) => rank(a) - rank(b) || compare(a.name, b.name));
  return node;
}

const projects = JSON.parse(byId("data").textContent);
const root = plant(projects);
const state = { status: "", chosen: root, rows: [] };
const matching = (node) => node.children.filter((child) => child.matches.length);
const fullPath = (node) => (node.isPath ? fullPath(node.parent) + node.name : "");

function filter() {
  const terms = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = root.findings.filter((finding) => terms.every((term) => finding.searched.includes(term)));
  const kept = new Set(found.filter((finding) => !state.status || finding.status === state.status));
  (function mark(node) {
    Object.assign(node, { matches: node.findings.filter((f) => kept.has(f)), isOpen: false, limit: ROWS_STEP });
    node.children.forEach(mark);
  })(root);
  // Open as many levels as can be taken in at a glance.
  let room = OPEN_ROWS;
  for (let level = [root]; level.length; level = level.flatMap(matching)) {
    room -= level.flatMap(matching).length;
    if (room < 0 && level[0] !== root) break;
    for (const node of level) node.isOpen = true;
  }
  for (const button of byId("statuses").children) {
    const count = found.filter((finding) => !button.value || finding.status === button.value).length;
    button.lastChild.textContent = number(count);
    button.setAttribute("aria-pressed", button.value === state.status);
  }
  choose(root);
}

// The tree, drawn

function drawTree() {
  state.rows = [];
  (function add(node, depth) {
    state.rows.push({ node, element: row(node, depth) });
    const children = node.isOpen ? matching(node) : [];
    for (const child of children.slice(0, node.limit)) add(child, depth + 1);
    if (children.length > node.limit) {
      const label = make("span", "soft", `${number(children.length - node.limit)} more…`);
      state.rows.push({ node: children[node.limit], isMore: true, element: item(depth + 1, label) });
    }
  })(root, 0);
  byId("tree").replaceChildren(...state.rows.map(({ element }) => element));
}

function item(depth, ...children) {
  const element = make("li", "", make("span", "twist"), ...children);
  element.setAttribute("role", "treeitem");
  element.setAttribute("aria-level", depth + 1);
  element.style.setProperty("--depth", depth);
  element.tabIndex = -1;
  return element;
}

function row(node, depth) {
  const mix = make("span", "mix");
  const counts = STATUSES.map((status) => [status, node.matches.filter((f) => f.status === status).length]);
  for (const [status, count] of counts) mix.appendChild(make("i", status)).style.flexGrow = count;
  const name = node.isPath ? path(node.name) : prose(make("span"), node.name);
  const element = item(depth, name, make("span", "count", number(node.matches.length)), mix);
  element.title = counts.map(([status, count]) => `${number(count)} ${status}`).join(", ");
  element.setAttribute("aria-selected", node === state.chosen);
  if (node.children.length) element.setAttribute("aria-expanded", node.isOpen);
  if (node === state.chosen) element.tabIndex = 0;
  return element;
}

function choose(node) {
  state.chosen = node;
  if (node.parent && matching(node.parent).indexOf(node) >= node.parent.limit) node.parent.limit += ROWS_STEP;
  drawTree();
  const count = node.matches.length;
  const total = count ? `${number(count)} finding${count > 1 ? "s" : ""}` : "No finding matches";
  byId("chosen").replaceChildren(node.isPath ? path(fullPath(node)) : node.name, " ", make("span", "soft", total));
  byId("findings").replaceChildren();
  showMore(FINDINGS_STEP);
}

function goTo(node) {
  choose(node);
  state.rows.find((row) => row.node === node).element.focus();
}

function onTreeClick(event) {
  const { node, isMore } = state.rows.find(({ element }) => element.contains(event.target)) ?? {};
  if (!node) return;
  const toggles = node === state.chosen || event.target.matches(".twist");
  if (!isMore) node.isOpen = !(toggles && node.isOpen);
  goTo(node);
  if (byId("results").getBoundingClientRect().top < 0) byId("results").scrollIntoView();
}

function onTreeKey(event) {
  const node = state.chosen;
  const at = state.rows.findIndex((row) => row.node === node);
  const isOpen = node.isOpen && matching(node).length > 0;
  const open = (wanted) => Object.assign(node, { isOpen: wanted });
  const move = {
    ArrowDown: () => state.rows[at + 1]?.node,
    ArrowUp: () => state.rows[at - 1]?.node,
    ArrowRight: () => (isOpen ? matching(node)[0] : open(true)),
    ArrowLeft: () => (isOpen ? open(false) : node.parent),
    Home: () => root,
    End: () => state.rows.at(-1).node,
    Enter: () => open(!isOpen),
    " ": () => open(!isOpen),
  }[event.key];
  if (!move || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  goTo(move() ?? node);
}

// Findings

function showMore(step) {
  const list = byId("findings");
  const added = state.chosen.matches.slice(list.children.length, list.children.length + step).map(card);
  list.append(...added);
  const left = state.chosen.matches.length - list.children.length;
  Object.assign(byId("more"), { hidden: !left, textContent: `Show more (${number(left)} left)` });
  return added;
}

function card(finding) {
  const source = projects.length > 1 ? `${finding.source} · ${finding.project.name}` : finding.source;
  const head = make("div", "head", make("span", `status ${finding.status}`, finding.status));
  head.append(prose(make("span", "soft source"), source), showAge(make("time"), finding.said));
  const files = make("ul", "files", ...finding.files.map(place));
  if (finding.omitted) files.append(make("li", "", `and ${finding.omitted} more`));
  const element = make("li", "", head, folded(finding.text), files);
  element.tabIndex = -1;
  if (finding.id && finding.project.retract) {
    const button = head.appendChild(make("button", "", "Copy retract command"));
    button.addEventListener("click", () => copy(finding.project.retract.join(finding.id), button, element));
  }
  return element;
}

function place([name, lines, status]) {
  const element = make("li", "", path(name));
  if (lines) element.append(` ${/^\d+$/.test(lines) ? "line" : "lines"}\u00a0${lines}`);
  if (CHANGES[status]) element.append(" ", make(status === "unverified" ? "i" : "b", "", CHANGES[status]));
  return element;
}

// The command is shown too: people should see what they paste, and a browser may refuse to copy.
async function copy(command, button, card) {
  const field = card.querySelector(".command") ?? card.appendChild(make("input", "command"));
  Object.assign(field, { value: command, readOnly: true, ariaLabel: "Retract command" });
  try {
    await navigator.clipboard.writeText(command);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Copy it from below";
    field.focus();
    field.select();
  }
  byId("announce").textContent = `${button.textContent}: ${command}`;
  setTimeout(() => (button.textContent = "Copy retract command"), 4000);
}

// Start

for (const element of document.querySelectorAll("time")) showAge(element, element.dateTime);
for (const text of document.querySelectorAll(".spawns pre")) text.replaceWith(prose(make("pre"), text.textContent));
for (const status of ["", ...STATUSES]) {
  const label = status ? status[0].toUpperCase() + status.slice(1) : "All";
  const button = byId("statuses").appendChild(make("button", "", `${label} `, make("span", "count")));
  button.value = status;
  button.addEventListener("click", () => {
    state.status = status;
    filter();
  });
}
byId("search").addEventListener("input", filter);
byId("tree").addEventListener("click", onTreeClick);
byId("tree").addEventListener("keydown", onTreeKey);
byId("more").addEventListener("click", () => showMore(5 * FINDINGS_STEP)[0].focus());
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  byId("search").focus();
});
byId(projects.length ? "browser" : "nothing").hidden = false;
filter();
