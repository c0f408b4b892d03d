# The app with PostgreSQL: see docs/deploying.md. It reads .env, which must set POSTGRES_PASSWORD.
services:
  app:
    build: .
    env_file: .env
    environment:
      SUBAGENTS_STORE: postgresql://app@db/chats
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    # The app has no sign-in of its own, so only this machine may reach it.
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      db: { condition: service_healthy }
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
  db:
    image: postgres:15
    environment:
      POSTGRES_USER: app
      POSTGRES_DB: chats
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "app", "-d", "chats"]
      interval: 2s
      retries: 30
    restart: unless-stopped
    volumes: ["chats:/var/lib/postgresql/data"]
volumes:
  chats:
