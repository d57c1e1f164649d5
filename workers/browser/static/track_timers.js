// This runs before the page's own scripts. It notes when their timers are due, so that we need
// not guess whether the page is about to change. next_snapshot.js asks by sending an event.
(() => {
  const HORIZON_MS = 5000; // A timer that is due later than this is a timeout or a refresh.
  const dueTimes = new Map();
  const intervals = new Set();

  for (const kind of ["Timeout", "Interval"]) {
    const set = window[`set${kind}`];
    const clear = window[`clear${kind}`];
    window[`set${kind}`] = (callback, delay, ...rest) => {
      const id = set(callback, delay, ...rest);
      if (delay < HORIZON_MS) dueTimes.set(id, performance.now() + Number(delay));
      if (delay < HORIZON_MS && kind === "Interval") intervals.add(id);
      return id;
    };
    window[`clear${kind}`] = (id) => {
      dueTimes.delete(id);
      intervals.delete(id);
      clear(id);
    };
  }

  addEventListener("unfurld:timers", (event) => {
    for (const [id, due] of dueTimes) {
      if (due < performance.now()) dueTimes.delete(id);
    }
    if (dueTimes.size) event.preventDefault();
  });
  addEventListener("unfurld:intervals", (event) => {
    if (intervals.size) event.preventDefault();
  });
})();
