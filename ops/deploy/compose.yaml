# API_KEY=$(openssl rand -hex 16) docker compose -f ops/deploy/compose.yaml up --build
name: unfurld

services:
  farm:
    build:
      context: ../..
      dockerfile: ops/deploy/Dockerfile
    init: true
    restart: unless-stopped
    stop_grace_period: 90s
    ports: ["127.0.0.1:8000:8000"]
    environment:
      UNFURLD_API_KEYS: first:${API_KEY:?choose an API key}
      UNFURLD_TIER: memory://,redis://redis
      UNFURLD_STATSD: statsd:8125
    volumes: ["state:/var/lib/unfurld"]
    depends_on: [redis, statsd]

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --maxmemory, 512mb, --maxmemory-policy, allkeys-lru, --save, ""]

  statsd:
    image: statsd/statsd:v0.9.0
    restart: unless-stopped
    entrypoint: [node, stats.js, /etc/statsd/compose.js]
    volumes:
      - ../../metrics/pipeline/statsd.json:/etc/statsd/statsd.json:ro
      - ./statsd.js:/etc/statsd/compose.js:ro
    depends_on: [graphite]

  graphite:
    image: graphiteapp/graphite-statsd:1.1.10-5
    restart: unless-stopped
    ports: ["127.0.0.1:8080:80"]
    environment:
      STATSD_DISABLED: "1"
    volumes:
      - ../../metrics/pipeline/storage-schemas.conf:/opt/graphite/conf/storage-schemas.conf:ro
      - ../../metrics/pipeline/storage-aggregation.conf:/opt/graphite/conf/storage-aggregation.conf:ro
      - series:/opt/graphite/storage

volumes:
  state:
  series:
