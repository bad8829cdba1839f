# Puts the shims back on a PATH that has lost them. The other arguments are the folders that hold a real git or gh.
__handoff_shims() {
  unset -f __handoff_shims
  local shims=$1 kept='' rest=${PATH-}: folder
  shift
  if shopt -q login_shell; then
    PATH=$shims:${PATH-}
  elif [[ :$rest != *":${shims##*:}:"* ]]; then
    # They stay behind what a script put in front on purpose, such as a test's fake.
    while [[ $rest ]]; do
      for folder; do
        if [[ ${rest%%:*} -ef $folder ]]; then
          PATH=$kept$shims:${rest%:}
          return
        fi
      done
      kept+=${rest%%:*}: rest=${rest#*:}
    done
  fi
}
