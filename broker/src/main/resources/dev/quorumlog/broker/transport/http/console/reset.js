// Moving a group's offsets, with a preview of each partition.
import { action } from "./action.js";
import { call, describeTopic, offsets, requireAll } from "./api.js";
import { plural, sum } from "./format.js";
import { choice, field, grid, notice } from "./ui.js";

const SHOWN = 100;

async function plan(rows, values) {
  const { topic, to } = values;
  const partitions = (await describeTopic(topic)).partitions
    .filter(({ partition }) => values.partition === "" || `${partition}` === values.partition)
    .map(({ partition }) => ({ topic, partition }));
  if (partitions.length === 0) {
    throw new Error(`The topic has no partition ${values.partition}.`);
  }
  const timed =
    to === "time"
      ? offsets(partitions, { kind: "TIMESTAMP", timestamp: new Date(values.time).getTime() })
      : undefined;
  const [starts, ends, times] = await Promise.all([
    offsets(partitions, { kind: "EARLIEST" }),
    offsets(partitions, { kind: "LATEST" }),
    timed,
  ]);
  const committed = new Map(
    rows.filter((row) => row.topic === topic).map((row) => [row.partition, row.committed]),
  );
  return partitions.map(({ partition }, index) => {
    const [start, end, at] = [
      starts[index]?.offset,
      ends[index]?.offset,
      times ? times[index]?.offset : 0n,
    ];
    if (start === undefined || end === undefined || at === undefined) {
      throw new Error(`Partition ${partition} did not answer, so nothing is moved.`);
    }
    const offset =
      to === "offset"
        ? BigInt(values.offset)
        : { earliest: start, latest: end, time: at < 0n ? end : at }[to];
    if (offset < start || offset > end) {
      throw new Error(`Partition ${partition} starts at offset ${start} and ends at ${end}.`);
    }
    const before = committed.get(partition);
    return { topic, partition, before, offset, moved: offset - (before ?? start) };
  });
}

function preview(moves) {
  const skipped = sum(moves.map(({ moved }) => (moved > 0n ? moved : 0n)));
  const again = sum(moves.map(({ moved }) => (moved < 0n ? -moved : 0n)));
  return [
    notice(
      "warn",
      skipped > 0n && `The group will skip up to ${plural(skipped, "record")}. `,
      again > 0n && `The group will read up to ${plural(again, "record")} again.`,
      skipped + again === 0n && "The group stays where it is.",
    ),
    grid(
      ["#Partition", "#Now", "#After"],
      moves
        .slice(0, SHOWN)
        .map((each) => [each.partition, `${each.before ?? "none"}`, `${each.offset}`]),
    ),
  ];
}

async function store(group, moves) {
  if (group.type === "GROUP_TYPE_SHARE") {
    const positions = moves.map(({ topic, partition, offset }) => ({
      topic,
      partition,
      startOffset: offset,
    }));
    requireAll((await call("AlterShareOffsets", { group: group.group, positions })).results);
    return;
  }
  // With the revision, a copy of this commit that arrives late replaces nothing newer.
  const { revision } = await call("CommitOffsets", { group: group.group, revision: 0 });
  const committer = crypto.getRandomValues(new BigUint64Array(1))[0] | 1n;
  const commits = moves.map(({ topic, partition, offset }) => ({ topic, partition, offset }));
  requireAll(
    (
      await call("CommitOffsets", {
        group: group.group,
        offsets: commits,
        revision,
        committer,
        sequence: 1,
      })
    ).results,
  );
}

export const reset = (group, rows, done) =>
  action({
    title: "Reset offsets",
    confirm: group.group,
    fields: (values) => [
      group.members.length > 0 &&
        notice("warn", "Stop the group's members first: only an empty group can be reset."),
      choice(
        "Topic",
        { name: "topic", required: true },
        [...new Set(rows.map((row) => row.topic))].map((topic) => [topic, topic]),
      ),
      field("Partition", { name: "partition", pattern: "\\d+", placeholder: "All" }),
      choice("To", { name: "to" }, [
        ["earliest", "The oldest record"],
        ["latest", "The end"],
        ["time", "A time"],
        ["offset", "An offset"],
      ]),
      values.to === "time" &&
        field("Time", { name: "time", type: "datetime-local", step: 1, required: true }),
      values.to === "offset" &&
        field("Offset", { name: "offset", pattern: "\\d+", required: true }),
    ],
    preview: async (values) => {
      const moves = await plan(rows, values);
      return { shown: preview(moves), plan: moves };
    },
    run: (_, moves) => store(group, moves),
    done,
  });
