// Talks to the broker. 64-bit numbers arrive as strings, and are only ever made into BigInts.
import { useEffect, useState } from "preact/hooks";

const REFRESH_MS = 3000;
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

/** @param {string} name */
export async function describeTopic(name) {
  const answer = await call("Metadata", { topics: [name] });
  requireAll([answer.topics[0].refusal]);
  return { ...answer.topics[0], possiblyStale: answer.possiblyStale };
}

/**
 * One answer for each partition.
 * @param {{topic: string, partition: number}[]} partitions @param {object} query
 * @returns {Promise<({offset: bigint, trailing: bigint} | undefined)[]>} undefined where unknown
 */
export async function offsets(partitions, query) {
  const queries = partitions.map(({ topic, partition }) => ({ topic, partition, ...query }));
  const { answers } = await call("ListOffsets", { queries });
  return answers.map((each) =>
    isRefusal(each.refusal) || each.isLowerBound
      ? undefined
      : { offset: BigInt(each.offset), trailing: BigInt(each.trailingOffsets) },
  );
}

/** @typedef {{data?: any, error?: Refused, at?: Date, reload: () => void}} Loaded */

/**
 * Loads something, and again every few seconds while the tab shows. After a failure the last data
 * stays, beside the error, unless the right to see it has gone.
 * @param {() => Promise<any>} load @param {any[]} inputs @returns {Loaded}
 */
export function useLoaded(load, inputs) {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState({ key });
  const [round, setRound] = useState(0);
  useEffect(() => {
    let ended = false;
    let timer;
    const next = async (first) => {
      if (first || !document.hidden) {
        const outcome = await load().then(
          (data) => ({ data, error: undefined, at: new Date() }),
          (error) =>
            error.status >= 400 && error.status < 405 ? { error, data: undefined } : { error },
        );
        if (!ended) {
          setState((last) => ({ ...(last.key === key ? last : {}), ...outcome, key }));
        }
      }
      timer = ended ? undefined : setTimeout(next, REFRESH_MS);
    };
    next(true);
    return () => {
      ended = true;
      clearTimeout(timer);
    };
  }, [key, round]);
  return { ...(state.key === key ? state : {}), reload: () => setRound((count) => count + 1) };
}
