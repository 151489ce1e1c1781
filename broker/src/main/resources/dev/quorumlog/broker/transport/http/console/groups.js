// All groups, of every kind, with the one that is furthest behind first.
import { useLoaded, view } from "./api.js";
import { count, duration } from "./format.js";
import { useLagCells } from "./lag.js";
import { bar, empty, filter, grid, link, notice, pager, show } from "./ui.js";

/** Lag that is older than this says so. */
const RECENT_MS = 5000;

export const kindOf = (group) => group.type.replace("GROUP_TYPE_", "").toLowerCase();

const topicsOf = ({ someTopics, topics }) =>
  someTopics.join(", ") +
  (topics > someTopics.length ? ` and ${count(topics - someTopics.length)} more` : "");

export function Groups({ query }) {
  const loaded = useLoaded(() => view("groups", query), [query]);
  const lagCells = useLagCells(loaded.at);
  return [
    bar(filter("Find a group, or the groups of a topic", query)),
    show(loaded, ({ page, incomplete, lagsComplete, lagAgeMs }) => [
      incomplete && notice("unknown", "A coordinator did not answer, so groups may be missing."),
      !lagsComplete && notice("unknown", "Some lag is not known, so the figures may be too low."),
      grid(
        ["Group", "Kind", "State", "#Members", "Topics", "#Lag", "Trend"],
        page.rows.map((each) => [
          link("groups", each.group),
          kindOf(each),
          each.state,
          each.members,
          topicsOf(each),
          ...(each.lag === null && lagsComplete ? ["–", ""] : lagCells(each.group, each.lag)),
        ]),
        query.filter ? "No group matches." : "There is no group yet.",
      ),
      lagAgeMs > RECENT_MS && empty(`Lag is as of ${duration(lagAgeMs)} ago.`),
      pager(page),
    ]),
  ];
}
