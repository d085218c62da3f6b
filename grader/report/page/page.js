"use strict";
// The report's text only ever enters the page as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const cells = [...document.querySelectorAll(".cell")];
const numberOf = (cell) => Number(cell.id.slice("fact-".length));
const factOf = (cell) => data.facts[numberOf(cell)];
const documentOf = (cell) => data.documents[factOf(cell).document];
// From the weakest to the strongest, which is drawn where passages cover the same words.
const PASSAGE_KINDS = ["other", "value", "kept", "invented", "near", "forbidden"];
const placeOf = (cell) => cell.closest(".document").firstElementChild.textContent;
const toneOf = (cell) => cell.classList[1]; // the class after "cell"
const forbids = (fact) => fact.role === "forbidden";
let chosen = null;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

// Summaries

function passagesOf(sample, fact, source) {
  const passages = [];
  const add = (kind, span, title) => span && passages.push({ kind, span, title });
  (sample.verdicts ?? []).forEach(([kept, reason, span], column) => {
    const [label, role] = source.rows[column];
    const title = `${label}: ${reason}`;
    if (role === "forbidden") {
      if (kept === false) add("forbidden", span, title);
    } else if (column === fact.column) {
      add(kept ? "kept" : "near", span, title);
    } else if (kept) {
      add("other", span, title);
    }
  });
  for (const { reason, span } of sample.invented ?? []) add("invented", span, reason || "Invented");
  for (const { reason, span } of sample.unsupportedValues ?? []) add("value", span, reason || "Not in the document");
  // The narrowest is drawn on top, or a figure would be lost inside the sentence that holds it.
  const width = ({ span }) => span[1] - span[0];
  const strength = ({ kind }) => PASSAGE_KINDS.indexOf(kind);
  const faint = ({ kind }) => Number(kind === "other");
  return passages.sort((a, b) => faint(a) - faint(b) || width(a) - width(b) || strength(b) - strength(a));
}

function highlighted(text, passages) {
  const characters = Array.from(text); // spans count code points, not UTF-16 units
  const edges = [...new Set([0, characters.length, ...passages.flatMap(({ span }) => span)])]
    .filter((edge) => edge >= 0 && edge <= characters.length)
    .sort((a, b) => a - b);
  const signed = new Set();
  return edges.slice(1).map((end, index) => {
    const start = edges[index];
    const words = characters.slice(start, end).join("");
    const covering = passages.filter(({ span }) => span[0] <= start && end <= span[1]);
    if (!covering.length) return words;
    const [top] = covering;
    const mark = element("mark", top.kind, words);
    mark.classList.toggle("first", top.kind !== "other" && !signed.has(top));
    mark.title = covering.map(({ title }) => title).join("\n");
    signed.add(top);
    return mark;
  });
}

const keptIn = (sample, fact) => sample.verdicts?.[fact.column]?.[0] ?? null;

function outcomeOf(sample, fact) {
  const kept = keptIn(sample, fact);
  if (kept === null) return element("span", "status error", "? not judged");
  if (kept) return element("span", "status kept", forbids(fact) ? "✓ clean" : "✓ kept");
  return element("span", "status lost", forbids(fact) ? "✕ found" : "✕ not kept");
}

function sampleCard(sample, fact, source) {
  const reason = keptIn(sample, fact) ? "" : sample.error ?? sample.verdicts?.[fact.column]?.[1];
  const times = sample.times > 1 && element("span", "times muted", `× ${sample.times}`);
  const text = element("p", "text", ...highlighted(sample.text ?? "", passagesOf(sample, fact, source)));
  text.dir = "auto";
  const asides = [
    !sample.text && !sample.error && "The summary is empty.",
    sample.truncated && "Cut off by the token limit.",
    ...(sample.invented ?? []).map(({ text, reason }) => reason && `Invented: “${text}” ${reason}`),
    sample.metrics,
  ];
  return element(
    "article", "sample",
    element("p", "outcome", outcomeOf(sample, fact), reason && element("span", "muted", reason), times),
    text,
    ...asides.filter(Boolean).map((aside) => element("p", "aside", aside)),
  );
}

