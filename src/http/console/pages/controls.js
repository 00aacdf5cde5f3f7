import { call, get, live, path } from "../api.js";
import { html } from "../dom.js";
import { duration, number, sentence } from "../format.js";
import { action, badge, card, choice, dialog, empty, field, heading, muted, table } from "../parts.js";

/** Makes a request, then draws `list` again and gives `message`. */
const change = (list, message, ...request) =>
  call(...request)
    .then(list.refresh)
    .then(() => message);

const NOTE = "Make the broker fail on purpose, to see how an application copes.";

export function controls() {
  const refusal = (message) => [
    heading("Test controls", { note: NOTE }),
    card(null, empty("Test controls are not available", message)),
  ];
  const check = () =>
    get("snapshots").then(
      () => null,
      (error) => (error.status === 403 ? error.message : Promise.reject(error)),
    );
  return live(check, (message) => (message ? refusal(sentence(message).replace(/\s*\n\s*/g, ". ")) : panels()), 5000);
}

function panels() {
  const reset = dialog("Reset broker", {
    title: "Reset the broker?",
    look: "danger",
    fields: () =>
      html(
        "p",
        "Every record, group and transaction goes for good, and every topic that the broker was not started with. Snapshots stay.",
      ),
    submit: () => call("POST", "reset").then(() => "The broker is empty."),
  });
  return [
    heading("Test controls", { note: NOTE, actions: [reset, clock()] }),
    faults(),
    html(".columns", nodes(), snapshots()),
  ];
}

function faults() {
  const scope = (each) =>
    ["topic", "group", "client_id"].filter((key) => each[key]).map((key) => `${key.replace("_id", "")} ${each[key]}`);
  const columns = {
    Requests: (each) => [html("b", each.api), muted(` ${scope(each).join(", ")}`)],
    Effect: (each) => [
      each.error && badge(each.error, "bad"),
      each.drop && badge(`drop the ${each.drop}`, "bad"),
      each.delay_ms != null && badge(`delay ${duration(each.delay_ms)}`, "warn"),
    ],
    "#Chance": (each) => `${number(100 * (each.probability ?? 1))}%`,
    "#Hits": (each) => [number(each.hits), each.times && muted(` of ${number(each.times)}`)],
    "#": (each) => action("Remove", () => change(list, "Removed.", "DELETE", path`faults/${each.id}`), "quiet"),
  };
  const list = live(
    () => get("faults"),
    (all) =>
      all.length
        ? table(columns, all)
        : empty("No faults", "A fault answers chosen requests with an error, delays them or drops them."),
  );
  const add = dialog("Add fault", {
    look: "primary",
    fields: () => [
      html(
        ".pair",
        field("API", "api", { required: true, value: "Produce" }),
        field("Topic", "topic", { placeholder: "Any" }),
        field("Group", "group", { placeholder: "Any" }),
        field("Client id", "client_id", { placeholder: "Any" }),
      ),
      field("Error", "error", { placeholder: "NOT_ENOUGH_REPLICAS" }),
      html(
        ".pair",
        field("Delay in ms", "delay_ms", { type: "number", min: 0, placeholder: "None" }),
        choice("Drop", "drop", [
          ["", "Nothing"],
          ["request", "The request"],
          ["response", "The response"],
        ]),
        field("Times", "times", { type: "number", min: 1, placeholder: "No limit" }),
        field("Probability", "probability", { type: "number", min: 0, max: 1, step: "any", placeholder: "1" }),
      ),
    ],
    submit: (fault) => {
      for (const key of ["delay_ms", "times", "probability"]) fault[key] &&= Number(fault[key]);
      return change(list, "Added.", "POST", "faults", fault);
    },
  });
  return card("Faults", list, add);
}

function nodes() {
  const toggle = ({ id, running }) =>
    action(
      running ? "Stop" : "Start",
      () =>
        change(
          list,
          `Node ${id} ${running ? "stopped" : "started"}.`,
          "POST",
          path`cluster/nodes/${id}/${running ? "stop" : "start"}`,
        ),
      "quiet",
    );
  const columns = {
    Node: (each) => [html("b", each.id), each.running ? badge("running", "good") : badge("stopped", "bad")],
    "#Partitions led": (each) => number(each.leads),
    "#": toggle,
  };
  const advice = html(".card-foot", muted("For failover, start Ottla with ", html("code", "--brokers 3")));
  const list = live(
    () => get("cluster/nodes"),
    (all) => [table(columns, all), all.length === 1 && advice],
  );
  return card("Nodes", list);
}

function snapshots() {
  const confirmed = (label, name, warning, message, ...request) =>
    dialog(label, {
      title: `${label} ${name}?`,
      look: "quiet",
      fields: () => html("p", warning),
      submit: () => change(list, message, ...request),
    });
  const columns = {
    Name: (name) => html("b", name),
    "#": (name) => [
      confirmed(
        "Restore",
        name,
        "It replaces all that the broker holds now, and closes every connection.",
        `Restored ${name}.`,
        "POST",
        path`snapshots/${name}/restore`,
      ),
      confirmed("Delete", name, "The snapshot goes for good.", `Deleted ${name}.`, "DELETE", path`snapshots/${name}`),
    ],
  };
  const list = live(
    () => get("snapshots"),
    (all) =>
      all.length
        ? table(columns, all)
        : empty("No snapshots", "Save the broker’s state once, and restore it before each test."),
    3000,
  );
  const save = dialog("Save snapshot", {
    fields: () => field("Name", "name", { required: true }),
    submit: ({ name }) => change(list, `Saved ${name}.`, "POST", path`snapshots/${name.trim()}/save`),
  });
  return card("Snapshots", list, save);
}

function clock() {
  return dialog("Advance a clock", {
    verb: "Advance",
    fields: () => [
      choice("Clock", "clock", [
        ["sessions", "Sessions and share locks"],
        ["transactions", "Transaction timeouts"],
        ["retention", "Retention of what is stored"],
      ]),
      html(
        ".pair",
        field("By", "amount", { type: "number", min: 0, step: "any", required: true, value: 1 }),
        choice("Unit", "unit", [
          [60e3, "Minutes"],
          [1e3, "Seconds"],
          [3600e3, "Hours"],
          [86400e3, "Days"],
        ]),
      ),
    ],
    submit: ({ clock, amount, unit }) =>
      call("POST", "clock/advance", { clock, duration_ms: Math.round(amount * unit) }).then(
        () => `Advanced by ${duration(amount * unit)}.`,
      ),
  });
}
