# docker compose -f image/compose.yaml up
#
# Programs on the host connect to localhost:9092, and other services to kafka:19092.
# The console is at http://localhost:8092.
services:
  kafka:
    build: ..
    image: ottla
    ports:
      - 127.0.0.1:9092:9092
      - 127.0.0.1:8092:8092
    environment:
      KAFKA_LISTENERS: HOST://:9092,SERVICES://:19092
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,SERVICES://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,SERVICES:PLAINTEXT
    volumes:
      - data:/var/lib/kafka/data

  topics:
    image: ottla
    pull_policy: never
    depends_on:
      kafka:
        condition: service_healthy
    command: ottla topics create orders --partitions 6 --if-not-exists -b kafka:19092

volumes:
  data:
