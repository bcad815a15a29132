name: Checkout
description: Stands in for actions/checkout, with its defaults, against the playground.
inputs:
  ref: {description: A branch or commit., default: ""}
  fetch-depth: {description: "Commits to fetch, or 0 for all branches whole.", default: "1"}
  persist-credentials: {description: Leave the token in the git configuration., default: "true"}
  token: {description: The token to fetch with., default: "${{ github.token }}"}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REF: ${{ inputs.ref }}
        DEPTH: ${{ inputs.fetch-depth }}
        PERSIST: ${{ inputs.persist-credentials }}
        TOKEN: ${{ inputs.token }}
      run: |
        git init --quiet --initial-branch master
        git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
        header=http.$GITHUB_SERVER_URL/.extraheader
        git config "$header" "AUTHORIZATION: basic $(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')"
        depth=(--depth "$DEPTH")
        if [ "$DEPTH" = 0 ]; then
          depth=()
          git fetch --quiet origin
        fi
        git fetch --quiet "${depth[@]}" origin "${REF:-$GITHUB_SHA}"
        named=${REF:-$GITHUB_REF}
        branch=${named#refs/heads/}
        if [ -n "$(git ls-remote origin "refs/heads/$branch")" ]; then
          git update-ref "refs/remotes/origin/$branch" FETCH_HEAD
          git checkout --quiet -B "$branch" "origin/$branch"
        else
          git checkout --quiet --detach FETCH_HEAD
        fi
        [ "$PERSIST" = true ] || git config --unset "$header"
