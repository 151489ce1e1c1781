// One record, whole.
import { h } from "preact";
import { useState } from "preact/hooks";
import { Modal } from "./action.js";
import { bytesOf, hex, hexDump, indented, textOf } from "./bytes.js";
import { size, time } from "./format.js";
import { sendAgain } from "./produce.js";
import { bar, empty, facts, grid, link, tags } from "./ui.js";

const { button, em, h3, pre } = tags;
const BRIEF_CHARS = 160;
const MAX_HEX_BYTES = 65536;

/** The start of a key or a value, for a table. @param {string | undefined} base64 */
export function brief(base64) {
  if (base64 === undefined) {
    return em({}, "null");
  }
  const text = textOf(base64) ?? `0x ${hex(bytesOf(base64.slice(0, 80)))}`;
  return text.length > BRIEF_CHARS ? `${text.slice(0, BRIEF_CHARS)}…` : text;
}

function Bytes({ title, base64 }) {
  const [chosen, choose] = useState("");
  if (base64 === undefined) {
    return [h3({}, title), empty("null")];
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
    pre({ tabIndex: 0, class: current.toLowerCase() }, shown),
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
        record.headers.map((each) => [each.key, brief(each.value)]),
      ),
    bar(sendAgain(topic, record), button({ type: "button", onClick: onClose }, "Close")),
  );
}
