# PostgreSQL and two replicas. docs/operations.md says what .env needs.
name: codeplot

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: codeplot
      # Random, never a word: Codeplot blanks it wherever it appears, in messages and code too.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?add one to .env, made with openssl rand -hex 24}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, codeplot]
      interval: 2s
      retries: 30

  codeplot:
    build: .
    restart: unless-stopped
    deploy:
      replicas: 2
    depends_on:
      postgres:
        condition: service_healthy
    env_file: .env
    environment:
      DATABASE_URL: postgresql://codeplot:${POSTGRES_PASSWORD}@postgres/codeplot
      CODEPLOT_ENCRYPTION_KEYS: ${CODEPLOT_ENCRYPTION_KEYS:?add one to .env, as docs/operations.md shows}
      # Each replica's own volume, whatever a .env from another machine says. It holds only clones and checkouts.
      CODEPLOT_DATA_DIR: /data
      CODEPLOT_HOST: 0.0.0.0
      CODEPLOT_LOG_FORMAT: json
    stop_grace_period: 30s
    # Runs have a shell only with these, which weaken the container's own isolation. See docs/setup.md.
    # security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

volumes:
  database:
