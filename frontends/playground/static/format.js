export function milliseconds(ms) {
  if (ms >= 1000) return `${(ms / 1000).toFixed(1)} s`;
  return `${ms < 10 ? ms.toFixed(1) : Math.round(ms)} ms`;
}

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${Math.ceil(seconds)} s`;
  if (minutes < 60) return `${minutes} min`;
  if (minutes >= 48 * 60) return `${Math.round(minutes / 1440)} days`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

export const day = (epochMs) =>
  epochMs == null ? "" : new Date(epochMs).toLocaleDateString([], { dateStyle: "medium" });

export const clock = (timeStyle) => new Date().toLocaleTimeString([], { timeStyle });

export const names = (authors) => authors?.map((author) => author.name).join(", ");

export const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;

/** A query that is easy to read, and has no character that a shell or curl would act on. */
export const query = (values) =>
  String(new URLSearchParams(values)).replace(/%3A|%2F/g, decodeURIComponent);
