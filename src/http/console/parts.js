// The pieces that pages are made of.

import { call, failure, get, live, path, query } from "./api.js";
import { html, show } from "./dom.js";
import { number } from "./format.js";

const PAGE_ROWS = 50;

export const topicLink = (name) => html("a.name", { href: path`#/topics/${name}` }, name);
export const groupLink = (name) => html("a.name", { href: path`#/groups/${name}` }, name);
export const badge = (text, tone = "plain") => html(`span.badge.${tone}`, text);
export const muted = (...text) => html("span.muted", text);
export const button = (label, onclick, look = "plain") => html(`button.${look}`, { type: "button", onclick }, label);

export function heading(title, { parent, note, actions } = {}) {
  document.title = `${title} · Ottla`;
  const above = parent && html("a.parent", { href: `#/${parent.toLowerCase()}` }, parent);
  return html("header", html("", above, html("h1", title), note && html("p.muted", note)), html(".row", actions));
}

export function card(title, body, ...actions) {
  return html("section.card", title && html(".card-head", html("h2", title), html(".row", actions)), body);
}

export function empty(title, advice, command) {
  return html(".empty", html("h3", title), html("p", advice), command && html("code", command));
}

export function stats(entries) {
  return html(
    ".stats",
    Object.entries(entries).map(([label, value]) => html(".stat", muted(label), html("b", value))),
  );
}

/** `columns` maps each title to what gives a row's cell. A title that begins with # is over numbers. */
export function table(columns, rows, limit = 500) {
  const cell = (tag, title, content) => html(title.startsWith("#") ? `${tag}.number` : tag, content);
  const titles = Object.keys(columns);
  const line = (row) =>
    html(
      "tr",
      titles.map((title) => cell("td", title, columns[title](row))),
    );
  const head = html(
    "thead",
    html(
      "tr",
      titles.map((title) => cell("th", title, title.replace("#", ""))),
    ),
  );
  return [
    html(".scroll", html("table", head, html("tbody", rows.slice(0, limit).map(line)))),
    rows.length > limit && html(".card-foot", muted(`The first ${number(limit)} of ${number(rows.length)}`)),
  ];
}

/** A list that the broker searches and pages, so that its size does not matter here. */
export function searchable(route, columns, whenEmpty) {
  let skip = 0;
  const go = (to) => {
    skip = to;
    list.refresh();
  };
  const search = html("input", {
    type: "search",
    placeholder: `Search ${route}`,
    "aria-label": "Search",
    oninput: () => go(0),
  });
  const load = async () => ({
    skip,
    text: search.value,
    ...(await get(`${route}?${query({ search: search.value, skip, limit: PAGE_ROWS })}`)),
  });
  const list = live(
    load,
    ({ total, text, [route]: rows }) => {
      if (!total) return text ? empty("Nothing matches", `No name holds “${text}”.`) : whenEmpty;
      const turn = (label, to) => html("button", { disabled: to < 0 || to >= total, onclick: () => go(to) }, label);
      const range = `${number(Math.min(skip + 1, total))}–${number(skip + rows.length)} of ${number(total)}`;
      const pager = html(
        ".card-foot",
        muted(range),
        html(".row", turn("Previous", skip - PAGE_ROWS), turn("Next", skip + PAGE_ROWS)),
      );
      return [table(columns, rows), (total > PAGE_ROWS || skip > 0) && pager];
    },
    2000,
  );
  return card(null, [html(".toolbar", search), list]);
}

export function tabs(base, current, names) {
  const tab = (name) =>
    html(
      "a",
      { href: `${base}/${name.toLowerCase()}`, "aria-current": name.toLowerCase() === current && "page" },
      name,
    );
  return html("nav.tabs", names.map(tab));
}

export function toast(message, tone = "good") {
  const note = html(`.notice.${tone}`, message);
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), tone === "good" ? 3000 : 8000);
}

/** A button for a request. What `work` gives is shown, and so is a failure. */
export function action(label, work, look) {
  return button(label, () => work().then(toast, (error) => toast(error.message, "bad")), look);
}

export function field(label, name, attributes = {}, tag = "input") {
  const { value, ...rest } = attributes;
  const input = html(tag, { name, autocomplete: "off", spellcheck: "false", ...rest });
  input.value = value ?? "";
  return html("label", label, input);
}

export function options(attributes, choices) {
  return html(
    "select",
    attributes,
    choices.map(([value, label]) => html("option", { value }, label ?? value)),
  );
}

export const choice = (label, name, choices) => html("label", label, options({ name }, choices));

/** A button that opens a form. `submit` gets the fields that are filled in; a failure keeps the form open. */
export function dialog(label, { title = label, verb = label, look = "plain", fields, submit }) {
  const open = () => {
    const problem = html("");
    const confirm = html(look === "danger" ? "button.danger" : "button.primary", verb);
    const onsubmit = async (event) => {
      event.preventDefault();
      const values = Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value !== ""));
      confirm.disabled = true;
      try {
        toast(await submit(values));
        modal.close();
      } catch (error) {
        show(problem, failure(error));
        confirm.disabled = false;
      }
    };
    const buttons = html(
      ".row.end",
      button("Cancel", () => modal.close()),
      confirm,
    );
    const modal = html(
      "dialog",
      { onclose: () => modal.remove() },
      html("form", { onsubmit }, html("h2", title), fields(), problem, buttons),
    );
    document.body.append(modal);
    modal.showModal();
  };
  return button(label, open, look);
}

/** A button that deletes one of the `topics` or `groups` after a warning, and goes back to their list. */
export function deletion(collection, name, warning) {
  return dialog("Delete", {
    title: `Delete ${name}?`,
    look: "danger",
    fields: () => html("p", warning),
    submit: async () => {
      await call("DELETE", path`${collection}/${name}`);
      location.hash = `/${collection}`;
      return `Deleted ${name}.`;
    },
  });
}

/** Lines of `name=value` as pairs. */
export function pairs(text = "") {
  return text
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => {
      const at = line.indexOf("=");
      if (at < 0) throw new Error(`“${line}” is not of the form name=value.`);
      return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
    });
}
