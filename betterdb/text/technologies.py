"""Well-known tools and services, in families whose members do the same job. Names that are also words are left out."""

from betterdb.core.records import EntityType

_FAMILIES: dict[tuple[EntityType, str], str] = {
    ("package", "JavaScript installer"): "npm yarn pnpm bun",
    ("package", "Python installer"): "pip pipenv poetry uv conda pdm",
    ("package", "test runner"): "jest vitest mocha jasmine pytest unittest junit rspec minitest",
    ("package", "browser tests"): "cypress playwright selenium puppeteer",
    ("package", "bundler"): "webpack vite esbuild rollup turbopack rspack",
    ("package", "build tool"): "gradle maven bazel cmake meson",
    ("package", "linter"): "eslint biome oxlint flake8 pylint ruff",
    ("package", "user interface"): "react vue svelte angular preact",
    ("package", "web framework"): "django flask fastapi fastify koa hono rails laravel",
    ("package", "ORM"): "prisma drizzle sequelize typeorm sqlalchemy peewee",
    ("package", "job queue"): "celery rq dramatiq sidekiq bullmq",
    ("package", "provisioning"): "terraform pulumi cloudformation opentofu ansible",
    ("service", "data store"): "postgres mysql mariadb sqlite mongodb dynamodb cassandra cockroachdb clickhouse "
    "redis valkey memcached",
    ("service", "broker"): "kafka rabbitmq nats sqs pulsar",
    ("service", "search"): "elasticsearch opensearch solr meilisearch typesense algolia",
    ("service", "CI"): "jenkins circleci travis buildkite teamcity",
    ("service", "host"): "aws gcp azure heroku vercel netlify cloudflare hetzner digitalocean",
    ("service", "containers"): "docker podman",
    ("service", "orchestrator"): "kubernetes ecs nomad",
    ("service", "proxy"): "nginx caddy traefik haproxy envoy",
    ("service", "payments"): "stripe braintree adyen paypal",
    ("service", "mail"): "sendgrid postmark mailgun ses",
    ("service", "monitoring"): "sentry rollbar bugsnag datadog prometheus grafana",
    ("service", "forge"): "github gitlab bitbucket gitea",
}

SPELLINGS = {"postgresql": "postgres", "mongo": "mongodb", "k8s": "kubernetes"}
FAMILY = {name: family for (_, family), names in _FAMILIES.items() for name in names.split()}
TYPE = {name: type for (type, _), names in _FAMILIES.items() for name in names.split()}
