# One container, on SQLite. See docs/deploy.md.
name: flowkeeper

services:
  flowkeeper:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: settings.env
    # It speaks plain HTTP, so only a proxy on this machine should reach it.
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/var/lib/flowkeeper"]
    restart: unless-stopped
    # Longer than FLOWKEEPER_DRAIN_SECONDS.
    stop_grace_period: 6m
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    pids_limit: 8192
    security_opt:
      - no-new-privileges:true
      # The rest is what the sandbox needs.
      # Docker's own filter refuses new namespaces, mounts and `pivot_root`. This one allows them.
      - seccomp=./seccomp.json
      # Docker's AppArmor profile refuses every mount, even in a namespace of one's own.
      - apparmor=unconfined
      # The kernel mounts a new /proc only for a process that sees the old one unmasked.
      - systempaths=unconfined
    logging:
      driver: local

volumes:
  data:
