// Lag, and whether it has grown while the page was open.
import { useRef } from "preact/hooks";
import { count } from "./format.js";
import { badge, unknown } from "./ui.js";

const WINDOW_MS = 30000;

/** Gives a function that shows the lag of a named thing, beside how it has moved. */
export function useLagCells(/** @type {Date | undefined} */ loadedAt) {
  const seen = useRef(new Map()).current;
  const now = loadedAt?.getTime() ?? 0;
  return (/** @type {string} */ key, /** @type {bigint | undefined} */ lag) => {
    if (lag === undefined) {
      return [unknown(), ""];
    }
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
