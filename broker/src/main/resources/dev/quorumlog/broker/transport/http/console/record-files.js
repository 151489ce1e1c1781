// Records as lines of JSON, in the form that the command line writes and reads.
import { base64Of, textOf } from "./bytes.js";

const FIELDS = [
  "partition",
  "offset",
  "timestamp",
  "key",
  "key_base64",
  "value",
  "value_base64",
  "headers",
];

function exported(name, base64) {
  const text = base64 === undefined ? null : textOf(base64);
  return text === undefined ? { [`${name}_base64`]: base64 } : { [name]: text };
}

/** The numbers are written as their digits, since they may be too large for JavaScript's. */
export function toLine(record) {
  const rest = JSON.stringify({
    ...exported("key", record.key),
    ...exported("value", record.value),
    headers: record.headers.map((header) => ({
      key: header.key,
      ...exported("value", header.value),
    })),
  });
  return `{"partition":${record.partition},"offset":${record.offset},"timestamp":${record.timestamp},${rest.slice(1)}\n`;
}

function imported(object, name) {
  const encoded = object[`${name}_base64`];
  const given = encoded ?? object[name] ?? undefined;
  if (given !== undefined && typeof given !== "string") {
    throw new Error(
      `"${name}" must be a string. For lines that are themselves the values, choose that form.`,
    );
  }
  return given === undefined ? undefined : encoded ? btoa(atob(encoded)) : base64Of(given);
}

function fromLine(line) {
  const object = JSON.parse(line);
  const strange = Object.keys(object ?? {}).find((name) => !FIELDS.includes(name));
  if (strange !== undefined || !("value" in object || "value_base64" in object)) {
    throw new Error(
      'it must have a "value", and only the fields of an export. For lines that are themselves the values, choose that form.',
    );
  }
  if (
    !Number.isSafeInteger(object.timestamp ?? 0) ||
    !Number.isSafeInteger(object.partition ?? 0)
  ) {
    throw new Error('"timestamp" and "partition" must be whole numbers.');
  }
  const headers = (object.headers ?? []).map((header) => ({
    key: header.key,
    value: imported(header, "value"),
  }));
  const record = {
    key: imported(object, "key"),
    value: imported(object, "value"),
    timestamp: object.timestamp ?? undefined,
    headers,
  };
  return { partition: object.partition ?? undefined, record };
}

/** Reads the whole file first, so that a bad line leaves the topic untouched. @param {File} file */
export async function readFile(file, isExport) {
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    throw new Error("The file is not UTF-8. Save it as that, and choose it again.");
  }
  return text.split(/\r?\n/).flatMap((line, index) => {
    try {
      return line === ""
        ? []
        : [isExport ? fromLine(line) : { partition: undefined, record: { value: base64Of(line) } }];
    } catch (error) {
      throw new Error(`Line ${index + 1}: ${error.message}`);
    }
  });
}
