// Whether all is well, at a glance.
import { h } from "preact";
import { useLoaded, view } from "./api.js";
import { Chart } from "./chart.js";
import { findings, isAdvice, isOutage } from "./findings.js";
import { count, plural, size } from "./format.js";
import { badge, empty, facts, link, notice, panel, show, tags } from "./ui.js";

const { div, strong } = tags;

function verdict(all) {
  const problems = all.filter((each) => !isAdvice(each));
  if (problems.some(isOutage)) {
    return notice("bad", strong({}, "Needs attention now."), " ", problems[0].problem);
  }
  if (problems.length > 0) {
    return notice("warn", strong({}, "Serving, with problems."), " ", problems[0].problem);
  }
  return all.length > 0
    ? notice(
        "warn",
        strong({}, "Serving."),
        ` The doctor has found ${plural(all.length, "risk")} in how it is set up.`,
      )
    : notice("good", strong({}, "All is well."), " The doctor has found no risk.");
}

function totals(status) {
  const live = status.nodes.filter((node) => node.broker.live).length;
  const atRisk = (value, tone) =>
    value > 0 ? link("durability", "", {}, badge(tone, count(value))) : "0";
  const up = `${live} of ${status.nodes.length}`;
  return facts([
    ["Nodes up", link("brokers", "", {}, live < status.nodes.length ? badge("warn", up) : up)],
    [
      "Controller",
      status.controller === undefined ? badge("bad", "none") : `node ${status.controller}`,
    ],
    ["Topics", link("topics", "", {}, count(status.topics))],
    ["Partitions", count(status.partitions)],
    ["Under-replicated", atRisk(status.underReplicated, "warn")],
    ["Under minimum", atRisk(status.underMinIsr, "bad")],
    ["Offline", atRisk(status.unavailable, "bad")],
  ]);
}

const charts = (samples) =>
  div(
    { class: "charts" },
    h(Chart, {
      title: "Throughput",
      samples,
      lines: { writtenBytes: "Written", readBytes: "Read" },
      format: (value) => `${size(value)}/s`,
    }),
    h(Chart, {
      title: "Produce latency on this broker",
      samples,
      lines: { produceP99Ms: "p99 within" },
      format: (value) => `${value} ms`,
    }),
    h(Chart, {
      title: "Lag of all groups",
      samples,
      lines: { lag: "Records" },
      format: (value) => count(Math.round(value)),
    }),
  );

export function Overview() {
  const state = useLoaded(
    () => Promise.all([view("status"), view("findings"), view("history")]),
    [],
  );
  if (state.error?.status === 403) {
    return notice(
      "unknown",
      "You may not describe the cluster, but can open your ",
      link("topics", "", {}, "topics"),
      " and ",
      link("groups", "", {}, "groups"),
      ".",
    );
  }
  return show(state, ([status, doctor, samples]) => [
    verdict(doctor.findings),
    totals(status),
    charts(samples),
    panel("Findings", doctor.findings.length ? findings(doctor) : empty("None.")),
  ]);
}