// The two columns open on a contrast: base where it kept the fact, head where it did not.
function sideColumn(side, fact, source) {
  const later = (sample) => Number(keptIn(sample, fact) !== (side === "base"));
  const samples = [...source[side]].sort((a, b) => later(a) - later(b) || b.times - a.times);
  const title = side === "base" ? "Base " : "Head ";
  const [first, ...others] = samples.map((sample) => sampleCard(sample, fact, source));
  // On a phone head is below base, so each shows one summary at first.
  const rest = element("details", "", element("summary", "muted", `${others.length} more`), ...others);
  rest.open = !matchMedia("(max-width: 480px)").matches;
  return element(
    "div", side,
    element("h4", "", title, element("span", "muted", fact[side] ?? "")),
    first ?? element("p", "muted", "No summaries."),
    others.length && rest,
  );
}

function detailOf(cell) {
  const [fact, source] = [factOf(cell), documentOf(cell)];
  const drawnBelow = source.head.length ? ["Base said", "Head said", "Near miss", "Why", "Note", "Trend"] : [];
  const evidence = fact.evidence.filter(([caption]) => !drawnBelow.includes(caption));
  if (!fact.evidence.length && fact.sought) evidence.push([forbids(fact) ? "Forbidden" : "Sought", fact.sought]);
  if (!forbids(fact) || fact.result === "forbidden") evidence.unshift(["Result", data.meanings[fact.result]]);
  for (const [caption, phrases] of [["No longer said", source.noLongerSaid], ["Newly said", source.newlySaid]]) {
    if (phrases.length) evidence.push([caption, `${phrases.map((phrase) => `“${phrase}”`).join(", ")} (this does not block)`]);
  }
  evidence.push(...source.errors.map((error) => ["Error", error]));
  const sides = (fact.base ? ["base", "head"] : ["head"]).map((side) => sideColumn(side, fact, source));
  return [
    element("h3", "", element("span", "muted", `${placeOf(cell)} / `), fact.label, element("span", `status ${toneOf(cell)}`, fact.result)),
    element("p", "key muted", [...new Set([fact.kind, ...fact.marks, source.path])].filter(Boolean).join(" · ")),
    element("dl", "", ...evidence.flatMap(([caption, text]) => [element("dt", "", caption), element("dd", "", text)])),
    ...(fact.trend.length ? [plot(fact.trend)] : []),
    element("div", fact.base ? "pair" : "", ...sides),
  ];
}

// History

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function plot(trend) {
  const [left, right, top, bottom] = [40, 350, 18, 74];
  const x = (index) => left + (right - left) * (trend.length > 1 ? index / (trend.length - 1) : 0.5);
  const y = (rate) => bottom - (bottom - top) * rate;
  const height = (point) => y(point.kept / point.samples);
  const label = (text, x, y, anchor) => shape("text", { x, y, "text-anchor": anchor }, text);
  const describe = (point) =>
    `${point.date.slice(0, 10)} ${point.commit.slice(0, 7)}: ${point.kept}/${point.samples}` +
    (point.broken ? ` (${point.broken})` : "");
  const svg = shape("svg", { viewBox: "0 0 360 94", role: "img", "aria-label": trend.map(describe).join("; ") });
  for (const rate of [0, 0.5, 1]) {
    svg.append(shape("line", { class: "grid", x1: left, x2: right, y1: y(rate), y2: y(rate) }));
    svg.append(label(`${rate * 100}%`, left - 8, y(rate) + 3, "end"));
  }
  const lastBreak = trend.findLastIndex((point) => point.broken);
  trend.forEach((point, index) => {
    const before = trend[index - 1];
    if (before && point.broken) {
      const middle = (x(index - 1) + x(index)) / 2;
      svg.append(shape("line", { class: "break", x1: middle, x2: middle, y1: top - 5, y2: bottom }));
      if (index === lastBreak) svg.append(label(point.broken, middle, 9, middle > 180 ? "end" : "start"));
    } else if (before?.samples && point.samples) {
      svg.append(shape("line", { class: "join", x1: x(index - 1), y1: height(before), x2: x(index), y2: height(point) }));
    }
    if (point.samples) svg.append(shape("circle", { cx: x(index), cy: height(point), r: 3 }, shape("title", {}, describe(point))));
  });
  svg.append(label(trend[0].date.slice(0, 10), left, 90, "start"));
  svg.append(label(trend.at(-1).date.slice(0, 10), right, 90, "end"));
  return svg;
}

