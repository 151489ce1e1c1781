// The pieces that every page is made of. Text is only ever given to Preact as a child.
import { createContext, h } from "preact";
import { href, refine } from "./address.js";
import { count, words } from "./format.js";

/** @type {Record<string, (props?: Record<string, any>, ...children: any[]) => any>} */
export const tags = new Proxy(
  {},
  {
    get:
      (_, tag) =>
      (props, ...children) =>
        h(String(tag), props, ...children),
  },
);
const { a, button, dd, div, dl, dt, h2, input, label, nav, option, p, section } = tags;
const { select, small, span, table, tbody, td, textarea, th, thead, tr } = tags;

export const Session = createContext({ user: "", broker: 0, readOnly: true });

/** @param {string} tone good, warn, bad or unknown */
export const badge = (tone, text) => span({ class: `badge ${tone}` }, text);
export const unknown = () => badge("unknown", "unknown");
export const notice = (tone, ...children) =>
  div({ class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, ...children);
export const empty = (text) => p({ class: "empty" }, text);
export const link = (page, name, query = {}, text = name) =>
  a({ href: href(page, name, query) }, text);
export const bar = (...children) => div({ class: "bar" }, ...children);
export const panel = (title, ...children) =>
  section({ "aria-label": title }, h2({}, title), ...children);

export function health(state) {
  const tones = { HEALTHY: "good", MOVING: "good", UNDER_REPLICATED: "warn" };
  return badge(tones[state] ?? "bad", words(state));
}

export const stale = (isStale) =>
  isStale &&
  notice("unknown", "This broker cannot reach the controller, so this may be out of date.");

/** @param {[string, any][]} pairs */
export const facts = (pairs) =>
  dl(
    { class: "facts" },
    pairs.map(([name, value]) => div({}, dt({}, name), dd({}, value))),
  );

/** A heading that starts with # is that of a column of numbers. @param {string[]} headings */
export function grid(headings, rows, ifNone = "None.") {
  const align = (index) => ({
    class:
      headings[index] === "" ? "controls" : headings[index].startsWith("#") ? "number" : undefined,
  });
  // A phone shows each row as a card, with the headings beside the values.
  const cell = (content, index) =>
    td({ ...align(index), "data-label": headings[index].replace("#", "") }, content);
  const head = headings.map((text, index) =>
    th({ scope: "col", ...align(index) }, text.replace("#", "")),
  );
  return rows.length === 0
    ? empty(ifNone)
    : div(
        { class: headings.length > 3 ? "scroll cards" : "scroll", tabIndex: 0 },
        table(
          {},
          thead({}, tr({}, head)),
          tbody(
            {},
            rows.map((cells) => tr({}, cells.map(cell))),
          ),
        ),
      );
}

/** Shows data, or why there is none. Old data is greyed, and says how old it is. */
export function show(/** @type {import("./api.js").Loaded} */ loaded, render) {
  const { data, error, at } = loaded;
  if (data === undefined) {
    return error
      ? notice("unknown", error.message)
      : p({ class: "empty", role: "status" }, "Loading…");
  }
  return div(
    {},
    error &&
      notice(
        "unknown",
        `${error.message} This is out of date: it is from ${at?.toLocaleTimeString()}.`,
      ),
    div({ class: error ? "old" : "fresh" }, render(data)),
  );
}

/** `parameter` is the one in the address that holds the page's number. */
export function pager({ page, pages, matching }, parameter = "page") {
  const step = (text, to) =>
    button(
      {
        type: "button",
        disabled: to < 0 || to >= pages,
        onClick: () => refine({ [parameter]: to || "" }),
      },
      text,
    );
  return (
    pages > 1 &&
    bar(
      step("Previous", page - 1),
      `Page ${page + 1} of ${pages}, ${count(matching)} in all`,
      step("Next", page + 1),
    )
  );
}

export const PAGE_ROWS = 100;

/** Which page of so many rows the address asks for. */
export function pageOf(matching, query) {
  const pages = Math.max(1, Math.ceil(matching / PAGE_ROWS));
  const page = Math.max(0, Math.min(Math.trunc(Number(query.page)) || 0, pages - 1));
  return { matching, page, pages, first: page * PAGE_ROWS };
}

/** Cuts one page out of rows that the browser already has. */
export function paged(all, query) {
  const page = pageOf(all.length, query);
  return { ...page, rows: all.slice(page.first, page.first + PAGE_ROWS) };
}

export const tabs = (page, name, current, names) =>
  nav(
    { class: "tabs", "aria-label": "Sections" },
    names.map((each, index) =>
      a(
        {
          href: href(page, name, { tab: index ? each.toLowerCase() : "" }),
          "aria-current":
            (current ?? names[0].toLowerCase()) === each.toLowerCase() ? "page" : undefined,
        },
        each,
      ),
    ),
  );

export function field(text, props, hint = "") {
  const control = props.rows ? textarea : input;
  return label(
    {},
    span({}, text),
    control({ autocomplete: "off", spellcheck: false, ...props }),
    hint && small({}, hint),
  );
}

export const tick = (text, props) =>
  label({ class: "tick" }, input({ type: "checkbox", ...props }), text);

/** @param {[any, string][]} options values and their texts */
export function choice(text, { initial = undefined, ...props }, options) {
  const items = options.map(([value, shown]) =>
    option({ value, defaultSelected: `${value}` === initial }, shown),
  );
  return label({}, span({}, text), select(props, items));
}

/** Picks one of a topic's partitions, or with `none` leaves it open. */
export function partitionField({ totalPartitions }, none = "", initial = undefined) {
  const name = "partition";
  if (totalPartitions > PAGE_ROWS) {
    const range = { type: "number", min: 0, max: totalPartitions - 1 };
    return field("Partition", {
      name,
      ...range,
      required: !none,
      placeholder: none,
      defaultValue: initial,
    });
  }
  /** @type {[any, string][]} */
  const options = Array.from({ length: totalPartitions }, (_, index) => [index, `${index}`]);
  return choice("Partition", { name, initial }, none ? [["", none], ...options] : options);
}

export const filter = (text, query) => [
  field(text, {
    type: "search",
    name: "filter",
    value: query.filter ?? "",
    onInput: (event) => refine({ filter: event.target.value, page: "" }),
  }),
  tick("Whole name", {
    name: "exact",
    checked: Boolean(query.exact),
    onChange: (event) => refine({ exact: event.target.checked, page: "" }),
  }),
];

/** @param {HTMLFormElement} element @returns {Record<string, any>} */
export const valuesOf = (element) => Object.fromEntries(new FormData(element));

/** @param {string} name @param {string[]} lines */
export function download(name, lines) {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  anchor.download = name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60000);
}
