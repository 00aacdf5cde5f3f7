# For several architectures: docker buildx build --platform linux/amd64,linux/arm64 --tag ottla .
FROM rust:1.95-slim-bookworm AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends busybox ca-certificates netcat-openbsd
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin ottla \
    && image/assemble target/release/ottla /image

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/bin:/opt/kafka/bin HOME=/home/appuser
USER 1000:1000
WORKDIR /home/appuser
EXPOSE 9092 8092
HEALTHCHECK --interval=1s --timeout=3s --retries=30 CMD ["/usr/bin/ottla-health"]
# No ENTRYPOINT: Testcontainers and init containers replace the command with a shell.
CMD ["/etc/kafka/docker/run"]
