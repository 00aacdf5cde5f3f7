// Talks to the broker, and keeps parts of a page up to date.

import { html, show } from "./dom.js";

/** Escapes what is put into a path: path`topics/${name}`. */
export const path = (parts, ...names) => String.raw(parts, ...names.map(encodeURIComponent));

export function query(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));
}

/** Fires `change` with whether the broker answers. */
export const reachability = new EventTarget();

export async function call(method, route, body) {
  const report = (detail) => reachability.dispatchEvent(new CustomEvent("change", { detail }));
  // An address that holds a password is no base for a request.
  const url = `${location.origin}${location.pathname}api/${route}`;
  const response = await fetch(url, { method, body: body && JSON.stringify(body) }).catch(() => null);
  report(Boolean(response));
  if (!response) throw new Error("The broker does not answer.");
  const reply = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}

export const get = (route) => call("GET", route);

/** Runs `work` now, and again after each pause for as long as `node` is on a visible page. */
export function repeat(node, pauseMs, work) {
  const run = async () => {
    if (!node.isConnected) return;
    if (!document.hidden) await work();
    setTimeout(run, pauseMs);
  };
  setTimeout(run);
}

export const failure = (error) => html(".notice.bad", { role: "alert" }, error.message);

/** A part of a page that is drawn again when its data changes. Its `refresh` does so at once. */
export function live(load, draw, pauseMs = 1000) {
  const node = html(".live", html(".loading", "Loading…"));
  let [drawn, latest] = [null, 0];
  node.refresh = async () => {
    const turn = ++latest;
    try {
      const data = await load();
      const text = JSON.stringify(data);
      if (turn !== latest || text === drawn) return;
      show(node, draw(data));
      drawn = text;
    } catch (error) {
      // While the broker restarts, what it last said is worth more than an error.
      if (turn !== latest || (drawn && !error.status)) return;
      drawn = null;
      show(node, failure(error));
    }
  };
  const isBeingSelected = () => !getSelection().isCollapsed && node.contains(getSelection().anchorNode);
  repeat(node, pauseMs, () => isBeingSelected() || node.refresh());
  return node;
}
