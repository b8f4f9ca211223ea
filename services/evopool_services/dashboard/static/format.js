// Numbers and times as people read them.

const WHOLE = new Intl.NumberFormat("en");
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const MOMENT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const whole = WHOLE.format;
export const short = SHORT.format;
export const moment = (iso) => MOMENT.format(new Date(iso));
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export function figure(value, digits = 4) {
  if (value == null) return "–";
  const magnitude = Math.abs(value);
  const rounded = Number(value.toPrecision(digits));
  return value && (magnitude < 1e-3 || magnitude >= 1e7) ? rounded.toExponential() : `${rounded}`;
}

export function duration(seconds) {
  const total = Math.round(seconds);
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (total < 120) return `${total} s`;
  if (total < 3600) return `${Math.floor(total / 60)} min ${total % 60} s`;
  return `${whole(Math.floor(total / 3600))} h ${Math.floor(total / 60) % 60} min`;
}
