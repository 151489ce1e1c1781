// One partition: where each copy stands, overrides, and what they lost.
import { h } from "preact";
import { useState } from "preact/hooks";
import { action } from "./action.js";
import { call, describeTopic, useLoaded } from "./api.js";
import { count, offsetRange, plural, size, time, words } from "./format.js";
import { toLine } from "./record-files.js";
import {
  badge,
  bar,
  download,
  empty,
  facts,
  grid,
  link,
  notice,
  panel,
  show,
  stale,
  tags,
  unknown,
} from "./ui.js";

const { button, div, h3, p } = tags;
const MAX_DOWNLOAD_CHARS = 200e6;

async function load(at) {
  const topic = await describeTopic(at.topic, at.partition, 1);
  const [partition] = topic.partitions;
  if (!partition) {
    throw new Error(`The topic has no partition ${at.partition}.`);
  }
  const copies = await Promise.all(
    partition.replicas.map((broker) =>
      call("DescribeReplicas", { brokerId: broker, partition: at }).then(
        // A broker that has yet to be upgraded lists all of its replicas.
        ({ replicas }) => ({
          broker,
          ...replicas.find((each) => each.topic === at.topic && each.partition === at.partition),
        }),
        (error) => ({ broker, problem: error.message }),
      ),
    ),
  );
  return { topic, partition, copies };
}

function role({ leader, isr, addingReplicas, removingReplicas }, broker) {
  const move = addingReplicas.includes(broker)
    ? ", joining"
    : removingReplicas.includes(broker)
      ? ", leaving"
      : "";
  return isr.includes(broker)
    ? badge("good", (broker === leader ? "leader" : "in sync") + move)
    : badge("warn", `not in sync${move}`);
}

function consequences(election) {
  if (election.lossless) {
    return notice(
      "good",
      `Broker ${election.leader} has every committed record, so nothing is lost.`,
    );
  }
  const brokers = (ids) => `${ids.length === 1 ? "Broker" : "Brokers"} ${ids.join(", ")}`;
  return notice(
    "bad",
    p(
      {},
      election.restartedEmpty
        ? "No copy is left, so the partition starts again with nothing."
        : `Broker ${election.leader} leads from offset ${election.cutOffset}. Whatever other copies hold from there on is discarded, even if it was acknowledged.`,
    ),
    election.awaitedBrokers.length > 0 &&
      p({}, `${brokers(election.awaitedBrokers)} can tell what that is, on coming back.`),
    election.wipedBrokers.length > 0 &&
      p(
        {},
        `${brokers(election.wipedBrokers)} lost the disk, so what only that held cannot be listed.`,
      ),
  );
}

const override = (at, hidden, done) =>
  action({
    hidden,
    title: "Override the election",
    confirm: at.topic,
    preview: async () => ({
      shown: consequences((await call("ElectUnclean", { ...at, dryRun: true })).election),
    }),
    run: async () => {
      const { election } = await call("ElectUnclean", at);
      return `Broker ${election.leader} leads, and new records start at offset ${election.cutOffset}.`;
    },
    done,
  });

const skip = (at, done) =>
  action({
    title: "Skip damaged records",
    confirm: at.topic,
    preview: async () => {
      const { ranges } = await call("SkipDamaged", { ...at, dryRun: true });
      const shown = ranges.length
        ? notice("bad", `This gives up offsets ${ranges.map(offsetRange).join(", ")} for good.`)
        : notice("good", "There is nothing to skip.");
      return { shown, plan: ranges, blocked: ranges.length === 0 };
    },
    run: async (_, only) => {
      await call("SkipDamaged", { ...at, only });
    },
    done,
  });

async function save(at, range) {
  const lines = [];
  let chars = 0;
  let left = 0n;
  for (let next = BigInt(range.firstOffset); next <= BigInt(range.lastOffset); ) {
    const page = await call("ReadLosses", { ...at, range: { ...range, firstOffset: next } });
    for (const record of page.records) {
      lines.push(toLine({ ...record, partition: at.partition }));
      chars += lines[lines.length - 1].length;
    }
    if (chars > MAX_DOWNLOAD_CHARS) {
      throw new Error(
        `That is over ${size(MAX_DOWNLOAD_CHARS)}. Use quorumlog partition losses --export.`,
      );
    }
    left += BigInt(page.abortedRecords) + BigInt(page.undecidedRecords);
    next = BigInt(page.nextOffset);
  }
  download(`${at.topic}-${at.partition}-lost-${range.firstOffset}.jsonl`, lines);
  return `Saved ${plural(lines.length, "record")}.${left ? ` Left out: ${count(left)} of transactions that had not committed.` : ""}`;
}

