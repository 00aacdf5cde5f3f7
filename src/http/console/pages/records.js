// The record browser and the produce form.

import { call, failure, get, query, repeat } from "../api.js";
import { html, show } from "../dom.js";
import { bytes, counted, hexDump, jsonTokens, number, time } from "../format.js";
import { badge, button, card, dialog, empty, field, muted, options, pairs } from "../parts.js";

const PAGE_RECORDS = 50;
/** The tail drops older rows past this, and a search pauses after this many pages without a match. */
const MAX_ROWS = 500;
const SEARCH_PAGES = 40;
const PREVIEW_LENGTH = 300;
const DETAIL_LENGTH = 64_000;

export function records(route, name) {
  const control = (label, attributes) => ({
    "aria-label": label,
    placeholder: label,
    oninput: () => restart(),
    ...attributes,
  });
  const search = html("input", control("Search keys, values and headers", { type: "search" }));
  const partition = html("input.short", control("Partition", { type: "number", min: 0 }));
  const offset = html("input.short", control("Offset", { type: "number", min: 0 }));
  const order = options(control("Order"), [
    ["newest", "Newest first"],
    ["oldest", "Oldest first"],
  ]);
  const tail = html("input", { type: "checkbox", onchange: () => restart() });
  const [rows, foot] = [html(".records"), html("")];
  /** The reading that is on show. One that has been replaced stops at its next reply. */
  let current;

  const read = (values) =>
    get(
      `${route}/records?${query({ search: search.value, partition: partition.value || null, limit: PAGE_RECORDS, ...values })}`,
    );

  function restart() {
    order.disabled = offset.disabled = tail.checked;
    current = { order: tail.checked ? "newest" : order.value, offset: (!tail.checked && offset.value) || null };
    more(current);
  }

  async function more(reading) {
    try {
      let [page, found] = [null, 0];
      for (let turn = 0; turn < SEARCH_PAGES && !found && page?.remaining !== 0; turn++) {
        page = await read({ order: reading.order, offset: reading.offset, cursor: reading.cursor });
        if (reading !== current || !node.isConnected) return;
        if (reading.cursor == null) show(rows);
        Object.assign(reading, { cursor: page.cursor, head: reading.head ?? page.start_cursor });
        rows.append(...page.records.map(row));
        found = page.records.length;
        show(foot, html(".card-foot", muted(`Searching… ${counted(page.remaining, "offset")} to go`)));
      }
      show(foot, ending(reading, page.remaining));
    } catch (error) {
      if (reading !== current) return;
      show(rows);
      show(foot, failure(error));
    }
  }

  function ending(reading, remaining) {
    if (tail.checked)
      return !rows.children.length && empty("Waiting for records", "They appear here as they are written.");
    if (remaining) {
      const onward = button(search.value ? "Search further" : "Load more", () => {
        onward.disabled = true;
        more(reading);
      });
      return html(
        ".card-foot",
        muted(`${number(rows.children.length)} shown, ${counted(remaining, "offset")} further`),
        onward,
      );
    }
    if (rows.children.length) return html(".card-foot", muted(counted(rows.children.length, "record")));
    if (search.value || partition.value || offset.value)
      return empty("Nothing matches", "No record fits the search, the partition and the offset.");
    return empty(
      "No records yet",
      "Use the Produce button, any Kafka client, or the command line.",
      `echo hello | ottla produce ${name}`,
    );
  }

  async function follow() {
    const reading = current;
    if (!tail.checked || reading.head == null) return;
    const page = await read({ cursor: reading.head }).catch(() => null);
    if (!page || reading !== current) return;
    // A topic that outruns the reader is shown from its newest records again.
    if (page.remaining > 0) return restart();
    reading.head = page.cursor;
    rows.prepend(...page.records.reverse().map((record) => row(record)));
    [...rows.children].slice(MAX_ROWS).forEach((old) => old.remove());
    show(foot, ending(reading, 0));
  }

  const titles = html(
    ".record-head",
    ["Time", "Partition", "Offset", "Key", "Value"].map((title) => html("span", title)),
  );
  const node = card(null, [
    html(".toolbar", search, partition, offset, order, html("label.toggle", tail, "Live tail")),
    titles,
    rows,
    foot,
  ]);
  node.refresh = restart;
  repeat(node, 500, follow);
  restart();
  return node;
}

