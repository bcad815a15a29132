#!/bin/sh
# git runs this for each pushed ref. The variables come from git_http.py.
ref=$1 old=$2 new=$3

refuse() {
    printf '%s\n' "$1" >&2
    exit 1
}

exists() {
    case $1 in *[!0]*) return 0 ;; *) return 1 ;; esac
}

printf '%s\n' "$PLAYGROUND_REFUSALS" | while read -r refused reason; do
    [ "$refused" != "$ref" ] || refuse "$reason"
done || exit 1

if [ -z "$PLAYGROUND_MAY_CHANGE_WORKFLOWS" ] && exists "$new"; then
    workflow=$(
        {
            git log --format= --name-only -c "$new" --not --branches -- .github/workflows
            # A merge that only brings in another branch's workflow counts too.
            # A new branch is compared with the default one, so it is refused for merely being behind.
            exists "$old" || old=$(git rev-parse --quiet --verify HEAD)
            if exists "$old"; then git diff --name-only "$old" "$new" -- .github/workflows; fi
        } | grep -m 1 .
    )
    [ -z "$workflow" ] ||
        refuse "refusing to allow a GitHub App to create or update workflow \`$workflow\` without \`workflows\` permission"
fi
