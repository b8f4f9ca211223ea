# A whole cluster, and one job that fits a table on it. See docs/cluster.md.
#
#   EVOPOOL_DATA         the table to fit (default: the concrete example)
#   EVOPOOL_FIT_OPTIONS  more options for `evopool fit`, such as "--target price --seconds 600"
#   EVOPOOL_BIND         the address to publish on; 0.0.0.0 lets other machines in
#   EVOPOOL_PORT         the port to publish on (default: 8000)
#   EVOPOOL_TOKEN        the token (default: one is made at the first start)
#   EVOPOOL_OBJECTIVES   the functions that workers offer to minimise, such as calibrate:misfit
#   EVOPOOL_OBJECTIVES_DIR  the folder of their files (default: the examples)
name: evopool

x-program: &program
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-token: &token
  EVOPOOL_TOKEN: ${EVOPOOL_TOKEN:-}
  EVOPOOL_TOKEN_FILE: /secrets/token

x-heartbeat: &heartbeat
  test: ["CMD-SHELL", 'find "$$EVOPOOL_HEARTBEAT_FILE" -mmin -1 | grep -q .']
  interval: 5s
  start_period: 2m

services:
  redis:
    image: redis:7.4-bookworm
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --save, "",
              --auto-aof-rewrite-min-size, 256mb]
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
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/healthz', trust_env=False).raise_for_status()"]
      interval: 5s
      start_period: 1m

  coordinator:
    <<: *program
    command: [evopool-coordinator]
    environment:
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
      no_proxy: store
    working_dir: /objectives
    volumes:
      - secrets:/secrets:ro
      - type: bind
        source: ${EVOPOOL_OBJECTIVES_DIR:-./examples}
        target: /objectives
        read_only: true
        bind: {create_host_path: false}
    deploy: {replicas: 2}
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

        The cluster stays up.
        For a link to the dashboard: docker compose exec store evopool-store link
        To query the store:
          export EVOPOOL_TOKEN=$$(docker compose exec -T store evopool-store token)
          curl -H "Authorization: Bearer $$EVOPOOL_TOKEN" http://localhost:${EVOPOOL_PORT:-8000}/v1/runs
        The whole API is at http://localhost:${EVOPOOL_PORT:-8000}/docs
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
