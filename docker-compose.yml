# Valkey with its search module, Ollama with the default models, and workers.
#   echo "VALKEY_PASSWORD=$(openssl rand -hex 24)" >> .env && chmod 600 .env    # once
#   docker compose up -d --scale worker=2
#   . ./.env && export BETTERDB_VALKEY_URL="redis://:$VALKEY_PASSWORD@127.0.0.1:${VALKEY_PORT:-6379}"
#   export BETTERDB_OLLAMA_URL="127.0.0.1:${OLLAMA_PORT:-11434}" BETTERDB_EMBED_MODEL="${BETTERDB_EMBED_MODEL:-mxbai-embed-large}"
name: betterdb-memory

services:
  valkey:
    image: valkey/valkey-bundle:9
    command: [valkey-server, /etc/password.conf, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    configs: [{source: password, target: /etc/password.conf}]
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?see the top of docker-compose.yml} # for the health check
    ports: ["127.0.0.1:${VALKEY_PORT:-6379}:6379"]
    volumes: [valkey:/data]
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 2s
      retries: 60

  ollama:
    image: ollama/ollama
    environment:
      OLLAMA_NO_CLOUD: "1"
    ports: ["127.0.0.1:${OLLAMA_PORT:-11434}:11434"]
    volumes: [ollama:/root/.ollama]
    restart: unless-stopped
    healthcheck:
      test: [CMD, ollama, list]
      interval: 2s
      retries: 60

  pull-models:
    image: ollama/ollama
    environment:
      OLLAMA_HOST: ollama:11434
      EMBED_MODEL: ${BETTERDB_EMBED_MODEL:-mxbai-embed-large}
      SUMMARIZE_MODEL: ${BETTERDB_SUMMARIZE_MODEL:-mistral:7b}
    entrypoint: [sh, -c, 'ollama pull "$$EMBED_MODEL" && { [ "$$SUMMARIZE_MODEL" = none ] || ollama pull "$$SUMMARIZE_MODEL"; }']
    depends_on:
      ollama: {condition: service_healthy}
    restart: "no"

  # Workers do not wait for the models: text is stored at once, and vectors and summaries follow.
  worker:
    build: .
    command: [worker]
    init: true
    environment: &settings
      BETTERDB_VALKEY_URL: redis://:${VALKEY_PASSWORD:?see the top of docker-compose.yml}@valkey:6379
      BETTERDB_OLLAMA_URL: http://ollama:11434
      BETTERDB_EMBED_MODEL: ${BETTERDB_EMBED_MODEL:-mxbai-embed-large}
      BETTERDB_SUMMARIZE_MODEL: ${BETTERDB_SUMMARIZE_MODEL:-mistral:7b}
    depends_on:
      valkey: {condition: service_healthy}
    restart: unless-stopped

  # docker compose --profile team up -d. Put a proxy with TLS in front of it.
  server:
    profiles: [team]
    build: .
    command: [serve, --host, 0.0.0.0]
    init: true
    environment: *settings
    ports: ["127.0.0.1:7379:7379"]
    volumes: [server:/home/betterdb]
    depends_on:
      valkey: {condition: service_healthy}
    restart: unless-stopped

# In a file, since every user of the machine can read a command line.
configs:
  password:
    content: |
      requirepass "${VALKEY_PASSWORD:?see the top of docker-compose.yml}"

volumes:
  server:
  valkey:
  ollama:
