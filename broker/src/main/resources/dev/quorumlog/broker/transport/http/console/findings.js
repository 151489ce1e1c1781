// The doctor's findings, each with the command that removes it.
import { words } from "./format.js";
import { badge, empty, tags } from "./ui.js";

const { code, li, p, ul } = tags;

/** These say how the cluster is set up, and not that something has happened. */
const ADVICE = [
  "SINGLE_COPY",
  "UNCLEAN_ELECTION",
  "MINIMUM_OF_ONE",
  "MINIMUM_OF_ALL",
  "SMALL_CONTROLLER",
  "ONE_RACK",
];
const OUTAGES = [
  "UNSAFE_RESTART",
  "NO_CONTROLLER",
  "OFFLINE",
  "UNDER_MINIMUM",
  "UNREPAIRED_DAMAGE",
  "DISK_FULL",
];

export const isAdvice = (finding) => ADVICE.includes(finding.kind);
export const isOutage = (finding) => OUTAGES.includes(finding.kind);

export const findings = (answer) => [
  ul(
    { class: "findings" },
    answer.findings.map((each) =>
      li(
        {},
        p({}, badge(isOutage(each) ? "bad" : "warn", words(each.kind)), " ", each.problem),
        each.fix && code({}, each.fix),
      ),
    ),
  ),
  answer.omitted > 0 && empty(`There are ${answer.omitted} more.`),
];
