// Searches and filters the findings, which the page holds ready-made in a template.
"use strict";

const STATUSES = ["current", "unverified", "stale"];
const FINDINGS_STEP = 10; // Only so many are drawn at a time, however much is known.
const OPEN_ROWS = 30;
const PHONE = matchMedia("(max-width: 720px)");

const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

// Replaces each text node below an element by the nodes that `change` makes of its text.
function changeText(element, change) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) node.replaceWith(...change(node.data));
  return element;
}

const wrapAfterSlashes = (element) =>
  changeText(element, (text) => text.split(/(?<=\/)/).flatMap((part) => [make("wbr"), part]).slice(1));

// The data

const projects = JSON.parse(byId("all").dataset.projects);
const findings = [...byId("all").content.children].map((element) => {
  const project = projects[element.dataset.project];
  const files = JSON.parse(element.dataset.files).map((place) => project.files[place]);
  const text = [...element.querySelectorAll(".source, .words")].map((part) => part.textContent).join("\n");
  const paths = files.map(([path]) => path).join("\n");
  return { element, project, files, text, paths, id: element.dataset.id, status: element.dataset.status };
});
const nodes = new Map(); // of the tree, by key
const root = buildTree();

function nodeOf(parent, name, path) {
  const key = JSON.stringify([parent?.key, name, path === undefined]);
  if (!nodes.has(key)) {
    nodes.set(key, { key, name, path, parent, children: [], findings: new Set() });
    parent?.children.push(nodes.get(key));
  }
  return nodes.get(key);
}

function buildTree() {
  const top = nodeOf(null, projects.length > 1 ? "All projects" : "All files");
  const leaves = new Map(); // by an entry of a project's files
  for (const finding of findings) {
    const home = projects.length > 1 ? nodeOf(top, finding.project.name) : top;
    for (const file of finding.files.filter((file) => !leaves.has(file))) {
      const [path, isMissing] = file;
      const leaf = path.split(/(?<=\/)/).reduce((at, name) => nodeOf(at, name, (at.path ?? "") + name), home);
      leaves.set(file, Object.assign(leaf, { isFile: true, isMissing }));
    }
    const own = finding.files.map((file) => leaves.get(file));
    for (let node of own.length ? own : [nodeOf(home, "Not about a file")]) {
      for (; node; node = node.parent) node.findings.add(finding);
    }
  }
  const rank = (node) => (node.path === undefined ? 2 : node.isFile ? 1 : 0);
  const { compare } = new Intl.Collator("en", { numeric: true });
  for (const node of nodes.values()) node.children.sort((a, b) => rank(a) - rank(b) || compare(a.name, b.name));
  return top;
}

// Search

// Returns a pattern for each word. Quotes, a line number and the project's own folder are dropped.
function termsOf(query) {
  const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const folders = projects.flatMap((project) => project.checkouts).sort((a, b) => b.length - a.length);
  const inside = new RegExp(folders.map((folder) => `${escape(folder)}(?:/|$)`).join("|"), "gi");
  const words = query.replaceAll("\\", "/").replace(inside, "").split(/\s+/).map((word) =>
    word.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{M}\p{N}]+$/gu, "").replace(/(?<=\.\w+)(:\d+(-\d+)?)+$/, ""));
  return [...new Set(words)].filter(Boolean).map((word) => {
    const parts = word.split(/[-_]+|(?<=\p{Ll})(?=\p{Lu})/u); // `refreshToken` finds `refresh_token`.
    return new RegExp(parts.map(escape).join("[-_ ]*"), "giu");
  });
}

// A match must begin a word, or a part of a camelCase name. Scripts without case may have no spaces.
function matchesIn(text, term) {
  const isInsideWord = (at) => /^(\p{Cased}\p{Ll}|\p{Lu}\p{Lu}\P{Ll}|\d\d)/u.test(`${text.slice(at - 1, at + 2)} `);
  return [...text.matchAll(term)].filter((match) => !match.index || !isInsideWord(match.index));
}

