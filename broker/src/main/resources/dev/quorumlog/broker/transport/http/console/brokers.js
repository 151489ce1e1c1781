// The nodes: disks, leaders, scrubbing, restarts, moves and mirrors.
import { h } from "preact";
import { useState } from "preact/hooks";
import { action, Modal } from "./action.js";
import { call, useLoaded, view } from "./api.js";
import { findings } from "./findings.js";
import { count, duration, offsetRange, plural, size, words } from "./format.js";
import {
  badge,
  bar,
  empty,
  grid,
  link,
  notice,
  paged,
  pager,
  panel,
  show,
  stale,
  tags,
  unknown,
} from "./ui.js";

const { button, div, meter, small } = tags;

/** A running mirror reports every few seconds. */
const SILENT_MS = 30000;

function Restart({ id, onClose }) {
  const loaded = useLoaded(() => call("Doctor", { restart: id }), []);
  return h(
    Modal,
    { title: `Restarting node ${id}`, onClose },
    show(loaded, (answer) =>
      answer.findings.length
        ? [notice("bad", "It is not safe now."), findings(answer)]
        : notice("good", "It is safe: no partition would stop taking writes."),
    ),
    bar(button({ type: "button", onClick: onClose }, "Close")),
  );
}

function disk(node) {
  const [free, total] = [Number(node.diskFreeBytes), Number(node.diskTotalBytes)];
  return !node.broker.live || total === 0
    ? unknown()
    : div(
        {},
        meter({
          value: 1 - free / total,
          low: 0.8,
          high: 0.92,
          optimum: 0,
          "aria-label": "Disk used",
        }),
        small({}, node.diskFull ? badge("bad", "full") : `${size(free)} free of ${size(total)}`),
      );
}

function state(node) {
  if (!node.broker.live) {
    return badge("bad", "down");
  }
  const left = node.refillSeconds ? `, about ${duration(1000 * node.refillSeconds)}` : "";
  return [
    badge(node.decommissioning ? "warn" : "good", node.decommissioning ? "leaving" : "up"),
    node.refillBytes > 0 && small({}, `${size(node.refillBytes)} to copy${left}`),
  ];
}

function scrubRow({ broker, scrub }, done) {
  if (!scrub) {
    return [broker.id, unknown(), "", "", "", ""];
  }
  const last =
    scrub.lastPassAgeMs === undefined ? "No pass yet" : `${duration(scrub.lastPassAgeMs)} ago`;
  return [
    broker.id,
    scrub.running ? `Running, ${size(scrub.remainingBytes)} left` : last,
    count(scrub.foundEntries),
    count(scrub.repairedEntries),
    scrub.unrepairedEntries > 0 ? badge("bad", count(scrub.unrepairedEntries)) : "0",
    action({
      title: `Scrub node ${broker.id}`,
      text: "Scrub",
      fields: () =>
        empty("The node checks all that it stores, and repairs what is damaged from other copies."),
      run: async () => {
        await call("Scrub", { brokerId: broker.id });
      },
      done,
    }),
  ];
}

const rebalance = (done) =>
  action({
    title: "Rebalance",
    preview: async () => {
      const { moves } = await call("Rebalance", { dryRun: true });
      const rows = moves
        .slice(0, 100)
        .map((each) => [each.topic, each.partition, each.from.join(", "), each.to.join(", ")]);
      return {
        shown: moves.length
          ? [
              notice("warn", `This makes ${plural(moves.length, "move")}.`),
              grid(["Topic", "#Partition", "From", "To"], rows),
            ]
          : notice("good", "The cluster is balanced."),
        blocked: moves.length === 0,
      };
    },
    run: async () => `Started: ${plural((await call("Rebalance")).moves.length, "move")}.`,
    done,
  });

function mirrorRow({ topic, copy, progress }) {
  const isCurrent = progress && Number(progress.ageMs) < SILENT_MS;
  const tone =
    { COPYING: isCurrent && !progress.problem ? "good" : "warn", STOPPED: "bad" }[copy.state] ??
    "good";
  const silence =
    copy.state === "COPYING" && copy.kind === "MIRROR" && !isCurrent
      ? "No mirror has reported lately."
      : "";
  return [
    link("topics", topic),
    `${words(copy.kind)} of ${copy.source}`,
    badge(tone, words(copy.state)),
    isCurrent ? count(progress.lagOffsets) : unknown(),
    [
      copy.reason || progress?.problem || silence,
      copy.missed.length > 0 &&
        small(
          {},
          `The source deleted these before they were copied: ${copy.missed.map((each) => `${offsetRange(each)} of partition ${each.partition}`).join(", ")}.`,
        ),
    ],
  ];
}

const trouble = ({ copy, progress }) => (copy.state === "STOPPED" ? 2 : progress?.problem ? 1 : 0);
const lagOf = ({ progress }) => Number(progress?.lagOffsets ?? 0);

function Mirrors({ query }) {
  const loaded = useLoaded(
    () => call("DescribeCopies"),
    [],
    ({ topics }) => topics.length,
  );
  return show(loaded, ({ topics }) => {
    const page = paged(
      topics
        .filter((each) => each.copy.state !== "OPEN")
        .sort((one, other) => trouble(other) - trouble(one) || lagOf(other) - lagOf(one)),
      query,
    );
    return [
      grid(
        ["Topic", "Source", "State", "#Lag", "Problem"],
        page.rows.map(mirrorRow),
        "No topic is being copied.",
      ),
      pager(page),
    ];
  });
}

function Moves() {
  return show(
    useLoaded(() => view("moves"), []),
    ({ page }) =>
      grid(
        ["Partition", "Joining", "Leaving", "In sync"],
        page.rows.map(({ topic, partition, joining, leaving, isr }) => [
          link("durability", topic, { partition }, `${topic}/${partition}`),
          joining.join(", "),
          leaving.join(", "),
          isr.join(", "),
        ]),
        "",
      ),
  );
}

export function Brokers({ query }) {
  const status = useLoaded(() => view("status"), []);
  const [restarting, setRestarting] = useState(undefined);
  return [
    show(status, ({ nodes, controller, moving }) => [
      stale(controller === undefined),
      grid(
        ["Node", "State", "Address", "Version", "#Replicas", "#Leaders", "Disk", ""],
        nodes.map((node) => [
          div(
            {},
            node.broker.id,
            small(
              {},
              node.broker.id === controller ? "controller" : node.hasControllerSeat ? "voter" : "",
            ),
          ),
          state(node),
          div(
            {},
            node.broker.kafkaAddress || node.broker.grpcAddress || node.broker.peerAddress,
            small({}, node.broker.rack && `rack ${node.broker.rack}`),
          ),
          node.version,
          count(node.replicas),
          count(node.leaders),
          disk(node),
          button(
            { type: "button", onClick: () => setRestarting(node.broker.id) },
            "Safe to restart?",
          ),
        ]),
      ),
      panel(
        "Moves",
        bar(
          moving ? `${plural(moving, "partition")} moving.` : "No partition is moving.",
          rebalance(status.reload),
        ),
        moving > 0 && h(Moves, null),
      ),
      panel(
        "Scrubbing and repairs",
        grid(
          ["Node", "Last pass", "#Found", "#Repaired", "#Still damaged", ""],
          nodes.map((node) => scrubRow(node, status.reload)),
        ),
      ),
    ]),
    panel("Mirrors and restores", h(Mirrors, { query })),
    restarting !== undefined &&
      h(Restart, { id: restarting, onClose: () => setRestarting(undefined) }),
  ];
}
