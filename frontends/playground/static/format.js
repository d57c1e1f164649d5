// Formats times, counts and query strings for display.

export function formatMs(ms) {
  if (ms >= 1000) return `${(ms / 1000).toFixed(1)} s`;
  return `${ms < 10 ? ms.toFixed(1) : Math.round(ms)} ms`;
}

export function formatDuration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${Math.ceil(seconds)} s`;
  if (minutes < 60) return `${minutes} min`;
  if (minutes >= 48 * 60) return `${Math.round(minutes / 1440)} days`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

/** A date with no time zone is stored as UTC, so the reader's own zone could change its day. */
export const formatDay = (epochMs) =>
  epochMs == null
    ? ""
    : new Date(epochMs).toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" });

export const currentTime = (timeStyle) => new Date().toLocaleTimeString([], { timeStyle });

export const plural = (number, one, many) => `${number} ${number === 1 ? one : many}`;

/** Leaves `:` and `/` readable, but escapes what a shell or curl would treat specially. */
export const queryString = (params) =>
  String(new URLSearchParams(params)).replace(/%3A|%2F/g, decodeURIComponent);
