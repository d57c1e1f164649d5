// The shipped statsd settings, with the addresses of compose.yaml.
Object.assign(require("/etc/statsd/statsd.json"), { address: "0.0.0.0", graphiteHost: "graphite" })
