// Reads a topic for the page, in steps that the broker bounds and filters.
import { call, offsets } from "./api.js";
import { sum } from "./format.js";

/** How many offsets before its end each partition is read from, for the newest records. */
const NEWEST = 50n;

/** A view of all partitions reads no more than this many of those that have records. */
export const MAX_PARTITIONS = 100;

/** @param {bigint} value @param {bigint} low @param {bigint} high */
function clamp(value, low, high) {
  if (value < low) {
    return low;
  }
  return value - high > 0n ? high : value;
}

/** @typedef {{topic: string, partition: number, first: bigint, next: bigint, end: bigint}} Cursor */

/** Where a view starts in each partition, and where that partition ended at the time. */
export async function open(topic, query) {
  const isolation = query.uncommitted ? "READ_UNCOMMITTED" : "READ_COMMITTED";
  const partitions = topic.partitions
    .filter(({ partition }) => query.partition === undefined || `${partition}` === query.partition)
    .map(({ partition }) => ({ topic: topic.name, partition }));
  if (partitions.length === 0) {
    throw new Error(`The topic has no partition ${query.partition}.`);
  }
  const from = query.from ?? (query.search ? "oldest" : "newest");
  if (
    from === "offset"
      ? !/^\d+$/.test(query.offset)
      : from === "time" && Number.isNaN(Date.parse(query.time))
  ) {
    throw new Error(`Give the ${from} to start at.`);
  }
  const [starts, ends, timed] = await Promise.all([
    offsets(partitions, { kind: "EARLIEST" }),
    offsets(partitions, { kind: "LATEST", isolation }),
    from === "time"
      ? offsets(partitions, { kind: "TIMESTAMP", timestamp: Date.parse(query.time), isolation })
      : undefined,
  ]);
  /** @type {Cursor[]} */
  const cursors = [];
  const unknown = [];
  partitions.forEach((each, index) => {
    const [start, end, at] = [
      starts[index]?.offset,
      ends[index]?.offset,
      timed ? timed[index]?.offset : 0n,
    ];
    if (start === undefined || end === undefined || at === undefined) {
      unknown.push(each.partition);
      return;
    }
    const wanted = {
      newest: () => end - NEWEST,
      offset: () => BigInt(query.offset),
      time: () => (at < 0n ? end : at),
    }[from]?.();
    const first = clamp(wanted ?? start, start, end);
    cursors.push({ ...each, first, next: first, end });
  });
  const omitted = cursors.filter((each) => each.next < each.end).slice(MAX_PARTITIONS);
  const search = { containing: query.search ?? "", within: query.within ?? "" };
  return {
    cursors: cursors.filter((each) => !omitted.includes(each)),
    omitted: omitted.length,
    unknown,
    from,
    isolation,
    search,
  };
}

/** How far a scan has come, in offsets. */
export const progress = ({ cursors }) => ({
  done: sum(cursors.map((each) => each.next - each.first)),
  total: sum(cursors.map((each) => each.end - each.first)),
});

export const unread = (scan) => scan.cursors.filter((each) => each.next < each.end);

/** One step in one partition. It gives about `wanted` records at most, unless it searches. */
export async function step(scan, /** @type {Cursor} */ cursor, wanted) {
  const { topic, partition, next, end } = cursor;
  const maxRecords = scan.search.containing ? 0 : wanted;
  const page = await call(
    "Fetch",
    { topic, partition, offset: next, maxRecords, isolation: scan.isolation },
    scan.search,
  );
  if (BigInt(page.nextOffset) <= next) {
    throw new Error(
      `Partition ${partition} gave nothing at offset ${next}. It may have no leader.`,
    );
  }
  cursor.next = clamp(BigInt(page.nextOffset), next, end);
  return page.records
    .filter((each) => BigInt(each.offset) < end)
    .map((each) => ({ ...each, partition }));
}

/** Moves each partition's end to where it is now. */
export async function extend(scan) {
  const ends = await offsets(scan.cursors, { kind: "LATEST", isolation: scan.isolation });
  scan.cursors.forEach((cursor, index) => {
    cursor.end = ends[index]?.offset ?? cursor.end;
  });
}
