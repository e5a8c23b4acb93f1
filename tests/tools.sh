# shellcheck shell=bash
# Installs pinned tools under target/tools. Source it from the root of the checkout.

tools=$PWD/target/tools

# Each folder keeps a copy of the list that it was last installed from, written last.

# install_python NAME REQUIREMENTS
install_python() {
  local venv=$tools/$1
  cmp -s "$2" "$venv/installed" && return
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --no-deps --requirement "$2"
  cp "$2" "$venv/installed"
}

# The conformance suite needs Node 22. This leaves one on PATH.
install_node() {
  local folder=$tools/node package=nodejs=22.22.3 version
  version=$(node --version 2>/dev/null) || version=v0
  version=${version#v}
  ((${version%%.*} >= 22)) && return
  if ! cmp -s <(echo "$package") "$folder/installed"; then
    if ! command -v micromamba >/dev/null; then
      echo "The tests need Node 22 or later on PATH, or micromamba to install it with." >&2
      return 1
    fi
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$package"
    echo "$package" >"$folder/installed"
  fi
  PATH=$folder/bin:$PATH
}

install_npm() {
  local folder=$tools/npm
  if ! cmp -s tests/package-lock.json "$folder/installed"; then
    mkdir -p "$folder"
    cp tests/package.json tests/package-lock.json "$folder"
    npm ci --prefix "$folder" --no-audit --no-fund
    cp tests/package-lock.json "$folder/installed"
  fi
  # Node looks for packages in the folders above a script.
  ln -sfn ../target/tools/npm/node_modules tests/node_modules
}

install_rust() {
  rustup target list --installed | grep -x wasm32-wasip2 >/dev/null || rustup target add wasm32-wasip2
  cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
  cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
}