// Orders by BM25. Equal scores keep the page's order: current findings first, and then the newest.
function search(terms) {
  const [K1, B] = [1.2, 0.6];
  const meanLength = findings.reduce((sum, finding) => sum + finding.text.length, 0) / findings.length;
  const hits = findings.map((finding) => ({ finding, score: 0, terms: 0 }));
  for (const term of terms) {
    const counts = findings.map(({ text, paths, id }) =>
      matchesIn(text, term).length + Math.min(matchesIn(`${paths} ${id}`, term).length, 1));
    const rarity = Math.log(2 + findings.length / counts.filter(Boolean).length);
    for (const [at, count] of counts.entries()) {
      if (!count) continue;
      hits[at].score += (rarity * count) / (count + K1 * (1 - B + (B * findings[at].text.length) / meanLength));
      hits[at].terms += 1;
    }
  }
  const complete = hits.filter((hit) => hit.terms === terms.length);
  const found = complete.length ? complete : hits.filter((hit) => hit.terms);
  const ranked = found.sort((a, b) => b.score - a.score).map((hit) => hit.finding);
  return { ranked, isPartial: !complete.length && found.length > 0 };
}

function marked(text) {
  const matches = view.terms.flatMap((term) => matchesIn(text, term)).sort((a, b) => a.index - b.index);
  const parts = [];
  let done = 0;
  for (const match of matches) {
    if (match.index < done) continue;
    parts.push(text.slice(done, match.index), make("mark", "", match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done)];
}

// What is shown

const view = { terms: [], ranked: [], namedFiles: [], status: "", chosen: root, rows: [], listed: [] };
const hasStatus = (status) => (finding) => !status || finding.status === status;
const leadsToChosen = (node, from = view.chosen) => Boolean(from) && (from === node || leadsToChosen(node, from.parent));

// A search that names files lists just those, by their whole paths.
function childrenOf(node) {
  const children = node === root && view.namedFiles.length ? view.namedFiles : node.children;
  return children.filter((child) => child.matches.some(hasStatus(view.status)) || leadsToChosen(child));
}

function applySearch() {
  const terms = termsOf(byId("search").value);
  const { ranked, isPartial } = search(terms);
  const found = new Set(ranked);
  const isNamed = (node) => node.isFile && terms.every((term) => matchesIn(node.path, term).length);
  Object.assign(view, { terms, ranked, namedFiles: terms.length ? [...nodes.values()].filter(isNamed) : [] });
  for (const node of nodes.values()) {
    Object.assign(node, { matches: [...node.findings].filter((f) => found.has(f)), isOpen: leadsToChosen(node) });
  }
  // Open as many levels as can be taken in at a glance.
  let room = OPEN_ROWS;
  for (let level = [root]; level.length; level = level.flatMap(childrenOf)) {
    room -= level.flatMap(childrenOf).length;
    if (room < 0) break;
    for (const node of level) node.isOpen = true;
  }
  byId("partial").hidden = !isPartial;
  byId("files").open = !PHONE.matches || view.namedFiles.length > 0;
  draw();
}

function draw() {
  const { chosen, status } = view;
  for (const button of byId("statuses").children) {
    button.querySelector(".count").textContent = number(chosen.matches.filter(hasStatus(button.value)).length);
    button.setAttribute("aria-pressed", button.value === status);
  }
  view.rows = rowsBelow(root, 0);
  byId("tree").replaceChildren();
  for (const row of view.rows) byId("tree").append(row.element);
  view.listed = view.ranked.filter((finding) => chosen.findings.has(finding)).filter(hasStatus(status));
  const count = view.listed.length;
  const total = count ? `${number(count)} finding${count > 1 ? "s" : ""}` : "No finding matches";
  byId("chosen").replaceChildren(label(chosen, chosen.path), " ", make("span", "soft", total));
  byId("findings").replaceChildren();
  showMore(FINDINGS_STEP);
  remember();
}

function label(node, path) {
  if (node.path === undefined) return make("span", "", node.name);
  const element = make("span", "", wrapAfterSlashes(changeText(make("span", "path", path), marked)));
  if (node.isMissing) element.append(" ", make("b", "missing", "not found"));
  return element;
}

function rowsBelow(node, depth, parent) {
  const matches = node.matches.filter(hasStatus(view.status));
  const counts = STATUSES.map((status) => [status, matches.filter(hasStatus(status)).length]);
  const bar = make("span", "mix");
  for (const [status, count] of counts) bar.appendChild(make("i", status)).style.flexGrow = count;
  const name = label(node, view.namedFiles.length ? node.path : node.name);
  const element = make("li", "", make("span", "twist"), name, make("span", "count", number(matches.length)), bar);
  element.title = counts.map(([status, count]) => `${number(count)} ${status}`).join(", ");
  element.tabIndex = node === view.chosen ? 0 : -1;
  element.style.setProperty("--depth", depth);
  element.setAttribute("role", "treeitem");
  element.setAttribute("aria-level", depth + 1);
  element.setAttribute("aria-selected", node === view.chosen);
  if (node.children.length) element.setAttribute("aria-expanded", node.isOpen);
  const children = node.isOpen ? childrenOf(node) : [];
  return [{ node, parent, element }, ...children.flatMap((child) => rowsBelow(child, depth + 1, node))];
}

function showMore(step) {
  const list = byId("findings");
  const added = view.listed.slice(list.children.length, list.children.length + step).map(card);
  list.append(...added);
  const left = view.listed.length - list.children.length;
  Object.assign(byId("more"), { hidden: !left, textContent: `Show more (${number(left)} left)` });
  return added;
}

function card(finding) {
  const element = document.importNode(finding.element, true);
  for (const part of element.querySelectorAll(".source, .words, .path")) changeText(part, marked);
  const button = element.querySelector(".retract");
  button?.addEventListener("click", () => copy(finding.project.retract.join(finding.id), button, element));
  return wrapAfterSlashes(element);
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
}

// The browser keeps `history.state` through a reload, and through leaving and coming back.

function remember() {
  history.replaceState({ query: byId("search").value, status: view.status, chosen: view.chosen.key }, "");
}

function restore() {
  const { query = "", status = "", chosen } = history.state ?? {};
  byId("search").value = query;
  Object.assign(view, { status, chosen: nodes.get(chosen) ?? root });
  applySearch();
}

// Input

function choose(node) {
  view.chosen = node;
  draw();
  view.rows.find((row) => row.node === node).element.focus();
}

function onTreeClick(event) {
  const node = view.rows.find(({ element }) => element.contains(event.target))?.node;
  if (!node) return;
  const toggles = node === view.chosen || event.target.matches(".twist");
  node.isOpen = node === root || !(toggles && node.isOpen);
  choose(node);
  if (byId("results").getBoundingClientRect().top < 0) byId("browser").scrollIntoView();
}

function onTreeKey(event) {
  const node = view.chosen;
  const at = view.rows.findIndex((row) => row.node === node);
  const isOpen = node.isOpen && childrenOf(node).length > 0;
  const open = (wanted) => Object.assign(node, { isOpen: wanted });
  const move = {
    ArrowDown: () => view.rows[at + 1]?.node,
    ArrowUp: () => view.rows[at - 1]?.node,
    ArrowRight: () => (isOpen ? childrenOf(node)[0] : open(true)),
    ArrowLeft: () => (isOpen ? open(false) : view.rows[at].parent),
    Home: () => root,
    End: () => view.rows.at(-1).node,
    Enter: () => open(!isOpen),
    " ": () => open(!isOpen),
  }[event.key];
  if (!move || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  choose(move() ?? node);
}

function start() {
  byId("browser").hidden = false;
  byId("search").addEventListener("input", () => {
    view.chosen = root;
    applySearch();
    byId("browser").scrollIntoView(); // or else the results may be below the screen
  });
  byId("search").addEventListener("keydown", (event) => {
    if (!["Enter", "ArrowDown"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    byId("findings").firstElementChild?.focus();
  });
  for (const button of byId("statuses").children) {
    button.addEventListener("click", () => {
      view.status = button.value;
      draw();
    });
  }
  byId("tree").addEventListener("click", onTreeClick);
  byId("tree").addEventListener("keydown", onTreeKey);
  byId("more").addEventListener("click", () => showMore(5 * FINDINGS_STEP)[0].focus());
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
    byId("search").select();
  });
  // A link to a section makes a history entry that has no state yet.
  addEventListener("popstate", () => (history.state ? restore() : remember()));
  PHONE.addEventListener("change", () => (byId("files").open = !PHONE.matches));
  restore();
}

for (const path of document.querySelectorAll(".path")) wrapAfterSlashes(path);
if (findings.length) start();
