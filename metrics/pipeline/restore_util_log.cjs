// statsd 0.9.0, the latest release on npm, logs through util.log, which Node.js 23 removed.
require("node:util").log ??= console.log;
