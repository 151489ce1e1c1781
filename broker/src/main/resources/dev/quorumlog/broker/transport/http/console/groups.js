// All groups, of every kind, with the one that is furthest behind first.
import { call, useLoaded, view } from "./api.js";
import { fold } from "./format.js";
import { useLagCells } from "./lag.js";
import { bar, filter, grid, link, notice, paged, pager, show } from "./ui.js";

export const kindOf = (group) => group.type.replace("GROUP_TYPE_", "").toLowerCase();

async function load() {
  const [listed, survey] = await Promise.all([call("ListGroups"), view("lags")]);
  const groups = new Map(
    listed.groups.map((each) => [each.group, { ...each, topics: [], lag: 0n }]),
  );
  for (const { group, topic, lag } of survey.lags) {
    const found = groups.get(group);
    if (found) {
      found.topics.push(topic);
      found.lag += BigInt(lag);
    }
  }
  const sorted = [...groups.values()].sort(
    (one, other) => Number(other.lag - one.lag) || one.group.localeCompare(other.group),
  );
  return { groups: sorted, incomplete: listed.incomplete, lagsComplete: survey.complete };
}

export function Groups({ query }) {
  const loaded = useLoaded(load, []);
  const lagCells = useLagCells(loaded.at);
  const wanted = query.filter ?? "";
  const matches = (name) =>
    query.exact && wanted
      ? name.normalize() === wanted.normalize()
      : fold(name).includes(fold(wanted));
  return [
    bar(filter("Find a group, or the groups of a topic", query)),
    show(loaded, ({ groups, incomplete, lagsComplete }) => {
      const page = paged(
        groups.filter((each) => [each.group, ...each.topics].some(matches)),
        query,
      );
      return [
        incomplete && notice("unknown", "A coordinator did not answer, so groups may be missing."),
        !lagsComplete && notice("unknown", "Some lag is not known, so the figures may be too low."),
        grid(
          ["Group", "Kind", "State", "#Members", "Topics", "#Lag", "Trend"],
          page.rows.map((each) => [
            link("groups", each.group),
            kindOf(each),
            each.state,
            each.members,
            each.topics.slice(0, 3).join(", ") +
              (each.topics.length > 3 ? ` and ${each.topics.length - 3} more` : ""),
            ...(each.topics.length || !lagsComplete
              ? lagCells(each.group, each.topics.length ? each.lag : undefined)
              : ["–", ""]),
          ]),
          wanted ? "No group matches." : "There is no group yet.",
        ),
        pager(page),
      ];
    }),
  ];
}
