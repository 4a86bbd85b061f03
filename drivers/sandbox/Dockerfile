# The image of a Docker sandbox whose task names none. FIXLOOP_BASE_IMAGE sets the base.
ARG BASE_IMAGE=node:22-bookworm-slim
FROM ${BASE_IMAGE}

USER root

# Only what the base lacks is installed, so a complete base builds with no network.
RUN set -eu; missing=; \
    need() { package=$1; shift; "$@" >/dev/null 2>&1 || missing="$missing $package"; }; \
    need python3 command -v python3; \
    need python3-pip python3 -c 'import pip'; \
    need python3-venv python3 -c 'import ensurepip'; \
    need nodejs command -v node; \
    need npm command -v npm; \
    need git command -v git; \
    need curl command -v curl; \
    need procps command -v ps; \
    need ca-certificates test -s /etc/ssl/certs/ca-certificates.crt; \
    if [ -n "$missing" ]; then \
        apt-get update; \
        DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $missing; \
        rm -rf /var/lib/apt/lists/*; \
    fi
