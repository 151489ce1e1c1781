// Moving a group's offsets, with a preview of each partition.
import { action } from "./action.js";
import { call, chosenPartitions, describeTopic, extents, requireAll } from "./api.js";
import { plural, sum } from "./format.js";
import { choice, field, grid, notice } from "./ui.js";

const SHOWN = 100;

/** By partition, where the group stands in a topic. */
async function positions({ group, type }, topic) {
  const all =
    type === "GROUP_TYPE_SHARE"
      ? (await call("DescribeShareOffsets", { group })).partitions.map(({ position }) => ({
          ...position,
          offset: position.startOffset,
        }))
      : (await call("FetchOffsets", { group })).offsets;
  return new Map(
    all.filter((each) => each.topic === topic).map((each) => [each.partition, BigInt(each.offset)]),
  );
}

async function plan(group, values) {
  const { topic, to } = values;
  const partitions = chosenPartitions(await describeTopic(topic), values.partition);
  const [known, committed] = await Promise.all([
    extents(
      partitions,
      "READ_COMMITTED",
      to === "time" ? new Date(values.time).getTime() : undefined,
    ),
    positions(group, topic),
  ]);
  return partitions.map(({ partition }, index) => {
    const extent = known[index];
    if (!extent) {
      throw new Error(`Partition ${partition} did not answer, so nothing is moved.`);
    }
    const { start, end, at } = extent;
    const offset =
      to === "offset" ? BigInt(values.offset) : { earliest: start, latest: end, time: at }[to];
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

export const reset = (group, done) =>
  action({
    title: "Reset offsets",
    confirm: group.group,
    fields: (values) => [
      group.members.matching > 0 &&
        notice("warn", "Stop the group's members first: only an empty group can be reset."),
      choice(
        "Topic",
        { name: "topic", required: true },
        group.topics.map((topic) => [topic, topic]),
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
      const moves = await plan(group, values);
      return { shown: preview(moves), plan: moves };
    },
    run: (_, moves) => store(group, moves),
    done,
  });
