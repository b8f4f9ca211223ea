# A whole cluster, and one job that fits a table on it. See docs/cluster.md.
# Its settings go in a file named .env, for which .env.example is the pattern.
name: evopool

x-program: &program
  image: ${EVOPOOL_IMAGE:-evopool}  # the store builds it, for all
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

# Only trouble is logged, so that `docker compose up` shows the link and the formulas.
x-log-level: &log-level
  EVOPOOL_LOG_LEVEL: ${EVOPOOL_LOG_LEVEL:-warning}

x-token: &token
  <<: *log-level
  EVOPOOL_TOKEN: ${EVOPOOL_TOKEN:-}
  EVOPOOL_TOKEN_FILE: /secrets/token

x-heartbeat: &heartbeat
  test: ["CMD-SHELL", 'find "$$EVOPOOL_HEARTBEAT_FILE" -mmin -1 | grep -q .']
  interval: 2s
  start_period: 2m

services:
  redis:
    image: redis:7.4-bookworm
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --save, "",
              --auto-aof-rewrite-min-size, 256mb]
    attach: false  # `docker compose logs redis` shows its log
    restart: unless-stopped
    logging: *logging
    networks: [storage]
    volumes: ["data:/data"]
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 2m

  store:
    <<: *program
    build: .
    command: [evopool-store, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *token
      EVOPOOL_REDIS_URL: redis://redis:6379
      EVOPOOL_LINK_URL: http://localhost:${EVOPOOL_PORT:-8000}
    ports: ["${EVOPOOL_BIND:-127.0.0.1}:${EVOPOOL_PORT:-8000}:8000"]
    networks: [default, storage]
    volumes: ["secrets:/secrets"]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
      interval: 3s
      start_period: 1m

  coordinator:
    <<: *program
    command: [evopool-coordinator]
    environment:
      <<: *log-level
      EVOPOOL_REDIS_URL: redis://redis:6379
      EVOPOOL_HEARTBEAT_FILE: /tmp/heartbeat
    networks: [storage]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck: *heartbeat

  worker:
    <<: *program
    command: [evopool-worker, --url, "http://store:8000"]
    environment:
      <<: *token
      EVOPOOL_HEARTBEAT_FILE: /tmp/heartbeat
      EVOPOOL_OBJECTIVES: ${EVOPOOL_OBJECTIVES:-}
      EVOPOOL_COMMANDS: ${EVOPOOL_COMMANDS:-}
      no_proxy: store
    working_dir: /objectives
    volumes:
      - secrets:/secrets:ro
      - type: bind
        source: ${EVOPOOL_OBJECTIVES_DIR:-./examples}
        target: /objectives
        read_only: true
        bind: {create_host_path: false}
    deploy: {replicas: "${EVOPOOL_WORKERS:-2}"}
    depends_on:
      store: {condition: service_healthy}
    healthcheck: *heartbeat

  fit:
    <<: *program
    restart: "no"
    command:
      - sh
      - -c
      - |
        set -ef
        evopool fit /table --url http://store:8000 $$EVOPOOL_FIT_OPTIONS
        cat <<'END'

        The cluster stays up at http://localhost:${EVOPOOL_PORT:-8000} until Ctrl-C. Its runs are kept.
          a new sign-in link:  docker compose exec store evopool-store link
          more workers:        docker compose up -d --no-recreate --scale worker=8 worker
          the token:           export EVOPOOL_TOKEN=$$(docker compose exec -T store evopool-store token)
          the runs:            curl -H "Authorization: Bearer $$EVOPOOL_TOKEN" http://localhost:${EVOPOOL_PORT:-8000}/v1/runs
          the whole API:       http://localhost:${EVOPOOL_PORT:-8000}/docs
        END
    environment:
      <<: *token
      EVOPOOL_FIT_OPTIONS: ${EVOPOOL_FIT_OPTIONS:-}
      no_proxy: store
    volumes:
      - secrets:/secrets:ro
      - type: bind
        source: ${EVOPOOL_DATA:-./examples/concrete.csv}
        target: /table
        read_only: true
        bind: {create_host_path: false}
    depends_on:
      store: {condition: service_healthy}
      coordinator: {condition: service_healthy}

networks:
  storage:
    internal: true  # Redis has no password, so only the store and the coordinator reach it

volumes:
  data:
  secrets:
