# PostgreSQL and workers, on top of compose.yml, from which the workers take what the sandbox needs.
# See docs/deploy.md.
x-with-database: &with-database
  environment:
    FLOWKEEPER_DATABASE_URL: postgresql://flowkeeper@database/flowkeeper
    # Apart from the address, it can hold any character.
    PGPASSWORD: &password ${DATABASE_PASSWORD:?Put DATABASE_PASSWORD in deploy/.env}
    FLOWKEEPER_ENCRYPTION_KEY: ${ENCRYPTION_KEY:?Put ENCRYPTION_KEY in deploy/.env, from openssl rand -hex 32}
  depends_on:
    database:
      condition: service_healthy

services:
  flowkeeper: *with-database

  worker:
    <<: *with-database
    extends:
      file: compose.yml
      service: flowkeeper
    command: [worker]
    scale: 2
    ports: !reset []
    # A folder for each worker. It holds only caches.
    volumes: !override [/var/lib/flowkeeper]

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: flowkeeper
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      # While it first fills its folder, PostgreSQL answers on its Unix socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=flowkeeper]
      interval: 5s
      retries: 24

volumes:
  database:
