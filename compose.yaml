# Three brokers for development, with no TLS or users; see docs/start/install.md.
#
# A broker gives one address to all its clients. So the three share the network of the service
# `quorumlog`, where 127.0.0.1:9092 means the same broker as it does on the host.
name: quorumlog

x-broker: &broker
  build: .
  network_mode: service:quorumlog
  restart: on-failure
  stop_grace_period: 1m
  healthcheck:
    test: [CMD, quorumlog, cluster, status, --wait, --timeout, "10"]
    interval: 30s
    timeout: 20s
    start_period: 1m

x-settings: &settings
  QUORUMLOG_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9392,2@127.0.0.1:9393,3@127.0.0.1:9394
  # A published port reaches only a listener that is bound to the container's own interface.
  QUORUMLOG_ALLOW_PLAINTEXT_LISTENERS: "true"
  # The name under which other services reach REST and the metrics.
  QUORUMLOG_HTTP_ALLOWED_HOSTS: quorumlog

services:
  # Only holds the network, so that any broker can be stopped without taking it away.
  quorumlog:
    build: .
    entrypoint: [sleep, infinity]
    init: true
    ports:
      - 127.0.0.1:9092-9094:9092-9094
      - 127.0.0.1:9192-9194:9192-9194
      - 127.0.0.1:9292-9294:9292-9294

  broker-1:
    <<: *broker
    # The volume `init` remembers the founding, so that lost data never becomes a new, empty cluster.
    entrypoint: [sh, -c]
    command:
      - quorumlog cluster init --once /var/lib/quorumlog-init/done && exec quorumlog broker run
    volumes: [data-1:/var/lib/quorumlog, init:/var/lib/quorumlog-init]
    environment:
      <<: *settings
      QUORUMLOG_BROKER_ID: "1"
      QUORUMLOG_LISTENERS: KAFKA://0.0.0.0:9092,GRPC://0.0.0.0:9192,HTTP://0.0.0.0:9292,PEER://127.0.0.1:9392
      QUORUMLOG_ADVERTISED_LISTENERS: >-
        KAFKA://${ADVERTISED_HOST:-127.0.0.1}:9092,
        GRPC://${ADVERTISED_HOST:-127.0.0.1}:9192,
        HTTP://${ADVERTISED_HOST:-127.0.0.1}:9292
      QUORUMLOG_BOOTSTRAP: 127.0.0.1:9192

  broker-2:
    <<: *broker
    volumes: [data-2:/var/lib/quorumlog]
    environment:
      <<: *settings
      QUORUMLOG_BROKER_ID: "2"
      QUORUMLOG_LISTENERS: KAFKA://0.0.0.0:9093,GRPC://0.0.0.0:9193,HTTP://0.0.0.0:9293,PEER://127.0.0.1:9393
      QUORUMLOG_ADVERTISED_LISTENERS: >-
        KAFKA://${ADVERTISED_HOST:-127.0.0.1}:9093,
        GRPC://${ADVERTISED_HOST:-127.0.0.1}:9193,
        HTTP://${ADVERTISED_HOST:-127.0.0.1}:9293
      QUORUMLOG_BOOTSTRAP: 127.0.0.1:9193

  broker-3:
    <<: *broker
    volumes: [data-3:/var/lib/quorumlog]
    environment:
      <<: *settings
      QUORUMLOG_BROKER_ID: "3"
      QUORUMLOG_LISTENERS: KAFKA://0.0.0.0:9094,GRPC://0.0.0.0:9194,HTTP://0.0.0.0:9294,PEER://127.0.0.1:9394
      QUORUMLOG_ADVERTISED_LISTENERS: >-
        KAFKA://${ADVERTISED_HOST:-127.0.0.1}:9094,
        GRPC://${ADVERTISED_HOST:-127.0.0.1}:9194,
        HTTP://${ADVERTISED_HOST:-127.0.0.1}:9294
      QUORUMLOG_BOOTSTRAP: 127.0.0.1:9194

volumes:
  init:
  data-1:
  data-2:
  data-3:
