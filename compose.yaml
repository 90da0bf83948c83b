# Blindbench behind HTTPS, with PostgreSQL and Redis. docs/deployment.md has the steps.
name: blindbench

x-product: &product
  build: .
  init: true
  environment:
    BLINDBENCH_URL: ${BLINDBENCH_URL:?the https address that people will type}
    DATABASE_URL: postgres://blindbench:${POSTGRES_PASSWORD:?a long password of letters and digits}@postgres/blindbench
    REDIS_URL: redis://redis:6379/0
  volumes:
    - home:/data

services:
  setup:
    <<: *product
    command: [blindbench, setup]
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *product
    command: [gunicorn, -c, "python:blindbench.gunicorn", --bind, "0.0.0.0:8000"]
    restart: unless-stopped
    depends_on:
      setup: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *product
    command: [celery, -A, blindbench, worker]
    restart: unless-stopped
    depends_on:
      setup: {condition: service_completed_successfully}
      redis: {condition: service_started}

  proxy:
    image: nginx:stable
    restart: unless-stopped
    ports: ["443:443"]
    environment:
      UPSTREAM: web:8000
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/templates/default.conf.template:ro
      - ${TLS_FOLDER:?the folder with fullchain.pem and privkey.pem}:/etc/blindbench/tls:ro
    depends_on:
      web: {condition: service_healthy, restart: true}

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: blindbench
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # By TCP: while the image creates its database, the server already answers on the socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, blindbench]
      interval: 5s
      start_period: 30s

  redis:
    image: redis:7
    restart: unless-stopped
    # Redis only wakes workers, so it keeps nothing.
    command: [redis-server, --save, ""]

volumes:
  home:
  postgres:
