# Dateloom on PostgreSQL and Redis. docs/deploying.md says how to make the .env file it needs.
x-dateloom: &dateloom
  build: .
  init: true
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://dateloom:${POSTGRES_PASSWORD:?}@postgres/dateloom
    REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis/0
    DATELOOM_SECRET_KEY: ${DATELOOM_SECRET_KEY:?}
    DATELOOM_ENCRYPTION_KEY: ${DATELOOM_ENCRYPTION_KEY:?}
    DATELOOM_URL: ${DATELOOM_URL:-http://localhost:8765}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: dateloom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dateloom]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that the database does not, so it keeps nothing on disk.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]

  migrate:
    <<: *dateloom
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *dateloom
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8765:8765"]

  scheduler:
    <<: *dateloom
    command: [scheduler]

  worker:
    <<: *dateloom
    command: [worker]
    stop_grace_period: 10m
    # The embedded warehouses and the projects' files.
    volumes: [worker:/var/lib/dateloom]

volumes:
  database:
  worker:
