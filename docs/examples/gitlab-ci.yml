# Runs one job from a pipeline schedule, and keeps its uncommitted work as a patch.
# An unfinished job continues in the next pipeline; a finished one starts afresh.
#
# CI/CD variables: HANDOFF_GIT_URL and HANDOFF_REV (where to install handoff from); ANTHROPIC_API_KEY (or your
# provider's key); HANDOFF_STATE_KEY (`openssl rand -hex 32`), which encrypts the state: transcripts hold secrets.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"

install:
  stage: build
  image: rust:1-bookworm
  variables:
    GIT_STRATEGY: none
  cache:
    key: handoff-binary-$HANDOFF_REV
    paths: [.handoff-ci/bin]
  script:
    - test -x .handoff-ci/bin/handoff ||
      cargo install --locked --root .handoff-ci --git "$HANDOFF_GIT_URL" --rev "$HANDOFF_REV"
  artifacts:
    paths: [.handoff-ci/bin]
    expire_in: 1 day

bstack:
  image: node:24-bookworm
  needs: [install]
  timeout: 75 minutes
  # Two jobs at once would each continue from the same state.
  resource_group: handoff-bstack
  variables:
    HANDOFF_STATE_DIR: $CI_PROJECT_DIR/.handoff-ci/state
    TASK: Fix the compiler's warnings.
  cache:
    key: handoff-bstack
    paths: [.handoff-ci/state.gpg]
    when: always
  before_script:
    - npm install --global @earendil-works/pi-coding-agent@1.11.0
  script:
    - |
      : "${HANDOFF_STATE_KEY:?set the variable HANDOFF_STATE_KEY}"
      echo '*' >.handoff-ci/.gitignore
      if [ -f .handoff-ci/state.gpg ]; then
        echo "$HANDOFF_STATE_KEY" | gpg --batch --yes --quiet --no-autostart --passphrase-fd 0 \
          --output .handoff-ci/state.tar --decrypt .handoff-ci/state.gpg
        mkdir -p "$HANDOFF_STATE_DIR"
        tar -xf .handoff-ci/state.tar -C "$HANDOFF_STATE_DIR"
      fi
    - env -u HANDOFF_STATE_KEY .handoff-ci/bin/handoff bstack --name nightly --resume --again
      --timeout 1h --max-cost 10 --result-file .handoff-ci/result.json -- "$TASK"
  after_script:
    - |
      cd .handoff-ci
      test -f result.json || exit 0
      tar -cf state.tar -C "$HANDOFF_STATE_DIR" .
      echo "$HANDOFF_STATE_KEY" | gpg --batch --yes --quiet --no-autostart --passphrase-fd 0 --s2k-count 65011712 \
        --output state.gpg --symmetric state.tar
      patch=$(node -p 'require("./result.json").patch ?? ""')
      if [ "$patch" ]; then cp "$patch" changes.patch; fi
  # 75 is "try later": the next pipeline continues.
  allow_failure:
    exit_codes: 75
  artifacts:
    paths: [.handoff-ci/changes.patch]
    when: always
