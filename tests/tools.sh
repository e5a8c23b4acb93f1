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
