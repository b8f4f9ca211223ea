# Workers for a store on another machine, one core each. See docs/cluster.md.
#
#   EVOPOOL_URL=http://HOST:8000 EVOPOOL_TOKEN=... \
#     docker compose -f docker-compose.workers.yml up -d --scale worker=8
name: evopool-workers

services:
  worker:
    build: .
    command: [evopool-worker]
    environment:
      EVOPOOL_URL: ${EVOPOOL_URL:?set it to the URL of the store}
      EVOPOOL_TOKEN: ${EVOPOOL_TOKEN:?set it to what evopool-store token prints where the store runs}
      EVOPOOL_HEARTBEAT_FILE: /tmp/heartbeat
      EVOPOOL_OBJECTIVES: ${EVOPOOL_OBJECTIVES:-}
    working_dir: /objectives
    volumes:
      - type: bind
        source: ${EVOPOOL_OBJECTIVES_DIR:-./examples}
        target: /objectives
        read_only: true
        bind: {create_host_path: false}
    init: true
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: json-file
      options: {max-size: 10m, max-file: "3"}
    healthcheck:
      test: ["CMD-SHELL", 'find "$$EVOPOOL_HEARTBEAT_FILE" -mmin -1 | grep -q .']
      interval: 5s
      start_period: 2m
