// Keys and values, which arrive in base64 and need not be text.

/** @param {string} base64 */
export const bytesOf = (base64) => Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));

/** @param {string} text */
export const base64Of = (text) =>
  btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));

const UTF_8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Undefined if the bytes are not UTF-8. @param {string} base64 */
export function textOf(base64) {
  try {
    return UTF_8.decode(bytesOf(base64));
  } catch {
    return undefined;
  }
}

/** @param {Uint8Array} bytes */
export const hex = (bytes) =>
  Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" ");

/** @param {Uint8Array} bytes */
export function hexDump(bytes) {
  const lines = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = bytes.subarray(at, at + 16);
    const shown = Array.from(row, (byte) =>
      byte >= 32 && byte < 127 ? String.fromCharCode(byte) : ".",
    );
    lines.push(`${at.toString(16).padStart(8, "0")}  ${hex(row).padEnd(47)}  ${shown.join("")}`);
  }
  return lines.join("\n");
}

/** Lays out the text's own tokens, so no number is rounded. Undefined if it is not JSON. */
export function indented(/** @type {string} */ text) {
  try {
    JSON.parse(text);
  } catch {
    return undefined;
  }
  let depth = 0;
  const line = (step) => {
    depth += step;
    return `\n${"  ".repeat(Math.min(depth, 40))}`;
  };
  const layout = {
    "{": () => `{${line(1)}`,
    "[": () => `[${line(1)}`,
    "}": () => `${line(-1)}}`,
    "]": () => `${line(-1)}]`,
    ",": () => `,${line(0)}`,
    ":": () => ": ",
  };
  const tokens = text.match(/"(?:[^"\\]+|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:]+/g) ?? [];
  return tokens.map((token) => (token.length === 1 && layout[token]?.()) || token).join("");
}