// Choosing and filtering. The map is one stop for Tab, and the arrow keys move within it.

function choose(cell, otherwise = "No fact matches.") {
  chosen?.removeAttribute("aria-current");
  for (const stop of document.querySelectorAll('.cell[tabindex="0"]')) stop.tabIndex = -1;
  chosen = cell;
  cell?.setAttribute("aria-current", "true");
  (cell ?? cells[0]).tabIndex = 0;
  byId("detail").replaceChildren(...(cell ? detailOf(cell) : [element("p", "muted", otherwise)]));
  byId("detail").scrollTop = 0;
}

function neighbour(from, key) {
  const shown = cells.filter((cell) => !cell.hidden);
  const rows = [...new Set(shown.map((cell) => cell.parentNode))];
  const within = (row) => shown.filter((cell) => cell.parentNode === row);
  const vertical = (step) => {
    const next = within(rows[rows.indexOf(from.parentNode) + step]);
    return next[within(from.parentNode).indexOf(from)] ?? next.at(-1) ?? from;
  };
  const horizontal = (step) => shown[shown.indexOf(from) + step] ?? from;
  const moves = {
    ArrowLeft: () => horizontal(-1),
    ArrowRight: () => horizontal(1),
    ArrowUp: () => vertical(-1),
    ArrowDown: () => vertical(1),
    Home: () => shown[0],
    End: () => shown.at(-1),
  };
  return moves[key]?.();
}

// A document's whole name means that document, and not also those whose names contain it.
// A standing is found by its start, so that "failing" does not find "not failing".
function matcher(query) {
  const isDocument = (word) => data.documents.some(({ id }) => id.toLowerCase() === word);
  const isStanding = (cell, words) => factOf(cell).standing.startsWith(words);
  const isWhole = (part) => isDocument(part) || cells.some((cell) => isStanding(cell, part));
  const terms = query.split(/ \/(?: |$)/).flatMap((part) => (isWhole(part) ? [part] : part.split(/\s+/)));
  const tests = terms.map((term) => {
    const namesDocument = isDocument(term);
    return (cell) => {
      const { label, result, kind, marks } = factOf(cell);
      if (namesDocument) return [documentOf(cell).id, label].some((name) => name.toLowerCase() === term);
      return isStanding(cell, term) || [placeOf(cell), label, result, kind, ...marks].join(" ").toLowerCase().includes(term);
    };
  });
  return (cell) => tests.every((test) => test(cell));
}

// Returns the cells that are left, worst first.
function filter() {
  const matches = matcher(byId("search").value.trim().toLowerCase());
  const onlyChanged = byId("only-changed").checked;
  for (const cell of cells) cell.hidden = (onlyChanged && !cell.classList.contains("changed")) || !matches(cell);
  for (const row of document.querySelectorAll(".document")) row.hidden = !row.querySelector(".cell:not([hidden])");
  const shown = cells.filter((cell) => !cell.hidden);
  byId("shown").textContent = shown.length < cells.length ? `Showing ${shown.length} of ${cells.length}.` : "";
  return shown.sort((a, b) => numberOf(a) - numberOf(b));
}

function unhide(cell) {
  if (!cell.hidden) return;
  byId("search").value = "";
  byId("only-changed").checked = false;
  filter();
}

