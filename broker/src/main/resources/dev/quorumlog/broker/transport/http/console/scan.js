// Reads a topic for the page, in steps that the broker bounds and filters.
import { call, chosenPartitions, extents, offsets } from "./api.js";
import { sum } from "./format.js";

/** The newest records are read from the last offsets of each partition, and of all together. */
const NEWEST_OF_EACH = 100;
const NEWEST_OF_ALL = 1000;

/** Browsing looks at a topic's first partitions, and reads some of those that have records. */
const MAX_LOOKED_AT = 1000;
const MAX_READ = 100;

/** @param {bigint} value @param {bigint} low @param {bigint} high */
function clamp(value, low, high) {
  if (value < low) {
    return low;
  }
  return value - high > 0n ? high : value;
}

/** @typedef {{topic: string, partition: number, start: bigint, first: bigint, next: bigint, end: bigint}} Cursor */

/**
 * Where a view starts in each partition, and where that partition ended at the time.
 * @param {boolean} whole leaves no partition out, however many there are
 */
export async function open(topic, query, whole) {
  const isolation = query.uncommitted ? "READ_UNCOMMITTED" : "READ_COMMITTED";
  const chosen = chosenPartitions(topic, query.partition);
  const partitions = whole ? chosen : chosen.slice(0, MAX_LOOKED_AT);
  const from = query.from ?? (query.search ? "oldest" : "newest");
  if (
    from === "offset"
      ? !/^\d+$/.test(query.offset)
      : from === "time" && Number.isNaN(Date.parse(query.time))
  ) {
    throw new Error(`Give the ${from} to start at.`);
  }
  const known = await extents(
    partitions,
    isolation,
    from === "time" ? Date.parse(query.time) : undefined,
  );
  /** @type {Cursor[]} */
  const cursors = [];
  const unknown = [];
  let filled = 0;
  partitions.forEach((each, index) => {
    const extent = known[index];
    if (!extent) {
      unknown.push(each.partition);
      return;
    }
    const { start, end, at } = extent;
    const first = from === "offset" ? clamp(BigInt(query.offset), start, end) : at;
    if (whole || first === end || ++filled <= MAX_READ) {
      cursors.push({ ...each, start, first: from === "newest" ? end : first, next: first, end });
    }
  });
  const scan = {
    cursors,
    omitted: chosen.length - cursors.length - unknown.length,
    unknown,
    from,
    isolation,
    search: { containing: query.search ?? "", within: query.within ?? "" },
  };
  if (from === "newest") {
    goBack(scan);
  }
  return scan;
}

export const withOlder = (scan) => scan.cursors.filter((each) => each.start < each.first);

/** Sets each partition to read the offsets just before those that it has read. */
export function goBack(scan) {
  const share = Math.ceil(NEWEST_OF_ALL / Math.max(1, withOlder(scan).length));
  for (const cursor of scan.cursors) {
    cursor.end = cursor.first;
    cursor.first = clamp(
      cursor.end - BigInt(Math.min(NEWEST_OF_EACH, share)),
      cursor.start,
      cursor.end,
    );
    cursor.next = cursor.first;
  }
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
  const maxRecords = scan.search.containing ? 0 : Math.min(wanted, Number(end - next));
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
    cursor.end = ends[index] ?? cursor.end;
  });
}
