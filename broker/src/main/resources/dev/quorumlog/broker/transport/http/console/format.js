// Numbers, times and names as people read them.

/** @param {bigint | number | string} value */
export const count = (value) => BigInt(value).toLocaleString("en");

/** @param {bigint | number | string} value @param {string} noun */
export const plural = (value, noun) =>
  `${count(value)} ${BigInt(value) === 1n ? noun : `${noun.replace(/y$/, "ie")}s`}`;

/** @param {number | string} value */
export function size(value) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(5, Math.floor(Math.log10(Math.max(1, Number(value))) / 3));
  return `${Number((Number(value) / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

/** @param {number | string} millis */
export function duration(millis) {
  const seconds = Number(millis) / 1000;
  const steps = [86400, 3600, 60];
  const step = steps.findIndex((each) => seconds >= 2 * each);
  return step < 0
    ? `${Math.round(seconds)} s`
    : `${Math.round(seconds / steps[step])} ${["days", "h", "min"][step]}`;
}

/** In the browser's zone. @param {number | string} millis */
export function time(millis) {
  const date = new Date(Number(millis));
  return Number(millis) < 0 || Number.isNaN(date.getTime())
    ? `${millis}`
    : date.toLocaleString("sv");
}

/** Such as 7, or 7–9. */
export const offsetRange = ({ firstOffset, lastOffset }) =>
  firstOffset === lastOffset ? `${firstOffset}` : `${firstOffset}–${lastOffset}`;

/** @param {string} constant such as UNDER_MINIMUM */
export const words = (constant) => constant.toLowerCase().replaceAll("_", " ");

/** Neither case nor the way in which an accent is encoded matters. @param {string} text */
export const fold = (text) => text.normalize().toLowerCase();

/** @param {bigint[]} values */
export const sum = (values) => values.reduce((total, each) => total + each, 0n);
