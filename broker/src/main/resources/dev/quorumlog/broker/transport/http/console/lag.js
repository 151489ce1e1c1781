// Lag, and whether it has grown while the page was open.
import { useRef } from "preact/hooks";
import { count } from "./format.js";
import { badge, unknown } from "./ui.js";

const WINDOW_MS = 45000;

/** Gives a function that shows the lag of a named thing, beside how it has moved. */
export function useLagCells(/** @type {Date | undefined} */ loadedAt) {
  const seen = useRef(new Map()).current;
  const now = loadedAt?.getTime() ?? 0;
  return (/** @type {string} */ key, /** @type {string | null} */ digits) => {
    if (digits === null) {
      return [unknown(), ""];
    }
    const lag = BigInt(digits);
    const past = (seen.get(key) ?? []).filter(({ at }) => at > now - WINDOW_MS && at < now);
    seen.set(key, [...past, { at: now, lag }]);
    const first = past[0]?.lag ?? lag;
    const trend =
      lag > first
        ? badge("warn", "growing")
        : lag < first
          ? badge("good", "falling")
          : past.length && lag > 0n
            ? "steady"
            : "";
    return [count(lag), trend];
  };
}
