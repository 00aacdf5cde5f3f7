import { call, get, live, path } from "../api.js";
import { html } from "../dom.js";
import { number, partitions } from "../format.js";
import {
  badge,
  card,
  choice,
  deletion,
  dialog,
  empty,
  field,
  groupLink,
  heading,
  muted,
  searchable,
  stats,
  table,
  tabs,
  topicLink,
} from "../parts.js";
import { findingList } from "./overview.js";
import { rebalances } from "./rebalances.js";

const stateBadge = (state) => badge(state, { Stable: "good", Empty: "plain" }[state] ?? "warn");

export function groups() {
  const columns = {
    Group: (each) => groupLink(each.name),
    State: (each) => stateBadge(each.state),
    Type: (each) => [each.type, each.assignor && muted(` · ${each.assignor}`)],
    Topics: (each) =>
      html(
        ".row",
        each.topics.slice(0, 3).map(topicLink),
        each.topics.length > 3 && muted(`and ${each.topics.length - 3} more`),
      ),
    "#Members": (each) => number(each.member_count),
    "#Lag": (each) => number(each.lag),
  };
  const none = empty("No groups yet", "A group appears when a consumer with a group.id subscribes or commits.");
  return [heading("Groups"), searchable("groups", columns, none)];
}

export function group(name, tab = "rebalances") {
  const route = path`groups/${name}`;
  const remove = deletion("groups", name, "Its committed offsets go for good. Its members must have stopped.");
  const figures = (found) =>
    stats({
      State: stateBadge(found.state),
      Type: found.type,
      Assignor: found.assignor || "–",
      Members: number(found.member_count),
      Lag: number(found.lag),
    });
  const ownFindings = () =>
    get("findings").then(
      ({ findings }) => findings.filter((each) => each.group === name),
      () => [],
    );
  const draw = { members, offsets }[tab];
  return [
    heading(name, { parent: "Groups", actions: [remove, reset(route)] }),
    live(() => get(route), figures),
    live(ownFindings, (findings) => findings.length > 0 && card(null, findingList(findings)), 3000),
    tabs(`#/${route}`, tab, ["Rebalances", "Members", "Offsets"]),
    draw
      ? card(
          null,
          live(() => get(route), draw),
        )
      : rebalances(route),
  ];
}

function members(found) {
  if (!found.members.length) return empty("No members", "No consumer is running in this group.");
  const columns = {
    Client: (each) => [
      html("b", each.client_id),
      each.instance_id && badge(`static: ${each.instance_id}`, "accent"),
      each.gone && badge("disconnected", "bad"),
    ],
    Host: (each) => each.host,
    Partitions: (each) => partitions(each.assignment) || muted("none"),
    "Member id": (each) => html("code.muted", each.member_id),
  };
  return table(columns, found.members);
}

function offsets(found) {
  if (!found.offsets.length) return empty("No offsets", "The group has committed nothing yet.");
  const most = found.offsets.reduce((most, each) => Math.max(most, each.lag), 1);
  const place = (each) => `${each.partition} ${each.topic}`;
  const owners = Map.groupBy(
    found.members.flatMap((member) => member.assignment.map((each) => ({ ...each, member }))),
    place,
  );
  const tally = (key) => (each) => number(each.records?.[key] ?? 0);
  const shared = {
    "#Start": (each) => number(each.offset),
    "#Available": (each) =>
      number(Math.max(0, each.lag - (each.records?.acquired ?? 0) - (each.records?.dead_lettering ?? 0))),
    "#Of those, retries": tally("released"),
    "#Acquired": tally("acquired"),
    "#Finished": tally("finished"),
    "#Dead-lettering": tally("dead_lettering"),
  };
  const owned = {
    Owner: (each) => owners.get(place(each))?.[0].member.client_id ?? muted("nobody"),
    "#Committed": (each) => (each.offset === null ? muted("nothing") : number(each.offset)),
  };
  const columns = {
    Topic: (each) => topicLink(each.topic),
    Partition: (each) => each.partition,
    ...(found.type === "share" ? shared : owned),
    "#End": (each) => number(each.end_offset),
    "#Lag": (each) => [
      number(each.lag),
      html("span.meter", html("i", { style: { width: `${(100 * each.lag) / most}%` } })),
    ],
  };
  return table(columns, found.offsets);
}

function reset(route) {
  return dialog("Reset offsets", {
    fields: () => {
      const to = choice("Move to", "to", [
        ["start", "The start"],
        ["end", "The end"],
        ["offset", "An offset"],
        ["timestamp", "A time"],
      ]);
      const extras = {
        offset: field("Offset", "offset", { type: "number", min: 0 }),
        timestamp: field("Time", "timestamp", { type: "datetime-local", step: 1 }),
      };
      const reveal = () =>
        Object.entries(extras).forEach(
          ([key, extra]) => (extra.hidden = !(extra.control.required = to.control.value === key)),
        );
      to.addEventListener("change", reveal);
      reveal();
      const scope = html(
        ".pair",
        field("Topic", "topic", { placeholder: "All that it has offsets in" }),
        field("Partition", "partition", { type: "number", min: 0, placeholder: "All" }),
      );
      return [html("p.muted", "The group’s members must have stopped."), to, Object.values(extras), scope];
    },
    submit: async ({ to, offset, timestamp, topic, partition }) => {
      const destination =
        { offset: { offset: Number(offset) }, timestamp: { timestamp: new Date(timestamp).getTime() } }[to] ?? to;
      const moved = await call("POST", `${route}/offsets`, {
        to: destination,
        topic: topic?.trim(),
        partition: partition && Number(partition),
      });
      return `Moved. The lag is now ${number(moved.offsets.reduce((sum, each) => sum + each.lag, 0))}.`;
    },
  });
}
