"""The services that a Compose file runs beside the project, such as a database."""

import re

from bot.history.ecosystems.ecosystem import Declared, Ecosystem

_IMAGE = re.compile(r"""^ ++image: *+["']?([\w./:-]++)""", re.MULTILINE)
# Only well-known services count, since most other images are the project's own.
_SERVICES = {
    name.lower(): name
    for name in re.findall(
        r"\w+",
        "Postgres PostGIS MySQL MariaDB MSSQL Mongo Cassandra ClickHouse Neo4j InfluxDB DynamoDB Redis Valkey "
        "Memcached Elasticsearch OpenSearch Meilisearch Solr Kafka RabbitMQ NATS Temporal MinIO LocalStack Keycloak "
        "Vault nginx Traefik Caddy Prometheus Grafana Jaeger Sentry ClamAV Flyway",
    )
}


def _read_compose_file(text: str) -> Declared:
    words = (word for image in _IMAGE.findall(text) for word in re.split("[/_-]", image.rsplit(":", 1)[0].lower()))
    return Declared([_SERVICES[word] for word in words if word in _SERVICES])


CONTAINERS = Ecosystem("Compose", {r"(?:docker-)?compose(?:[.-][\w.-]{1,40})?\.ya?ml": _read_compose_file})
