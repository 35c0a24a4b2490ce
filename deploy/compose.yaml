# Untested: this has never been run. Skywave and PostgreSQL, for a proxy on the host.
# Put POSTGRES_PASSWORD (letters and digits) in deploy/.env, then:
#   docker compose -f deploy/compose.yaml up -d

name: skywave

services:
  skywave:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    init: true
    restart: unless-stopped
    stop_grace_period: 60s
    environment:
      SKYWAVE_DATABASE_URL: postgresql://skywave:${POSTGRES_PASSWORD:?}@postgres/skywave
      # Connections from the host arrive from the network's gateway.
      SKYWAVE_TRUSTED_PROXIES: 172.30.80.1
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - home:/var/lib/skywave
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: skywave
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=skywave]
      interval: 5s
      retries: 12

networks:
  default:
    ipam:
      config:
        - subnet: 172.30.80.0/24
          gateway: 172.30.80.1

volumes:
  home:
  database:
