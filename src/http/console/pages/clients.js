import { get, live } from "../api.js";
import { html } from "../dom.js";
import { bytes, number, time } from "../format.js";
import { badge, card, empty, heading, muted, table } from "../parts.js";

export function clients() {
  const error = ({ api, error, message, count, last_ms: lastMs }) =>
    html(
      ".client-error",
      badge(error, "bad"),
      muted(`${api} · ${count > 1 ? `${number(count)} times, last at ` : ""}${time(lastMs)}`),
      message && html("", message),
    );
  const columns = {
    Client: (each) => [
      each.client_id ? html("b", each.client_id) : muted("no client id"),
      html(".muted", [each.software, each.host].filter(Boolean).join(" · ")),
    ],
    "#Connections": (each) => each.connections || badge("left"),
    "#Written": (each) => bytes(each.produced_bytes),
    "#Read": (each) => bytes(each.fetched_bytes),
    "Recent errors": (each) => (each.errors.length ? each.errors.map(error) : muted("none")),
  };
  const draw = ({ clients: all }) =>
    all.length
      ? table(
          columns,
          all.toSorted((one, other) => !one.connections - !other.connections),
        )
      : empty(
          "No clients yet",
          "Put this broker’s address in a Kafka client’s bootstrap.servers.",
          "ottla topics list",
        );
  const note = "Connections with the same client id and host count as one client.";
  return [
    heading("Clients", { note }),
    card(
      null,
      live(() => get("clients"), draw),
    ),
  ];
}
