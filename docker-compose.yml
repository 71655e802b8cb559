# Dateloom on PostgreSQL and Redis. docs/deploying.md says how to make the .env file it needs.
x-dateloom: &dateloom
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    DATABASE_URL: postgres://dateloom:${POSTGRES_PASSWORD:?see docs/deploying.md}@postgres/dateloom
    REDIS_URL: redis://:${REDIS_PASSWORD:?see docs/deploying.md}@redis/0
    DATELOOM_SECRET_KEY: ${DATELOOM_SECRET_KEY:?see docs/deploying.md}
    DATELOOM_ENCRYPTION_KEY: ${DATELOOM_ENCRYPTION_KEY:?see docs/deploying.md}
    # These are passed on only if they are set.
    DATELOOM_URL:
    DATELOOM_PROXIES:
    DATELOOM_LANGUAGE:
    DATELOOM_LOG_FORMAT:
    DATELOOM_LEASE_SECONDS:
    DATELOOM_MAIL_URL:
    DATELOOM_MAIL_FROM:
    DATELOOM_OIDC_ISSUER:
    DATELOOM_OIDC_CLIENT_ID:
    DATELOOM_OIDC_CLIENT_SECRET:
    DATELOOM_OIDC_NAME:
    DATELOOM_OIDC_SIGN_UP:
    DATELOOM_ALLOW_UNCONFINED:
    DATELOOM_TASK_MEMORY_MB:
    DATELOOM_TASK_PROCESSES:
    DATELOOM_WAREHOUSE_MEMORY_MB:
    UV_DEFAULT_INDEX:
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

# A worker or scheduler touches a file in its data folder whenever it has renewed its lease.
x-renewing: &renewing
  test: [CMD-SHELL, 'find "$$DATELOOM_HOME" -maxdepth 1 -name "*.renewed" -mmin -1 | grep -q .']
  interval: 10s
  start_period: 1m

x-worker: &worker
  <<: *dateloom
  healthcheck: *renewing
  # How long running tasks get to end after SIGTERM.
  stop_grace_period: ${DATELOOM_DRAIN:-10m}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    # A worker takes about 20 connections.
    command: [postgres, -c, max_connections=500]
    shm_size: 256m
    environment:
      POSTGRES_USER: dateloom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deploying.md}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dateloom]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that the database does not, so it keeps nothing on disk.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?see docs/deploying.md}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see docs/deploying.md}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  migrate:
    <<: *dateloom
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *dateloom
    command: [web, --host, 0.0.0.0]
    ports: ["${DATELOOM_PUBLISH:-127.0.0.1:8765}:8765"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:8765/healthz")
      interval: 10s
      start_period: 1m

  scheduler:
    <<: *dateloom
    command: [scheduler]
    healthcheck: *renewing

  # The default queue. Its volume holds the warehouses and the projects' files, so there is one:
  # a fixed name makes Compose refuse to scale it.
  worker:
    <<: *worker
    container_name: ${COMPOSE_PROJECT_NAME:-dateloom}-default-worker
    command: [worker, --workers, "${DATELOOM_WORKERS:-8}"]
    volumes: ["worker:/var/lib/dateloom"]

  # For tasks with the queue `pool`. These keep nothing: docker compose up --scale pool=4
  pool:
    <<: *worker
    command: [worker, --workers, "${DATELOOM_WORKERS:-8}", --queues, pool]

volumes:
  database:
  worker:
