// One lane for each partition, coloured by owner.
//
// A rebalance lasts milliseconds and the calm between two lasts minutes, so time is not to scale: every rebalance gets
// the same width, and within it each step gets room by the logarithm of its length.

import { html, svg } from "../dom.js";
import { counted, duration, number, time } from "../format.js";
import { muted } from "../parts.js";

const COLOURS = 10;
const MAX_LANES = 400;
const [TOP, BOTTOM, LANES_HEIGHT, CHARACTER] = [46, 46, 420, 6.6];
/** The width of the calm between two rebalances, where a rebalance's is 1. */
const CALM = 0.8;
const SHORTEST_STEP_US = 200;
/** How much more room a step gets if a partition has no owner in it. */
const STOP_WEIGHT = 3;

const cut = (text, pixels) => {
  const fit = Math.floor(pixels / CHARACTER);
  return text.length <= fit ? text : fit < 4 ? "" : `${text.slice(0, fit - 1)}…`;
};

/** Draws `all.slice(start, end)`. */
export function timeline({ owners, lanes: allLanes, all, start, end, nowUs, width }) {
  const bands = all
    .slice(start, end)
    .map((rebalance, index, shown) => {
      const untilUs = Math.max(rebalance.started_us + 1, rebalance.ended_us ?? nowUs);
      return {
        rebalance,
        fromUs: rebalance.started_us,
        untilUs: Math.min(untilUs, shown[index + 1]?.started_us ?? Infinity),
      };
    })
    .filter((band) => band.fromUs < band.untilUs);
  if (!bands.length) return null;
  const [firstUs, lastUs] = [bands[0].fromUs, bands.at(-1).untilUs];
  const lanes = allLanes
    .map((lane) => ({
      name: `${lane.topic}-${lane.partition}`,
      spans: lane.spans.map(([owner, fromUs, untilUs]) => ({ owner, fromUs, untilUs: untilUs ?? Infinity })),
    }))
    .map((lane) => ({ ...lane, spans: lane.spans.filter((span) => span.untilUs >= firstUs && span.fromUs <= lastUs) }))
    .filter((lane) => lane.spans.length);
  const shown = lanes.slice(0, MAX_LANES);

  const pitch = Math.max(3, Math.min(26, Math.floor(LANES_HEIGHT / shown.length)));
  const left = Math.min(190, 14 + CHARACTER * Math.max(6, ...shown.map((lane) => lane.name.length)));
  const bottom = TOP + Math.max(1, shown.length) * pitch + 6;
  const x = scale(bands, shown, left, width);
  const names = ownerNames(owners);
  const drawLane = (lane, index) => {
    const [y, height] = [TOP + 4 + index * pitch, pitch - (pitch > 12 ? 4 : 1)];
    const isLabelled = index % Math.ceil(14 / pitch) === 0;
    return [
      isLabelled &&
        svg(
          "text.lane",
          { x: left - 10, y: y + height / 2 },
          svg("title", lane.name),
          lane.name.length * CHARACTER > left - 13 ? `…${lane.name.slice(-24)}` : lane.name,
        ),
      svg("rect.track", { x: left, y, width: width - left, height, rx: 3 }),
      gaps(lane, bands).map(([fromUs, untilUs]) =>
        svg(
          pitch < 8 ? "rect.gap.thin" : "rect.gap",
          { x: x(fromUs), y, width: Math.max(2, x(untilUs) - x(fromUs)), height },
          svg("title", `${lane.name} had no owner for ${duration((untilUs - fromUs) / 1000)}`),
        ),
      ),
      stack(lane.spans).map(({ span, row, rows }) =>
        bar(span, names[span.owner], x, y + (row * height) / rows, height / rows),
      ),
    ];
  };

  const hatch = svg(
    "pattern",
    { id: "unowned", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    svg("rect.hatch-ground", { width: 6, height: 6 }),
    svg("rect.hatch", { width: 2, height: 6 }),
  );
  const seen = [...new Set(shown.flatMap((lane) => lane.spans.map((span) => span.owner)))].sort(
    (one, other) => one - other,
  );
  return html(
    ".timeline",
    svg(
      "svg",
      {
        viewBox: `0 0 ${width} ${bottom + BOTTOM}`,
        role: "img",
        "aria-label": "Each partition’s owner over time. The history below says the same in words.",
      },
      hatch,
      bands.map((band, index) => frame(band, bands[index + 1], lanes, x, bottom)),
      shown.map(drawLane),
    ),
    html(
      ".legend",
      seen.slice(0, 30).map((owner) => html(`span.owner-${owner % COLOURS}`, html("i"), names[owner])),
      html("span.unowned", html("i"), "No owner: not being consumed"),
      html(
        "span.push",
        muted(
          lanes.length > MAX_LANES ? `The first ${MAX_LANES} of ${number(lanes.length)} partitions. ` : "",
          "Rebalances are magnified",
        ),
      ),
    ),
  );
}

/** Members that share a client id are told apart by the ends of their member ids. */
function ownerNames(owners) {
  const byClient = Map.groupBy(owners, (owner) => owner.client_id);
  return owners.map(
    (owner) =>
      owner.instance_id ??
      (byClient.get(owner.client_id).length > 1 ? `${owner.client_id} ${owner.member_id.slice(-4)}` : owner.client_id),
  );
}

/** Gives the function from a time to its place. */
function scale(bands, lanes, left, right) {
  const unit = (right - left) / (bands.length * (1 + CALM) + CALM / 2);
  const moments = [...new Set(lanes.flatMap((lane) => lane.spans.flatMap((span) => [span.fromUs, span.untilUs])))].sort(
    (one, other) => one - other,
  );
  const knots = bands.flatMap(({ fromUs, untilUs }, index) => {
    const times = [fromUs, ...moments.filter((us) => us > fromUs && us < untilUs), untilUs];
    const stops = lanes.flatMap((lane) => gaps(lane, [bands[index]]));
    const weight = (us) => (stops.some(([stopUs, resumeUs]) => stopUs < us && us <= resumeUs) ? STOP_WEIGHT : 1);
    let sum = 0;
    const sums = times.map(
      (us, step) => (sum += step && weight(us) * Math.log1p((us - times[step - 1]) / SHORTEST_STEP_US)),
    );
    return times.map((us, step) => [us, left + unit * (CALM / 2 + index * (1 + CALM) + sums[step] / sum)]);
  });
  const known = new Map(knots);
  return (us) => {
    if (known.has(us)) return known.get(us);
    const next = knots.findIndex(([knotUs]) => knotUs > us);
    if (next <= 0) return next === 0 ? left : right;
    const [[beforeUs, before], [afterUs, after]] = [knots[next - 1], knots[next]];
    return before + ((after - before) * (us - beforeUs)) / (afterUs - beforeUs);
  };
}

/** The times in which a partition that a rebalance took from an owner waited for the next. */
function gaps({ spans }, bands) {
  let ownedUntilUs = -Infinity;
  return spans.flatMap((span, index) => {
    const fromUs = (ownedUntilUs = Math.max(ownedUntilUs, span.untilUs));
    const band = bands.find((each) => each.fromUs <= fromUs && fromUs <= each.untilUs);
    const untilUs = spans[index + 1]?.fromUs ?? (band?.rebalance.ended_us === null ? band.untilUs : Infinity);
    return band && fromUs < untilUs && untilUs <= band.untilUs ? [[fromUs, untilUs]] : [];
  });
}

/** In a share group, a partition has several owners at once. */
function stack(spans) {
  const ends = [];
  const placed = spans.map((span) => {
    const free = ends.findIndex((endUs) => endUs <= span.fromUs);
    const row = free < 0 ? ends.length : free;
    ends[row] = span.untilUs;
    return { span, row };
  });
  return placed.map((each) => ({ ...each, rows: ends.length }));
}

function bar({ owner, fromUs, untilUs }, name, x, y, height) {
  const [from, width] = [x(fromUs), Math.max(1, x(untilUs) - x(fromUs))];
  const until = untilUs === Infinity ? "now" : time(untilUs / 1000, true);
  return svg(
    `g.owner-${owner % COLOURS}`,
    svg("title", `${name}, from ${time(fromUs / 1000, true)} until ${until}`),
    svg("rect.span", { x: from, y, width, height, rx: Math.min(3, height / 3) }),
    height >= 14 && svg("text.owner", { x: from + 7, y: y + height / 2 }, cut(name, width - 10)),
  );
}

/** A rebalance's backdrop, with its cause above and its cost below, and the length of the calm after it. */
function frame(band, next, lanes, x, bottom) {
  const { rebalance, fromUs, untilUs } = band;
  const [from, width] = [x(fromUs), x(untilUs) - x(fromUs)];
  const text = (look, y, content) =>
    svg(`text.middle.${look}`, { x: from + width / 2, y }, cut(content, width * (1 + CALM) - 12));
  const stopped = lanes.filter((lane) => gaps(lane, [band]).length).length;
  const isFullStop = stopped === lanes.length && rebalance.paused > 0;
  const verb = rebalance.cause.replaceAll("-", " ");
  const who = rebalance.instance_id ?? rebalance.client_id;
  const took = rebalance.ended_us === null ? "under way" : duration(rebalance.duration_ms);
  const moved = rebalance.moved.filter((move) => move.from !== null && move.to !== null).length;
  const given = rebalance.moved.filter((move) => move.from === null).length;
  const outcome = [moved && `${moved} moved`, given && `${given} assigned`, rebalance.members === 0 && "group empty"]
    .filter(Boolean)
    .join(", ");
  return svg(
    "g.band",
    svg("title", rebalance.detail),
    svg("rect", { x: from, y: TOP - 3, width, height: bottom - TOP + 5, rx: 5 }),
    text("strong", 14, who ? `${who}${rebalance.cause.includes("-") ? ":" : ""} ${verb}` : verb),
    text("faint", 31, `${time(rebalance.started_ms)} · ${took}`),
    text(
      isFullStop ? "alarm" : "strong",
      bottom + 20,
      isFullStop
        ? `All ${counted(stopped, "partition")} stopped`
        : stopped
          ? `${stopped} of ${lanes.length} stopped`
          : outcome || "Nothing moved",
    ),
    text("faint", bottom + 37, stopped ? outcome : ""),
    next &&
      svg(
        "text.middle.faint.calm",
        { x: (from + width + x(next.fromUs)) / 2, y: TOP - 6 },
        duration((next.fromUs - untilUs) / 1000),
      ),
  );
}