/** A key, a value or a header's part: its text if it is text, and its bytes on demand. */
function content(holder, name) {
  const [text, base64] = [holder[name], holder[`${name}_base64`]];
  if (base64 != null) return { data: () => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)) };
  // Avro and Protobuf can happen to be valid UTF-8.
  return text == null
    ? null
    : { text: /[\0-\x08\x0e-\x1a]/.test(text) ? undefined : text, data: () => new TextEncoder().encode(text) };
}

function preview(part) {
  if (!part) return muted("null");
  if (part.text != null) return part.text ? part.text.slice(0, PREVIEW_LENGTH) : muted("empty");
  const start = [...part.data().subarray(0, 32)].map((byte) => byte.toString(16).padStart(2, "0"));
  return [badge("binary"), start.join(" ")];
}

function row(record) {
  const state = { aborted: badge("aborted", "bad"), open: badge("uncommitted", "warn") }[record.transaction];
  const [key, value] = [content(record, "key"), content(record, "value")];
  const cells = [
    muted(time(record.timestamp, true)),
    record.partition,
    number(record.offset),
    preview(key),
    [state, preview(value)],
  ];
  const details = html(
    "details",
    html(
      "summary",
      cells.map((cell) => html("span", cell)),
    ),
  );
  const headers = (record.headers ?? []).map((header) => [
    html("dt", preview(content(header, "key"))),
    html("dd", preview(content(header, "value"))),
  ]);
  const open = () =>
    details.append(
      html(
        ".record-body",
        key && detail("Key", key),
        value ? detail("Value", value) : muted("The value is null: a tombstone."),
        headers.length > 0 && html("", html("h3", "Headers"), html("dl", headers)),
      ),
    );
  details.addEventListener("toggle", open, { once: true });
  return details;
}

function detail(title, { text, data }) {
  const [all, pane] = [data(), html("pre")];
  const tokens = text?.length <= DETAIL_LENGTH && jsonTokens(text);
  const views = {
    JSON: tokens && (() => tokens.map(([token, kind]) => (kind ? html(`span.json-${kind}`, token) : token))),
    Text: text != null && (() => text.slice(0, DETAIL_LENGTH)),
    Hex: () => hexDump(all.subarray(0, DETAIL_LENGTH)),
  };
  const buttons = Object.entries(views)
    .filter(([, view]) => view)
    .map(([label, view]) =>
      button(
        label,
        ({ target }) => {
          buttons.forEach((each) => each.setAttribute("aria-pressed", each === target));
          show(pane, view());
        },
        "quiet",
      ),
    );
  buttons[0].click();
  const size = bytes(all.length) + (all.length > DETAIL_LENGTH ? ", of which the start is shown" : "");
  return html("", html(".row", html("h3", title), muted(size), html(".row.push", buttons)), pane);
}

export function produce(route, name, done) {
  return dialog("Produce", {
    title: `Produce to ${name}`,
    look: "primary",
    fields: () => [
      html(
        ".pair",
        field("Key", "key", { placeholder: "None" }),
        field("Partition", "partition", { type: "number", min: 0, placeholder: "By key, or in turn" }),
      ),
      field("Value", "value", { rows: 7, placeholder: '{"hello": "world"}' }, "textarea"),
      field("Headers, one on each line", "headers", { rows: 2, placeholder: "trace-id=abc" }, "textarea"),
      html("label.toggle", html("input", { type: "checkbox", name: "tombstone" }), "Send a null value (a tombstone)"),
    ],
    submit: async ({ key, partition, value = "", headers, tombstone }) => {
      if (tombstone && value) throw new Error("A tombstone has no value. Clear one or the other.");
      const record = {
        key,
        value: tombstone ? null : value,
        partition: partition && Number(partition),
        headers: pairs(headers).map(([key, value]) => ({ key, value })),
      };
      const [place] = (await call("POST", `${route}/records`, record)).records;
      done();
      return `Written to partition ${place.partition} at offset ${number(place.offset)}.`;
    },
  });
}
