# GO_IMAGE may be any image with Go and the system's CA certificates.
ARG GO_IMAGE=golang:1.26
FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY api api
COPY cmd cmd
COPY internal internal
COPY deploy/gateway.pgo deploy/
ARG VERSION
# PGO=off builds a slightly slower gateway, and can use a cache of ordinary builds.
ARG PGO=deploy/gateway.pgo
RUN CGO_ENABLED=0 go build -pgo=${PGO} -trimpath -ldflags "-s -w -X nullgate/internal/gateway.version=${VERSION}" -o /out/gateway ./cmd/gateway \
    && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/gateway /gateway
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV NULLGATE_LISTEN=:8080 NULLGATE_DATA_DIR=/data
EXPOSE 8080
ENTRYPOINT ["/gateway"]