function Download({ at, range }) {
  const [said, say] = useState("");
  const onClick = () => {
    say("Reading…");
    save(at, range).then(say, (error) => say(error.message));
  };
  return range.brokerId === undefined
    ? "Too large to keep"
    : div(
        {},
        button({ type: "button", onClick }, "Download"),
        tags.small({ role: "status" }, said),
      );
}

const report = (at, { election, ranges, rewoundGroups, tornTransactions, moreTorn }) =>
  div(
    { class: "report" },
    h3(
      {},
      `${time(election.timeMs)}: broker ${election.leader} was made leader at offset ${election.cutOffset}`,
    ),
    election.awaitedBrokers.length > 0 &&
      notice(
        "unknown",
        `More may be lost: these brokers have not come back to tell: ${election.awaitedBrokers.join(", ")}.`,
      ),
    election.wipedBrokers.length > 0 &&
      notice(
        "unknown",
        `What only the lost disks of these brokers held cannot be listed: ${election.wipedBrokers.join(", ")}.`,
      ),
    grid(
      ["Discarded", "Committed", "Kept on", ""],
      ranges.map((range) => [
        `${range.firstOffset === range.lastOffset ? "offset" : "offsets"} ${offsetRange(range)}`,
        range.committed ? badge("bad", "yes") : unknown(),
        range.brokerId === undefined ? "" : `broker ${range.brokerId}`,
        h(Download, { at, range }),
      ]),
      "No discarded record is known.",
    ),
    rewoundGroups.length > 0 && p({}, `These groups were moved back: ${rewoundGroups.join(", ")}.`),
    tornTransactions.length > 0 &&
      p(
        {},
        `These transactions lost entries here: ${tornTransactions.map((each) => `${each.transactionalId || `producer ${each.producerId}`} (${each.onlyMarker ? "only its commit marker" : offsetRange(each)})`).join(", ")}${moreTorn ? ", and more" : ""}.`,
      ),
  );

export function Partition({ name, query }) {
  const at = { topic: name, partition: Number(query.partition ?? 0) };
  const loaded = useLoaded(() => load(at), [at]);
  const losses = useLoaded(() => call("ListLosses", at), [at]);
  const done = () => [loaded, losses].forEach((each) => void each.reload());
  const known = (value, format = (each) => `${each}`) =>
    value === undefined ? unknown() : format(value);
  return [
    show(loaded, ({ topic, partition, copies }) => [
      stale(topic.possiblyStale),
      facts([
        [
          "Partition",
          topic.internal
            ? at.partition
            : link("topics", name, { partition: at.partition }, at.partition),
        ],
        ["Leader", partition.leader ?? badge("bad", "none")],
        ["In sync", `${partition.isr.length} of ${partition.replicas.length}`],
        ["Minimum", topic.minInsyncReplicas],
      ]),
      partition.leader === undefined &&
        notice(
          "bad",
          "Too few copies are up to elect a leader safely. Bring a broker back. An override may discard acknowledged records.",
        ),
      bar(override(at, partition.leader !== undefined, done)),
      grid(
        ["Broker", "Copy", "#First offset", "#Committed to", "#Written to", "#Size", ""],
        copies.map((copy) => [
          copy.broker,
          role(partition, copy.broker),
          known(copy.startOffset),
          known(copy.committedEndOffset),
          known(copy.logEndOffset),
          known(copy.sizeBytes, size),
          copy.problem,
        ]),
      ),
    ]),
    show(losses, ({ reports, damaged, damageUnknown }) => [
      panel(
        "Losses",
        reports.length
          ? reports.toReversed().map((each) => report(at, each))
          : empty("No override has been made."),
      ),
      panel(
        "Damage",
        damageUnknown
          ? notice("unknown", "No copy answered.")
          : grid(
              ["Offsets", "State"],
              damaged.map((each) => [offsetRange(each), words(each.state)]),
              "No record is without a good copy.",
            ),
        bar(damaged.some((each) => each.state !== "SKIPPED") && skip(at, done)),
      ),
    ]),
  ];
}
