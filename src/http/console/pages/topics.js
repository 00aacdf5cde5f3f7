import { call, get, live, path } from "../api.js";
import { html } from "../dom.js";
import { bytes, number } from "../format.js";
import {
  badge,
  card,
  deletion,
  dialog,
  empty,
  field,
  heading,
  muted,
  pairs,
  searchable,
  stats,
  table,
  tabs,
  topicLink,
} from "../parts.js";
import { produce, records } from "./records.js";

export function topics() {
  const create = dialog("Create topic", {
    look: "primary",
    fields: () => [
      field("Name", "name", { required: true }),
      field("Partitions", "partitions", { type: "number", min: 1, placeholder: "The broker’s default" }),
      field("Configs, one on each line", "configs", { rows: 3, placeholder: "cleanup.policy=compact" }, "textarea"),
    ],
    submit: async ({ name, partitions, configs }) => {
      const topic = {
        name: name.trim(),
        partitions: partitions && Number(partitions),
        configs: Object.fromEntries(pairs(configs)),
      };
      await call("POST", "topics", topic);
      location.hash = path`/topics/${topic.name}`;
      return `Created ${topic.name}.`;
    },
  });
  const columns = {
    Topic: (each) => [topicLink(each.name), each.internal && badge("internal"), each.compacted && badge("compacted")],
    "#Partitions": (each) => number(each.partition_count),
    "#Records": (each) => number(each.records),
    "#Size": (each) => bytes(each.bytes),
  };
  const none = empty("No topics yet", "Create one here, or just write to it.", "echo hello | ottla produce greetings");
  return [heading("Topics", { actions: create }), searchable("topics", columns, none)];
}

export function topic(name, tab = "records") {
  const route = path`topics/${name}`;
  const remove = deletion("topics", name, "Its records, and every group’s offsets in it, go for good.");
  const figures = live(
    () => get(route),
    (found) =>
      stats({ Partitions: number(found.partition_count), Records: number(found.records), Size: bytes(found.bytes) }),
  );
  const body = ({ partitions, configs }[tab] ?? records)(route, name);
  const refresh = () => [figures, body].forEach((part) => part.refresh?.());
  return [
    heading(name, { parent: "Topics", actions: [remove, produce(route, name, refresh)] }),
    figures,
    tabs(`#/${route}`, tab, ["Records", "Partitions", "Configs"]),
    body,
  ];
}

function partitions(route) {
  const offset = (key) => (each) => (each.error ? "–" : number(each[key]));
  const columns = {
    Partition: (each) => [
      each.partition,
      each.error && badge(each.error, "bad"),
      each.stable_offset < each.end_offset && badge(`open transaction from ${number(each.stable_offset)}`, "warn"),
    ],
    "#Leader": (each) => each.leader ?? "none",
    "#Start": offset("start_offset"),
    "#End": offset("end_offset"),
    "#Size": (each) => bytes(each.bytes ?? 0),
  };
  return card(
    null,
    live(
      () => get(route),
      (found) => table(columns, found.partitions),
    ),
  );
}

function configs(route) {
  const edit = ({ name, value, own }) =>
    dialog("Edit", {
      title: name,
      verb: "Save",
      look: "quiet",
      fields: () =>
        field("Value; leave it empty for the default", "value", {
          value: own ? value : "",
          placeholder: own ? null : value,
        }),
      submit: async (values) => {
        await call("POST", `${route}/configs`, { [name]: values.value ?? null });
        await list.refresh();
        return `Saved ${name}.`;
      },
    });
  const columns = {
    Config: (each) => html("code", each.name),
    Value: (each) => [
      html("code", each.value ?? ""),
      each.own ? badge("set", "accent") : !each.value && muted("empty"),
    ],
    "#": edit,
  };
  const draw = (all) =>
    all
      ? table(
          columns,
          all.toSorted((one, other) => other.own - one.own),
        )
      : empty("Not allowed", "No ACL lets you read this topic’s configs.");
  const list = live(async () => (await get(route)).configs ?? null, draw, 3000);
  return card(null, list);
}