// The address holds names and not a position, so that it means the same in the next report.

function addressOf(cell) {
  const [{ suite, id }, { label, removed }] = [documentOf(cell), factOf(cell)];
  return `#${new URLSearchParams({ suite, document: id, fact: label, ...(removed && { removed }) })}`;
}

// Each step for Back keeps its fact and its filters. A run of arrow keys, or of typing, is one step.
const viewAfter = (run) => ({ run, cell: chosen?.id, query: byId("search").value, onlyChanged: byId("only-changed").checked });

function visit(cell, run) {
  if (cell === chosen && !run) return;
  choose(cell);
  const how = run && history.state?.run === run ? "replaceState" : "pushState";
  history[how](viewAfter(run), "", cell && addressOf(cell));
}

function showStep() {
  const view = history.state;
  if (!view) {
    followAddress();
    history.replaceState(viewAfter(), "");
    return;
  }
  byId("search").value = view.query;
  byId("only-changed").checked = view.onlyChanged;
  filter();
  choose(byId(view.cell));
  chosen?.focus({ preventScroll: true });
}

function bringIntoView(cell) {
  cell?.focus();
  byId("facts").scrollIntoView();
}

function followAddress() {
  const names = new URLSearchParams(location.hash.slice(1));
  const numbered = cells.find((cell) => `#${cell.id}` === location.hash);
  if (!numbered && !names.has("document") && !names.has("suite")) {
    if (!location.hash || !chosen) choose(filter()[0]); // any other address is a section's
    return;
  }
  const allows = (key, name) => (names.get(key) ?? name) === name;
  const named = cells
    .filter((cell) => allows("suite", documentOf(cell).suite) && allows("document", documentOf(cell).id) && allows("fact", factOf(cell).label))
    .sort((a, b) => numberOf(a) - numberOf(b));
  const cell = numbered ?? named.find((match) => factOf(match).removed === names.has("removed")) ?? named[0];
  if (cell) unhide(cell);
  choose(cell, `This report has no ${[...names.values()].join(" / ")}.`);
  bringIntoView(cell);
}

function startExplorer() {
  byId("map").addEventListener("click", ({ target }) => target.closest(".cell") && visit(target.closest(".cell")));
  byId("map").addEventListener("keydown", (event) => {
    const next = !event.altKey && !event.metaKey && event.target.matches(".cell") && neighbour(event.target, event.key);
    if (!next) return;
    event.preventDefault();
    visit(next, "keys");
    next.focus();
  });
  for (const link of document.querySelectorAll('a[href^="#fact-"]')) {
    link.href = addressOf(byId(link.hash.slice(1)));
    link.addEventListener("click", () => link.hash === location.hash && followAddress());
  }
  const refilter = (opensWorst) => {
    const [worst] = filter();
    visit(opensWorst || !chosen || chosen.hidden ? worst : chosen, "filter");
  };
  byId("search").addEventListener("input", ({ target }) => refilter(target.value.trim()));
  byId("only-changed").addEventListener("change", () => refilter(false));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });
  addEventListener("popstate", showStep);
  history.replaceState(null, ""); // after a reload the file may be another report, so the address decides
  filter(); // a browser may have restored the controls
  showStep();
}

// A selection lacks its last line end, and git refuses such a patch. So whole code is copied as the report has it.
document.addEventListener("copy", (event) => {
  const selection = getSelection();
  const words = (text) => text.replace(/\s/g, "");
  const isSelected = (code) => selection.containsNode(code, true) && words(`${selection}`) === words(code.textContent);
  const code = [...document.querySelectorAll("[data-exact]")].find(isSelected);
  if (!code) return;
  event.clipboardData.setData("text/plain", JSON.parse(code.dataset.exact));
  event.preventDefault();
});
for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(button.nextElementSibling);
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}

byId("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
});
for (const figure of document.querySelectorAll("[data-plot]")) figure.append(plot(data.facts[figure.dataset.plot].trend));
if (cells.length) startExplorer();
