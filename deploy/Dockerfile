# From the root of the checkout: docker build --file deploy/Dockerfile --tag corral .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --package corral-host

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/corral corral
COPY --from=build /src/target/release/corral /usr/local/bin/corral

# Corral makes its home itself, so that it is private even on a volume that anyone can write to.
ENV CORRAL_HOME=/var/lib/corral/home
ENV CORRAL_CONFIG=/etc/corral/corral.toml
# A number, by which Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8080
ENTRYPOINT ["corral"]
CMD ["serve", "--http", "0.0.0.0:8080"]
