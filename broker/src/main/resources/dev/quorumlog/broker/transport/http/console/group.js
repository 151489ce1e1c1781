// One group: its members, its lag, and what keeps it from going on.
import { action } from "./action.js";
import { go, href } from "./address.js";
import { call, offsets, useLoaded } from "./api.js";
import { count, duration, plural, sum, time, words } from "./format.js";
import { kindOf } from "./groups.js";
import { useLagCells } from "./lag.js";
import { reset } from "./reset.js";
import { bar, facts, grid, link, notice, paged, pager, panel, show, unknown } from "./ui.js";

/** How many transactions, and partitions with records given up, are looked into. */
const LOOKED_INTO = 20;

const keyOf = ({ topic, partition }) => `${topic}/${partition}`;

async function consumed(group) {
  const rows = new Map();
  for (const { topic, partition, offset } of (await call("FetchOffsets", { group: group.group }))
    .offsets) {
    rows.set(keyOf({ topic, partition }), { topic, partition, committed: BigInt(offset) });
  }
  for (const member of group.members) {
    for (const each of member.partitions) {
      rows.set(keyOf(each), {
        ...rows.get(keyOf(each)),
        ...each,
        member: member.clientId || member.memberId,
      });
    }
  }
  const all = [...rows.values()].sort(
    (one, other) => one.topic.localeCompare(other.topic) || one.partition - other.partition,
  );
  const [starts, stables, ends] = await Promise.all([
    offsets(all, { kind: "EARLIEST" }),
    offsets(all, { kind: "LATEST" }),
    offsets(all, { kind: "LATEST", isolation: "READ_UNCOMMITTED" }),
  ]);
  return all.map((row, index) => {
    const [from, stable, end] = [
      row.committed ?? starts[index]?.offset,
      stables[index]?.offset,
      ends[index],
    ];
    const lag =
      from === undefined || !end
        ? undefined
        : from >= end.offset - end.trailing
          ? 0n
          : end.offset - from;
    return {
      ...row,
      end: end?.offset,
      lag,
      isHeld: Boolean(end && lag && stable !== undefined && stable < end.offset && from >= stable),
    };
  });
}

async function shared(group) {
  const { partitions } = await call("DescribeShareOffsets", { group: group.group });
  return partitions.map(({ position, endOffset, lag, ...rest }) => ({
    ...rest,
    topic: position.topic,
    partition: position.partition,
    committed: BigInt(position.startOffset),
    end: endOffset && BigInt(endOffset),
    lag: lag && BigInt(lag),
  }));
}

/** The oldest open transactions in partitions where the group has read all that is decided. */
async function holders(rows) {
  const held = new Set(rows.filter((row) => row.isHeld).map(keyOf));
  if (held.size === 0) {
    return [];
  }
  const { transactions } = await call("ListTransactions", { states: ["Ongoing"] });
  const oldest = transactions
    .sort((one, other) => Number(other.openMs) - Number(one.openMs))
    .slice(0, LOOKED_INTO);
  const described = await Promise.all(
    oldest.map(({ transactionalId }) => call("DescribeTransaction", { transactionalId })),
  );
  return described.filter(
    (each) => each.state === "Ongoing" && each.partitions.some((one) => held.has(keyOf(one))),
  );
}

async function givenUp(group, rows) {
  const some = rows
    .filter((row) => [row.rejected, row.exhausted, row.deleted].some((each) => each > 0))
    .slice(0, LOOKED_INTO);
  const lists = await Promise.all(
    some.map(({ topic, partition }) => call("ListGivenUp", { group, topic, partition })),
  );
  return some
    .flatMap((row, index) => lists[index].runs.map((run) => ({ ...row, ...run })))
    .sort((one, other) => other.timeMs - one.timeMs);
}

async function load(name) {
  const group = await call("DescribeGroup", { group: name });
  const isQueue = group.type === "GROUP_TYPE_SHARE";
  const rows = await (isQueue ? shared(group) : consumed(group));
  return { group, isQueue, rows, holding: await holders(rows), dead: await givenUp(name, rows) };
}

