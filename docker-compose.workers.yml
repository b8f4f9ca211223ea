# Workers for a store on another machine, one core each. See docs/cluster.md.
# Put EVOPOOL_URL, EVOPOOL_TOKEN and EVOPOOL_WORKERS in a file named .env (see .env.example), then:
#
#   docker compose -f docker-compose.workers.yml up -d
name: evopool-workers

services:
  worker:
    image: ${EVOPOOL_IMAGE:-evopool}
    pull_policy: never
    build: .
    command: [evopool-worker]
    environment:
      EVOPOOL_URL: ${EVOPOOL_URL:?set it to the URL of the store}
      EVOPOOL_TOKEN: ${EVOPOOL_TOKEN:?set it to what evopool-store token prints where the store runs}
      EVOPOOL_HEARTBEAT_FILE: /tmp/heartbeat
      EVOPOOL_OBJECTIVES: ${EVOPOOL_OBJECTIVES:-}
      EVOPOOL_COMMANDS: ${EVOPOOL_COMMANDS:-}
    working_dir: /objectives
    volumes:
      - type: bind
        source: ${EVOPOOL_OBJECTIVES_DIR:-./examples}
        target: /objectives
        read_only: true
        bind: {create_host_path: false}
    deploy: {replicas: "${EVOPOOL_WORKERS:-1}"}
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
