import { call, get, live } from "../api.js";
import { html, svg } from "../dom.js";
import { bytes, compact, duration, number, sentence, time } from "../format.js";
import { action, card, empty, groupLink, heading, muted, stats, topicLink } from "../parts.js";

const CHART_SECONDS = 120;

export function overview() {
  const findings = live(
    () => get("findings"),
    (reply) => findingList(reply.findings),
    2000,
  );
  const clear = async () => {
    await call("DELETE", "findings");
    await findings.refresh();
    return "Cleared. Faults that last are found again.";
  };
  return [
    heading("Overview"),
    live(() => get("overview"), summary),
    card("Doctor", findings, action("Clear", clear, "quiet")),
  ];
}

function summary(broker) {
  const chart = (title, total, format, index) => {
    const rates = perSecond(broker, total);
    const figures = html(
      ".figures",
      html("b", `${format(rates.at(-1))}/s`),
      muted(`${format(broker.totals[total])} in all`),
    );
    return card(title, [figures, area(rates, format, index)]);
  };
  return [
    stats({
      Topics: number(broker.topics),
      Partitions: number(broker.partitions),
      Groups: number(broker.groups),
      Connections: number(broker.connections),
      [`Ottla ${broker.version}, up for`]: duration(broker.now_ms - broker.started_ms),
    }),
    html(
      ".columns",
      chart("Records written", "produced_records", (count) => compact(Math.round(count)), 0),
      chart("Bytes written", "produced_bytes", bytes, 3),
      chart("Bytes read", "fetched_bytes", bytes, 1),
    ),
  ];
}

/** Samples come about once a second and not on it, so a total is read off the line between two of them. */
function perSecond({ samples, now_ms: nowMs }, total) {
  const totalAt = (ms) => {
    const next = samples.findIndex((sample) => sample.at_ms > ms);
    if (next <= 0) return samples.at(next)?.[total] ?? 0;
    const [before, after] = [samples[next - 1], samples[next]];
    return before[total] + ((after[total] - before[total]) * (ms - before.at_ms)) / (after.at_ms - before.at_ms);
  };
  const lastMs = Math.floor(nowMs / 1000) * 1000 - 1000;
  return Array.from({ length: CHART_SECONDS }, (_, index) => {
    const ms = lastMs - (CHART_SECONDS - 1 - index) * 1000;
    return totalAt(ms) - totalAt(ms - 1000);
  });
}

function area(rates, format, colour) {
  const peak = Math.max(...rates);
  const line = rates.map((rate, index) => `${index},${39 - (37 * rate) / (peak || 1)}`).join(" ");
  return html(
    `.chart.owner-${colour}`,
    svg(
      "svg",
      { viewBox: `0 0 ${rates.length - 1} 40`, preserveAspectRatio: "none", "aria-hidden": "true" },
      svg("polygon", { points: `0,40 ${line} ${rates.length - 1},40` }),
      svg("polyline", { points: line }),
    ),
    html(".axis", muted("Last 2 minutes"), muted(`Peak ${format(peak)}/s`)),
  );
}

export function findingList(findings) {
  if (!findings.length) {
    return empty(
      "Nothing looks wrong",
      "The doctor watches for rebalance storms, idle members, growing lag, partitioners that disagree and more.",
      "ottla doctor",
    );
  }
  return findings.map(({ kind, group, topic, evidence, fix, first_seen_ms: sinceMs }) =>
    html(
      "article.finding",
      html(
        ".row",
        html("h3", sentence(kind.replaceAll("-", " "))),
        group && groupLink(group),
        topic && topicLink(topic),
        html("span.muted.push", `since ${time(sinceMs)}`),
      ),
      html("p", evidence),
      html("p.fix", html("b", "Fix"), fix),
    ),
  );
}