const recordAt = (row, offset, text = `${offset}`) =>
  link("topics", row.topic, { partition: row.partition, from: "offset", offset }, text);

const abort = ({ transactionalId, producerId, producerEpoch, partitions }, done) =>
  action({
    title: "Abort the transaction",
    confirm: transactionalId,
    fields: () =>
      notice(
        "bad",
        `Readers of committed records will never see what it has written to ${partitions.map(keyOf).join(", ")}.`,
      ),
    run: async () => {
      await call("AbortTransaction", { transactionalId, producerId, producerEpoch });
    },
    done,
  });

const remove = (group, rows) =>
  action({
    title: "Delete the group",
    confirm: group.group,
    fields: () =>
      notice(
        "bad",
        `This forgets how far the group has come in ${plural(rows.length, "partition")}.`,
      ),
    run: async () => {
      await call("DeleteGroup", { group: group.group });
      go(href("groups"));
    },
  });

const members = (group) =>
  grid(
    ["Member", "Client", "Host", "#Partitions"],
    group.members.map((each) => [
      each.instanceId ?? each.memberId,
      each.clientId,
      each.clientHost,
      each.partitions.length,
    ]),
    "It has no member now.",
  );

const deadLetters = (dead) =>
  grid(
    ["Time", "Topic", "#Partition", "#Offsets", "Why", "#Deliveries", "Sent to"],
    dead
      .slice(0, 100)
      .map(({ offsets: run, ...each }) => [
        time(each.timeMs),
        each.topic,
        each.partition,
        recordAt(
          each,
          run.firstOffset,
          run.firstOffset === run.lastOffset
            ? run.firstOffset
            : `${run.firstOffset}–${run.lastOffset}`,
        ),
        words(each.cause),
        run.deliveryCount,
        each.deadLetterTopic ? link("topics", each.deadLetterTopic) : "nowhere",
      ]),
    "No record has been given up.",
  );

export function Group({ name, query }) {
  const loaded = useLoaded(() => load(name), []);
  const lagCells = useLagCells(loaded.at);
  return show(loaded, ({ group, isQueue, rows, holding, dead }) => {
    const page = paged(rows, query);
    const problem = rows.find((row) => row.deadLetterProblem)?.deadLetterProblem;
    return [
      facts([
        ["Kind", kindOf(group)],
        ["State", group.state],
        ["Members", count(group.members.length)],
        [
          "Lag",
          rows.some((row) => row.lag === undefined)
            ? unknown()
            : count(sum(rows.map((row) => row.lag))),
        ],
      ]),
      bar(rows.length > 0 && reset(group, rows, loaded.reload), remove(group, rows)),
      problem && notice("bad", `Dead letters cannot be written. ${problem}`),
      rows.some((row) => row.isHeld) &&
        panel(
          "Held back by a transaction",
          grid(
            ["Transactional id", "Open for", "Times out after", ""],
            holding.map((each) => [
              each.transactionalId,
              duration(each.openMs),
              duration(each.timeoutMs),
              abort(each, loaded.reload),
            ]),
            "It has just ended, or you may not see it.",
          ),
        ),
      panel(
        "Partitions",
        grid(
          [
            "Topic",
            "#Partition",
            isQueue ? "#First unfinished" : "#Committed",
            "#End",
            "#Lag",
            "Trend",
            isQueue ? "#Locked" : "Read by",
          ],
          page.rows.map((row) => [
            link("topics", row.topic),
            row.partition,
            row.committed === undefined ? "none" : recordAt(row, row.committed),
            row.end === undefined ? unknown() : `${row.end}`,
            ...lagCells(keyOf(row), row.lag),
            isQueue ? row.locked : (row.member ?? ""),
          ]),
          "It has read nothing yet.",
        ),
        pager(page),
      ),
      panel("Members", members(group)),
      isQueue && panel("Given up", deadLetters(dead)),
    ];
  });
}
