// One group: its members, its lag, and what keeps it from going on.
import { action } from "./action.js";
import { go, href } from "./address.js";
import { call, useLoaded, view } from "./api.js";
import { count, duration, offsetRange, plural, time, words } from "./format.js";
import { kindOf } from "./groups.js";
import { useLagCells } from "./lag.js";
import { reset } from "./reset.js";
import { bar, facts, grid, link, notice, pager, panel, show, unknown } from "./ui.js";

/** How many transactions, and partitions with records given up, are looked into. */
const LOOKED_INTO = 20;

const keyOf = ({ topic, partition }) => `${topic}/${partition}`;

/** The oldest open transactions in partitions where the group has read all that is decided. */
async function holders(rows) {
  const held = new Set(rows.map(keyOf));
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
  return described
    .map((each) => ({ ...each, holds: each.partitions.map(keyOf).filter((key) => held.has(key)) }))
    .filter((each) => each.state === "Ongoing" && each.holds.length > 0);
}

async function givenUp(group, rows) {
  const some = rows.slice(0, LOOKED_INTO);
  const lists = await Promise.all(
    some.map(({ topic, partition }) => call("ListGivenUp", { group, topic, partition })),
  );
  return some
    .flatMap((row, index) => lists[index].runs.map((run) => ({ ...row, ...run })))
    .sort((one, other) => other.timeMs - one.timeMs);
}

async function load(name, query) {
  const group = await view("group", { ...query, name });
  const [holding, dead] = await Promise.all([holders(group.held), givenUp(name, group.givenUp)]);
  return { group, holding, dead };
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

const remove = (group) =>
  action({
    title: "Delete the group",
    confirm: group.group,
    fields: () =>
      notice(
        "bad",
        `This forgets how far the group has come in ${plural(group.partitions.matching, "partition")}.`,
      ),
    run: async () => {
      await call("DeleteGroup", { group: group.group });
      go(href("groups"));
    },
  });

const members = (group) =>
  grid(
    ["Member", "Client", "Host", "#Partitions"],
    group.members.rows.map((each) => [each.id, each.client, each.host, count(each.partitions)]),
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
        recordAt(each, run.firstOffset, offsetRange(run)),
        words(each.cause),
        run.deliveryCount,
        each.deadLetterTopic ? link("topics", each.deadLetterTopic) : "nowhere",
      ]),
    "No record has been given up.",
  );

const transactions = (holding, done) =>
  grid(
    ["Transactional id", "Holds", "Open for", "Times out after", ""],
    holding.map((each) => [
      each.transactionalId,
      each.holds.slice(0, 5).join(", ") + (each.holds.length > 5 ? " and more" : ""),
      duration(each.openMs),
      duration(each.timeoutMs),
      abort(each, done),
    ]),
    "It has just ended, or you may not see it.",
  );

const partitions = (rows, isQueue, lagCells) =>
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
    rows.map((row) => [
      link("topics", row.topic),
      row.partition,
      row.committed === null ? "none" : recordAt(row, row.committed),
      row.end ?? unknown(),
      ...lagCells(keyOf(row), row.lag),
      isQueue ? row.locked : row.member,
    ]),
    "It has read nothing yet.",
  );

export function Group({ name, query }) {
  const loaded = useLoaded(
    () => load(name, query),
    [query],
    ({ group }) => group.partitions.matching,
  );
  const lagCells = useLagCells(loaded.at);
  return show(loaded, ({ group, holding, dead }) => {
    const isQueue = group.type === "GROUP_TYPE_SHARE";
    return [
      facts([
        ["Kind", kindOf(group)],
        ["State", group.state],
        ["Members", count(group.members.matching)],
        ["Lag", group.lag === null ? unknown() : count(group.lag)],
      ]),
      bar(group.topics.length > 0 && reset(group, loaded.reload), remove(group)),
      group.deadLetterProblem &&
        notice("bad", `Dead letters cannot be written. ${group.deadLetterProblem}`),
      group.held.length > 0 &&
        panel("Held back by a transaction", transactions(holding, loaded.reload)),
      panel(
        group.partitions.pages > 1 ? "Partitions, furthest behind first" : "Partitions",
        partitions(group.partitions.rows, isQueue, lagCells),
        pager(group.partitions),
      ),
      panel("Members", members(group), pager(group.members, "members")),
      isQueue &&
        panel(
          "Dead letters",
          !group.deadLetterTopic &&
            notice(
              "warn",
              "The group has no dead-letter topic, so what it gives up is copied nowhere.",
            ),
          deadLetters(dead),
        ),
    ];
  });
}
