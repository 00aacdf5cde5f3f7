import { get, live } from "../api.js";
import { html } from "../dom.js";
import { duration, partitions } from "../format.js";
import { badge, card, empty, groupLink, heading, muted, table } from "../parts.js";

export function transactions() {
  const columns = {
    "Transactional id": (each) => [
      html("b", each.transactional_id),
      html(".muted", `producer ${each.producer_id}, epoch ${each.producer_epoch}`),
    ],
    State: (each) => badge(each.state, "warn"),
    Partitions: (each) => partitions(each.partitions) || muted("none"),
    "Offsets of": (each) => (each.groups.length ? html(".row", each.groups.map(groupLink)) : muted("none")),
    "#Open for": (each) => duration(each.open_ms),
    "#Timeout": (each) => duration(each.timeout_ms),
  };
  const draw = ({ transactions: open }) =>
    open.length
      ? table(columns, open)
      : empty("No open transactions", "One is listed from its first write until it commits or aborts.");
  const note = "An open transaction hides all that follows it from read_committed consumers.";
  return [
    heading("Transactions", { note }),
    card(
      null,
      live(() => get("transactions"), draw),
    ),
  ];
}
