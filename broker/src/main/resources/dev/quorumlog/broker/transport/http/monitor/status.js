// Polls status.json and draws it. Text reaches the page only through textContent.
"use strict";

const POLL_MILLIS = 2000;
const TIMEOUT_MILLIS = 20000;
const CUT_OFF = "This broker sees no controller. If it is cut off, nodes that it shows as down may be up.";
const TONES = { HEALTHY: "good", MOVING: "warn", UNDER_REPLICATED: "warn" };

const byId = (id) => document.getElementById(id);
const drawn = new Map();
const opening = new URLSearchParams(location.search);
let page = Math.max(0, (parseInt(opening.get("page"), 10) || 1) - 1);
let latestRequest = 0;
let timer;

function element(tag, text, className = "") {
  const made = document.createElement(tag);
  made.textContent = text;
  made.className = className;
  return made;
}

function parent(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const cell = (text, className) => element("td", text, className);
const count = (number) => number.toLocaleString("en");
const words = (constant) => constant.toLowerCase().replaceAll("_", " ");
const orNone = (node) => (node < 0 ? "none" : node);

function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

// Leaves alone what has not changed, so that a command can be selected and copied.
function fill(id, items, draw, whenEmpty) {
  const key = JSON.stringify(items);
  if (drawn.get(id) !== key) {
    drawn.set(id, key);
    byId(id).replaceChildren(...(items.length > 0 ? items.map(draw) : [whenEmpty]));
  }
}

function emptyRow(text) {
  const only = cell(text, "quiet");
  only.colSpan = 10;
  return parent("tr", only);
}

function drawTotal([label, value, tone]) {
  return parent("div", element("dt", label), element("dd", value, tone));
}

function drawFinding(finding) {
  return parent(
    "li",
    element("strong", `${words(finding.kind)}: `, "bad"),
    element("span", finding.problem, "name"),
    element("code", finding.fix),
  );
}

function drawNode(node) {
  const roles = [node.broker && "broker", node.voter && "controller"];
  const notes = [
    node.diskFull && "disk full",
    node.decommissioning && "decommissioning",
    node.refillBytes > 0 && `${size(node.refillBytes)} to copy`,
  ];
  return parent(
    "tr",
    cell(node.id),
    node.live ? cell("up", "good") : cell("down", "bad"),
    cell(roles.filter(Boolean).join(", ")),
    cell(node.address),
    cell(node.rack, "name"),
    cell(node.version),
    cell(count(node.replicas)),
    cell(count(node.leaders)),
    cell(node.live ? size(node.freeBytes) : ""),
    cell(notes.filter(Boolean).join("; "), "warn"),
  );
}

function drawPartition(row) {
  return parent(
    "tr",
    cell(row.topic, "name"),
    cell(row.partition),
    cell(orNone(row.leader)),
    cell(row.replicas.join(", ")),
    cell(row.isr.join(", ")),
    cell(row.minimum),
    cell(words(row.state), TONES[row.state] ?? "bad"),
  );
}

function drawLag(lag) {
  return parent(
    "tr",
    cell(lag.group, "name"),
    cell(lag.state),
    cell(lag.topic, "name"),
    cell(count(lag.lag)),
  );
}

function draw(status) {
  const trouble = (label, number, tone) => [label, count(number), number > 0 ? tone : ""];
  const totals = [
    ["Controller", orNone(status.controller), status.controller < 0 ? "bad" : ""],
    ["Topics", count(status.topics), ""],
    ["Partitions", count(status.partitions), ""],
    trouble("Under-replicated", status.underReplicated, "warn"),
    trouble("Under minimum", status.underMinimum, "bad"),
    trouble("Offline", status.offline, "bad"),
    trouble("Moving", status.moving, "warn"),
  ];
  const findings = [...status.findings];
  if (status.findingsOmitted > 0) {
    findings.push({ kind: "not shown", problem: `${count(status.findingsOmitted)} more`, fix: "" });
  }
  fill("totals", totals, drawTotal);
  fill("findings", findings, drawFinding, element("li", "No risk found.", "good"));
  fill("nodes", status.nodes, drawNode, emptyRow("No node has registered."));
  fill("partitions", status.rows, drawPartition, emptyRow("No partitions."));
  fill("lags", status.lags, drawLag, emptyRow("No committed offsets."));

  page = status.page;
  byId("cluster").textContent = `cluster ${status.cluster}, as node ${status.answeredBy} sees it`;
  byId("matching").textContent = `${count(status.matching)} with internal ones, worst first`;
  byId("pager").hidden = status.pages === 1;
  byId("page").textContent = `Page ${count(page + 1)} of ${count(status.pages)}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page + 1 === status.pages;
  byId("lag-note").textContent = [
    status.lagsOmitted > 0 && `${count(status.lagsOmitted)} smaller not shown`,
    !status.lagsComplete && "incomplete",
  ].filter(Boolean).join("; ");
  byId("updated").textContent = `Updated ${new Date().toLocaleTimeString()}`;
}

function showTrouble(text) {
  byId("trouble").textContent = text;
  byId("trouble").hidden = text === "";
  document.querySelector("main").classList.toggle("stale", text !== "" && text !== CUT_OFF);
}

async function refresh() {
  clearTimeout(timer);
  const request = ++latestRequest;
  const query = new URLSearchParams({ filter: byId("filter").value, page });
  let status;
  let failure;
  try {
    const answer = await fetch(`status.json?${query}`, { signal: AbortSignal.timeout(TIMEOUT_MILLIS) });
    status = await answer.json();
    failure = answer.ok ? undefined : `This broker cannot tell yet (${status.message})`;
  } catch (error) {
    failure = `This broker does not answer (${error.message})`;
  }
  if (request !== latestRequest) {
    return;
  }
  timer = setTimeout(poll, POLL_MILLIS);
  if (failure === undefined) {
    showTrouble(status.controller < 0 ? CUT_OFF : "");
    draw(status);
  } else {
    showTrouble(`${failure}. What is shown is out of date.`);
  }
}

function poll() {
  if (!document.hidden) {
    refresh();
  }
}

function turnTo(wanted) {
  page = Math.max(0, wanted);
  const query = new URLSearchParams({ filter: byId("filter").value, page: page + 1 });
  history.replaceState(null, "", `?${query}`);
  refresh();
}

byId("filter").value = opening.get("filter") ?? "";
byId("filter").addEventListener("input", () => turnTo(0));
byId("previous").addEventListener("click", () => turnTo(page - 1));
byId("next").addEventListener("click", () => turnTo(page + 1));
document.addEventListener("visibilitychange", poll);
refresh();
