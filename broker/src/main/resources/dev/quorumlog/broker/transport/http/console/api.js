// Talks to the broker. 64-bit numbers arrive as strings, and are only ever made into BigInts.
import { useEffect, useState } from "preact/hooks";

const REFRESH_MS = 3000;
const SLOW_MS = 8000;
const TIMEOUT_MS = 40000;

export class Refused extends Error {
  /** @param {string} message @param {number} status 0 if the broker did not answer */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} path @param {Record<string, any>} query @param {object} [body] */
async function request(path, query, body) {
  // A page whose own address holds a password may not fetch a relative one.
  const url = `${location.origin}/console-api/${path}?${new URLSearchParams(query)}`;
  let answer;
  let json;
  try {
    answer = await fetch(url, {
      signal: AbortSignal.timeout(TIMEOUT_MS),
      ...(body && {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(body, (_, value) => (typeof value === "bigint" ? `${value}` : value)),
      }),
    });
    json = await answer.json();
  } catch {
    throw new Refused("This broker does not answer.", 0);
  }
  if (!answer.ok) {
    throw new Refused(json.message.replace(/^[A-Z_]+: /, ""), answer.status);
  }
  return json;
}

/** Gets one of the console's own views. @param {string} name */
export const view = (name, query = {}) => request(name, query);

/** Makes a call of the gRPC API. @param {string} name @param {object} body */
export const call = (name, body = {}, query = {}) => request(`call/${name}`, query, body);

/** @param {any} refusal */
export const isRefusal = (refusal) => Boolean(refusal) && refusal.code !== "NONE";

/** Throws the first refusal among a call's results. @param {any[]} refusals */
export function requireAll(refusals) {
  const first = refusals.find(isRefusal);
  if (first) {
    throw new Refused(first.message, 400);
  }
}

/** Lists only `listed` of its partitions, since it may have thousands. @param {string} name */
export async function describeTopic(name, firstPartition = 0, listed = 0) {
  const answer = await call("Metadata", {
    topics: [name],
    firstPartition,
    maxPartitions: listed,
    withoutPartitions: listed === 0,
  });
  requireAll([answer.topics[0].refusal]);
  return { ...answer.topics[0], possiblyStale: answer.possiblyStale };
}

/** Names a topic's first partitions. @param {string} topic @param {number} length */
export const partitionsOf = (topic, length) =>
  Array.from({ length }, (_, partition) => ({ topic, partition }));

/** All of a topic's partitions, or the one that a form names. */
export function chosenPartitions({ name, totalPartitions }, chosen = "") {
  if (!chosen) {
    return partitionsOf(name, totalPartitions);
  }
  if (!/^\d+$/.test(chosen) || Number(chosen) >= totalPartitions) {
    throw new Error(`The topic has no partition ${chosen}.`);
  }
  return [{ topic: name, partition: Number(chosen) }];
}

/**
 * One offset for each partition.
 * @param {{topic: string, partition: number}[]} partitions @param {object} query
 * @returns {Promise<(bigint | undefined)[]>} undefined where unknown
 */
export async function offsets(partitions, query) {
  const queries = partitions.map(({ topic, partition }) => ({ topic, partition, ...query }));
  const { answers } = await call("ListOffsets", { queries });
  return answers.map((each) =>
    isRefusal(each.refusal) || each.isLowerBound ? undefined : BigInt(each.offset),
  );
}

/**
 * Each partition's first and end offset, and with a time, the first offset that is no older.
 * @param {{topic: string, partition: number}[]} partitions @param {number} [timestamp]
 * @returns {Promise<({start: bigint, end: bigint, at: bigint} | undefined)[]>}
 */
export async function extents(partitions, isolation = "READ_UNCOMMITTED", timestamp = undefined) {
  const [starts, ends, timed] = await Promise.all([
    offsets(partitions, { kind: "EARLIEST" }),
    offsets(partitions, { kind: "LATEST", isolation }),
    timestamp === undefined
      ? undefined
      : offsets(partitions, { kind: "TIMESTAMP", timestamp, isolation }),
  ]);
  return starts.map((start, index) => {
    const [end, at] = [ends[index], timed ? timed[index] : start];
    return start === undefined || end === undefined || at === undefined
      ? undefined
      : { start, end, at: at < 0n ? end : at };
  });
}

/** @typedef {{data?: any, error?: Refused, at?: Date, reload: () => void}} Loaded */

/**
 * Loads something, and again every few seconds while the tab shows. After a failure the last data
 * stays, beside the error, unless the right to see it has gone.
 * @param {() => Promise<any>} load @param {any[]} inputs
 * @param {(data: any) => number} [partitionsAsked] the more that a load asks about, the rarer it is
 * @returns {Loaded}
 */
export function useLoaded(load, inputs, partitionsAsked = () => 0) {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState({ key });
  const [round, setRound] = useState(0);
  useEffect(() => {
    let ended = false;
    let timer;
    const update = (outcome) =>
      ended || setState((last) => ({ ...(last.key === key ? last : {}), ...outcome, key }));
    const next = async (first) => {
      let pause = REFRESH_MS;
      if (first || !document.hidden) {
        // A frozen broker gives no error, and what it last said must not pass for current.
        const error = new Refused("This broker is slow to answer.", 0);
        const slow = setTimeout(() => update({ error }), SLOW_MS);
        try {
          const data = await load();
          update({ data, error: undefined, at: new Date() });
          pause += partitionsAsked(data);
        } catch (error) {
          update(
            error.status >= 400 && error.status < 405 ? { error, data: undefined } : { error },
          );
        }
        clearTimeout(slow);
      }
      timer = ended ? undefined : setTimeout(next, pause);
    };
    next(true);
    return () => {
      ended = true;
      clearTimeout(timer);
    };
  }, [key, round]);
  return { ...(state.key === key ? state : {}), reload: () => setRound((count) => count + 1) };
}
