const whole = new Intl.NumberFormat();
const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });

export const number = (value) => whole.format(value);
export const compact = (value) => short.format(value);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return `${(count / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(ms) {
  if (ms < 1) return "<1 ms";
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60e3) return `${(ms / 1000).toFixed(ms < 10e3 ? 1 : 0)} s`;
  if (ms < 3600e3) return `${Math.floor(ms / 60e3)} min`;
  return ms < 172800e3 ? `${(ms / 3600e3).toFixed(1)} h` : `${Math.floor(ms / 86400e3)} days`;
}

/** The time of day, with the date unless it is today. */
export function time(ms, precise = false) {
  const date = new Date(ms);
  if (ms < 0 || Number.isNaN(date.getTime())) return "–";
  const options = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
  const clock = date.toLocaleTimeString(undefined, { ...options, fractionalSecondDigits: precise ? 3 : undefined });
  return date.toDateString() === new Date().toDateString() ? clock : `${date.toLocaleDateString()} ${clock}`;
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** `orders 0–2, 5 · refunds 1`, for partitions in order. */
export function partitions(list) {
  const runs = (indexes) =>
    indexes
      .reduce((all, index) => {
        if (all.at(-1)?.[1] === index - 1) all.at(-1)[1] = index;
        else all.push([index, index]);
        return all;
      }, [])
      .map(([first, last]) => (first === last ? first : `${first}–${last}`));
  return [...Map.groupBy(list, (each) => each.topic)]
    .map(([topic, same]) => `${topic} ${runs(same.map((each) => each.partition)).join(", ")}`)
    .join(" · ");
}

export function hexDump(data) {
  const hex = (value, width) => value.toString(16).padStart(width, "0");
  const lines = [];
  for (let at = 0; at < data.length; at += 16) {
    const row = [...data.subarray(at, at + 16)];
    const text = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "·")).join("");
    lines.push(
      `${hex(at, 6)}  ${row
        .map((byte) => hex(byte, 2))
        .join(" ")
        .padEnd(47)}  ${text}`,
    );
  }
  return lines.join("\n");
}

/**
 * JSON's tokens with indents between them, each with its kind, or null for other text. It never parses a number, since
 * that would round a 64-bit id.
 */
export function jsonTokens(text) {
  try {
    if (!/^\s*[[{]/.test(text) || !JSON.parse(text)) return null;
  } catch {
    return null;
  }
  let depth = 0;
  const newLine = (change) => `\n${"  ".repeat(Math.min((depth += change), 40))}`;
  const tokens = text.match(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/g);
  return tokens.map((token, index) => {
    if (token === "{" || token === "[") return [token + newLine(1)];
    if (token === "}" || token === "]") return [newLine(-1) + token];
    if (token === ",") return [token + newLine(0)];
    if (token === ":") return [": "];
    if (token[0] === '"') return [token, tokens[index + 1] === ":" ? "name" : "string"];
    return [token, /^[[{]/.test(token) ? undefined : "literal"];
  });
}
