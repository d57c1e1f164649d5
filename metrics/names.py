"""Declares every metric. Labels must come from code or config, so that their number is bounded."""

from unfurld.metrics.instruments import Counter, Gauge, Timer

REQUESTS = Counter("requests", "HTTP requests answered.")
URLS = Counter("urls", "URLs answered; a batch counts each of its own.")
UNCACHED = Counter("uncached", "URLs that a worker fetched. Per second, this is UUPS.")
STATUS = Counter("status.{}", "Replies by HTTP status.")
FAILURES = Counter("failures.{}", "URLs answered with an error, by cause.")
KEY_URLS = Counter("keys.{}.urls", "URLs answered, by the name of the API key.")
REQUEST_TIME = Timer("latency.request", "From a request's arrival to its reply.")
STAGE_TIME = Timer(
    "latency.{}", "By stage: queue, dns, connect, fetch, parse, provider, image, render."
)

JOBS = Gauge("jobs", "Jobs in flight in workers.")
RETRIES = Counter("retries", "Jobs sent again because their worker died or fell silent.")
SHED = Counter("shed", "Jobs refused because every worker was full or missing.")
STALE = Counter("stale", "Expired entries served while they were refreshed.")

RENDERS = Counter("renders.{}", "Pages loaded in a browser: done or failed.")
RENDER_FALLBACKS = Counter("render_fallbacks", "Plain answers given because no browser could help.")
BLOCKED_REQUESTS = Counter("blocked_requests", "Rendered pages' requests that the guard refused.")

TIER_HITS = Counter("tiers.{}.hits", "Reads that a tier answered.")
TIER_MISSES = Counter("tiers.{}.misses", "Reads that a tier could not answer.")
TIER_ERRORS = Counter("tiers.{}.errors", "Calls to a tier that failed or ran out of time.")
TIER_DROPPED = Counter("tiers.{}.dropped", "Writes given up because a tier was sick or full.")
TIER_FILL = Gauge("tiers.{}.fill", "How full a tier is, from 0 to 1.", aggregate="max")
TIER_BREAKER = Gauge("tiers.{}.breaker", "1 while a tier's breaker is open.", aggregate="max")

WATCH_REFRESHES = Counter("watches.{}", "Refreshes of watched URLs: done, failed or declined.")
SUBSCRIBERS = Gauge("live.subscribers", "Open streams of live updates.")
LIVE_DROPPED = Counter("live.dropped", "Subscribers dropped for being slow.")
LIVE_FALLBACKS = Counter("live.fallbacks", "Times that tailing fell behind or lost its place.")

LOOP_LAG = Timer("lag.{}", "How late the event loop ran, by role.")
MEMORY = Gauge("memory.{}", "Resident bytes, by role, and of `side` and `chromium` processes.")
RESTARTS = Counter("restarts.{}", "Processes started to replace one, by role.")
PROCESSES = Gauge("processes.{}", "Processes that are running, by role.")

_ALL = list(globals().values())
COUNTERS = [each for each in _ALL if isinstance(each, Counter)]
GAUGES = [each for each in _ALL if isinstance(each, Gauge)]
TIMERS = [each for each in _ALL if isinstance(each, Timer)]
