# Sourced by the scripts beside it. What it installs is gone when they end.
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT

# tool NAME VERSION GO-PACKAGE puts a program on the PATH, from conda-forge or its makers.
tool() {
  if command -v micromamba >/dev/null; then
    micromamba create -y -q -p "$tools/$1" -c conda-forge "$1=$2"
  else
    GOBIN="$tools/$1/bin" go install "$3@v$2"
  fi
  PATH="$tools/$1/bin:$PATH"
}
