# Build from the repository's root: docker build --file deploy/Dockerfile --tag flowkeeper .
# Podman and Buildah need `--format docker` too, or they leave out the health check.
#
# The sandbox makes user namespaces, which a container forbids by default. It needs no capability and no
# `--privileged`, only these options to `docker run`, which compose.yml explains:
#   --security-opt seccomp=deploy/seccomp.json --security-opt apparmor=unconfined
#   --security-opt systempaths=unconfined
FROM python:3.11-slim-trixie AS build
COPY . /source
RUN /source/deploy/install /opt/flowkeeper

FROM python:3.11-slim-trixie
# Debian's packages for building and testing your repositories. Every sandbox sees them.
ARG TOOLCHAINS="build-essential nodejs npm"
# For what PDF exports have no font of their own. Add fonts-noto-cjk for Chinese, Japanese and Korean.
ARG FONTS="fonts-noto-color-emoji"
# Debian keeps only a package's latest version, so pins would break the build. The lists are meant to be split.
# hadolint ignore=DL3008,SC2086
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates curl git mount skopeo umoci \
        $FONTS $TOOLCHAINS \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/flowkeeper --shell /usr/sbin/nologin flowkeeper \
    && install --directory --owner 10001 --mode 700 /var/lib/flowkeeper \
    && ln --symbolic /opt/flowkeeper/bin/flowkeeper /usr/local/bin/flowkeeper
COPY --from=build /opt/flowkeeper /opt/flowkeeper

USER 10001
ENV FLOWKEEPER_DATA_DIR=/var/lib/flowkeeper FLOWKEEPER_HOST=0.0.0.0 FLOWKEEPER_WORKER_PORT=8080 PYTHONUNBUFFERED=1
# Overlays can't be made on the container's own file system, which is one itself.
VOLUME /var/lib/flowkeeper
WORKDIR /var/lib/flowkeeper
EXPOSE 8080
# Not /readyz, which fails until the setup page has been used: some proxies would then hide that page.
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8080/healthz')"]
ENTRYPOINT ["flowkeeper"]
CMD ["serve"]
