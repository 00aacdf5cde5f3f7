// A group's history: the timeline, and each rebalance in words.

import { get, live } from "../api.js";
import { html, show } from "../dom.js";
import { counted, duration, partitions, sentence, time } from "../format.js";
import { badge, card, empty, muted } from "../parts.js";
import { timeline } from "./timeline.js";

const AWAITED = {
  join: "to join again",
  assign: "to send the assignment",
  revoke: "to give up partitions",
  heartbeat: "to send a heartbeat",
  return: "to come back",
};
const SKIPPED = {
  "initial-delay": "before the first assignment",
  "next-heartbeat": "for the next heartbeat",
  "session-timeout": "for a session to expire",
  "metadata-refresh": "for a metadata refresh",
};
const FAULTS = ["poll-timeout", "session-expired", "rebalance-timeout", "gone"];
/** The room that one rebalance and the calm after it need. */
const PIXELS_EACH = 230;
const SHOWN_MOVES = 8;

export function rebalances(route) {
  /** The start of the last rebalance on show, or null to follow the latest. */
  let pinnedUs = null;
  let ownership = {};
  const load = async () => {
    const { now_ms: nowMs, ...history } = await get(`${route}/explain`);
    const isUnderWay = history.rebalances.at(-1)?.ended_us === null;
    const version = JSON.stringify(history.rebalances.at(-1));
    if (isUnderWay || version !== ownership.version) ownership = { version, ...(await get(`${route}/timeline`)) };
    return { ...history, version, nowMs: isUnderWay ? nowMs : null, width: node.clientWidth };
  };
  const draw = (history) => {
    const all = history.rebalances;
    if (!all.length)
      return card(null, empty("No rebalances yet", "Each one since the broker started is drawn here, with its cause."));
    const [picture, fit] = [html(""), Math.max(1, Math.floor((history.width - 140) / PIXELS_EACH))];
    const showUntil = (wanted) => {
      const end = Math.min(all.length, Math.max(wanted, fit));
      pinnedUs = end === all.length ? null : all[end - 1].started_us;
      const start = Math.max(0, end - fit);
      const turn = (label, disabled, to) => html("button", { disabled, onclick: () => showUntil(to) }, label);
      const pager = all.length > fit && [
        muted(`${start + 1}–${end} of ${all.length}`),
        turn("Earlier", start === 0, start),
        turn("Later", end === all.length, end + fit),
      ];
      const drawing = timeline({
        ...ownership,
        all,
        start,
        end,
        nowUs: history.nowMs * 1000,
        width: history.width - 42,
      });
      show(picture, card("Who owned each partition", drawing, pager));
    };
    showUntil(pinnedUs ? all.findIndex((each) => each.started_us === pinnedUs) + 1 : all.length);
    return [
      picture,
      card(
        "History",
        all.toReversed().map((each) => entry(each, history)),
      ),
    ];
  };
  const node = live(load, draw);
  return node;
}

function entry(rebalance, { nowMs, waiting_for: awaited }) {
  const isOver = rebalance.ended_us !== null;
  const client = (id, memberId) =>
    id == null ? muted("nobody") : [html("b", id), memberId && muted(` ${memberId.slice(-4)}`)];
  const lines = (items, draw) => items.length > 0 && items.map((item) => html("", draw(item)));
  const moves = [
    ...Map.groupBy(rebalance.moved, (move) => JSON.stringify([move.from_member_id, move.to_member_id])).values(),
  ];
  const move = (same) => {
    const { from, to, from_member_id: fromMember, to_member_id: toMember } = same[0];
    const unowned = same.filter((each) => each.unowned_ms !== null).map((each) => each.unowned_ms);
    return [
      partitions(same),
      ": ",
      client(from, from === to && fromMember),
      " → ",
      client(to, from === to && toMember),
      unowned.length > 0 && muted(`, unowned for ${duration(Math.max(...unowned))}`),
    ];
  };
  const facts = {
    Also: lines(rebalance.also, (trigger) => sentence(trigger.detail)),
    "Waiting for": !isOver && lines(awaited, (late) => [client(late.client_id), ` ${AWAITED[late.to]}`]),
    Phases:
      rebalance.phases.length > 0 &&
      rebalance.phases.map((phase, index) => [
        index > 0 && " → ",
        `${phase.name} ${duration(phase.duration_ms)}`,
        phase.waited_for && muted(` (for ${phase.waited_for})`),
      ]),
    Moved: moves.length > 0 && [
      lines(moves.slice(0, SHOWN_MOVES), move),
      moves.length > SHOWN_MOVES && muted(`and ${counted(moves.slice(SHOWN_MOVES).flat().length, "more partition")}`),
    ],
    Stopped:
      rebalance.paused > 0 &&
      `${counted(rebalance.paused, "partition")} that did not move, for up to ${duration(rebalance.longest_pause_ms)}`,
    Skipped: lines(
      Object.entries(rebalance.kafka_would_wait_ms),
      ([wait, ms]) => `Kafka would have waited up to ${duration(ms)} ${SKIPPED[wait]}`,
    ),
  };
  const took = isOver
    ? duration(rebalance.duration_ms)
    : badge(`under way for ${duration(nowMs - rebalance.started_ms)}`, "warn");
  return html(
    "article.rebalance",
    html(
      ".row",
      badge(rebalance.cause, FAULTS.includes(rebalance.cause) ? "bad" : "accent"),
      html("h3", sentence(rebalance.detail)),
      html("span.muted.push", time(rebalance.started_ms, true), " · ", took),
    ),
    html(
      "dl",
      Object.entries(facts).map(([label, fact]) => fact && [html("dt", label), html("dd", fact)]),
    ),
  );
}
