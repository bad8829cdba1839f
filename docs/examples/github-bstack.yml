# Runs several jobs every night, and uploads each one's uncommitted work as a patch.
# An unfinished job continues the next night; a finished one starts afresh.
#
# Variables: HANDOFF_GIT_URL and HANDOFF_REV (where to install handoff from).
# Secrets:   ANTHROPIC_API_KEY (or your provider's key); HANDOFF_STATE_KEY (`openssl rand -hex 32`), which
#            encrypts the state, because transcripts hold secrets and a fork's pull request can read caches.
name: bstack

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two runs at once would each continue from the same state.
concurrency: handoff-bstack

jobs:
  bstack:
    runs-on: ubuntu-latest
    timeout-minutes: 75
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: warnings
            task: Fix the compiler's warnings.
          - name: docs
            task: Correct what the README says that is no longer true.
    steps:
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - id: binary
        uses: actions/cache@v5
        with:
          path: ~/.cargo/bin/handoff
          key: handoff-binary-${{ runner.arch }}-${{ vars.HANDOFF_REV }}
      - name: Install handoff
        if: steps.binary.outputs.cache-hit != 'true'
        env:
          URL: ${{ vars.HANDOFF_GIT_URL }}
          REV: ${{ vars.HANDOFF_REV }}
        run: cargo install --locked --git "${URL:?set HANDOFF_GIT_URL}" --rev "${REV:?set HANDOFF_REV}"
      - name: Install Pi
        run: npm install --global @earendil-works/pi-coding-agent@1.11.0
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/state.gpg
          key: handoff-bstack-${{ matrix.name }}--${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: handoff-bstack-${{ matrix.name }}--
      - name: Decrypt the state
        id: decrypt
        env:
          KEY: ${{ secrets.HANDOFF_STATE_KEY }}
        run: |
          : "${KEY:?set the secret HANDOFF_STATE_KEY}"
          cd "$RUNNER_TEMP"
          mkdir -p state
          if [[ -f state.gpg ]]; then
            gpg --batch --yes --quiet --no-autostart --passphrase-fd 0 --output state.tar --decrypt state.gpg <<<"$KEY"
            tar -xf state.tar -C state
          fi
      - name: Run the job
        id: handoff
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          HANDOFF_STATE_DIR: ${{ runner.temp }}/state
          NAME: ${{ matrix.name }}
          TASK: ${{ matrix.task }}
        run: |
          handoff bstack --name "$NAME" --resume --again --timeout 1h --max-cost 10 \
            --result-file "$RUNNER_TEMP/result.json" -- "$TASK" &
          # Cancelling a job signals this shell alone.
          trap 'kill $!; wait $!' INT TERM
          # 75 is "try later": the next run of this workflow continues.
          wait $! || test $? -eq 75
      - name: Encrypt the state
        id: encrypt
        if: always() && steps.decrypt.outcome == 'success'
        env:
          KEY: ${{ secrets.HANDOFF_STATE_KEY }}
        run: |
          cd "$RUNNER_TEMP"
          tar -cf state.tar -C state .
          gpg --batch --yes --quiet --no-autostart --passphrase-fd 0 --s2k-count 65011712 \
            --output state.gpg --symmetric state.tar <<<"$KEY"
      - if: always() && steps.encrypt.outcome == 'success'
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/state.gpg
          key: handoff-bstack-${{ matrix.name }}--${{ github.run_id }}-${{ github.run_attempt }}
      - name: Collect the patch
        if: always() && steps.handoff.outputs.status != ''
        run: |
          patch=$(jq -r '.patch // empty' "$RUNNER_TEMP/result.json")
          if [[ $patch ]]; then cp "$patch" "$RUNNER_TEMP/changes.patch"; fi
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: patch-${{ matrix.name }}
          path: ${{ runner.temp }}/changes.patch
          if-no-files-found: ignore
