// One record, whole.
import { h } from "preact";
import { useState } from "preact/hooks";
import { Modal } from "./action.js";
import { bytesOf, hex, hexDump, indented, textOf } from "./bytes.js";
import { size, time } from "./format.js";
import { sendAgain } from "./produce.js";
import { bar, facts, grid, link, tags } from "./ui.js";

const { button, em, h3, pre, span } = tags;
const BRIEF_CHARS = 160;
const MAX_HEX_BYTES = 65536;
const MAX_COLOURED_CHARS = 100000;

/** The start of a key or a value, for a table. @param {string | undefined} base64 */
export function brief(base64, most = BRIEF_CHARS) {
  if (base64 === undefined) {
    return em({}, "null");
  }
  const text = textOf(base64) ?? `0x ${hex(bytesOf(base64.slice(0, most)))}`;
  return text.length > most ? `${text.slice(0, most)}…` : text;
}

/** Tells names from strings. The strings of well-formed JSON are every second part. */
const coloured = (json) =>
  json
    .split(/("(?:[^"\\]|\\.)*")/)
    .map((part, index, all) =>
      index % 2
        ? span({ class: all[index + 1].startsWith(":") ? "series-0" : "series-1" }, part)
        : part,
    );

function Bytes({ title, base64 }) {
  const [chosen, choose] = useState("");
  if (base64 === undefined) {
    return h3({}, `${title} `, em({}, "null"));
  }
  const bytes = bytesOf(base64);
  const text = textOf(base64);
  const more = bytes.length > MAX_HEX_BYTES ? "\n… Export the record for the rest." : "";
  const forms = Object.entries({
    JSON: text && indented(text),
    Text: text,
    Hex: hexDump(bytes.subarray(0, MAX_HEX_BYTES)) + more,
  }).filter(([name, shown]) => name === "Hex" || (name === "Text" ? shown !== undefined : shown));
  const [current, shown] = forms.find(([name]) => name === chosen) ?? forms[0];
  return [
    bar(
      h3({}, `${title}, ${size(bytes.length)}`),
      forms.map(([name]) =>
        button(
          { type: "button", "aria-pressed": name === current, onClick: () => choose(name) },
          name,
        ),
      ),
    ),
    pre(
      { tabIndex: 0, class: current.toLowerCase() },
      current === "JSON" && shown && shown.length < MAX_COLOURED_CHARS ? coloured(shown) : shown,
    ),
  ];
}

export function Record({ topic, record, onClose }) {
  const { partition, offset } = record;
  return h(
    Modal,
    { title: `Offset ${offset} of partition ${partition}`, onClose },
    facts([
      ["Time", time(record.timestamp)],
      ["Address", link("topics", topic, { partition, from: "offset", offset }, "Read from here")],
    ]),
    h(Bytes, { title: "Key", base64: record.key }),
    h(Bytes, { title: "Value", base64: record.value }),
    record.headers.length > 0 &&
      grid(
        ["Header", "Value"],
        record.headers.map((each) => [each.key, brief(each.value, Number.POSITIVE_INFINITY)]),
      ),
    bar(sendAgain(topic, record), button({ type: "button", onClick: onClose }, "Close")),
  );
}
