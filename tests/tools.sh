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

# install_conda NAME PACKAGE=VERSION
# Leaves its programs on PATH.
install_conda() {
  local folder=$tools/$1
  if ! cmp -s <(echo "$2") "$folder/installed"; then
    if ! command -v micromamba >/dev/null; then
      echo "The tests need ${2/=/ } on PATH, or micromamba to install it with." >&2
      return 1
    fi
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$2"
    echo "$2" >"$folder/installed"
  fi
  PATH=$folder/bin:$PATH
}

# install_debian PACKAGE...
# Unpacks just these, without root, in a folder named after the first. Leaves their programs on PATH.
install_debian() {
  local folder=$tools/$1 apt=$tools/$1/apt archive
  if ! cmp -s <(echo "$@") "$folder/installed"; then
    if ! command -v apt-get >/dev/null; then
      echo "The tests need $1 on PATH, or apt-get to download it with." >&2
      return 1
    fi
    rm -rf "$folder"
    mkdir -p "$apt/lists/partial" "$apt/cache"
    # The system's lists may be empty or stale, and only root can refresh them or run their hooks.
    cat >"$apt/config" <<EOF
Dir::State::lists "$apt/lists";
Dir::Cache "$apt/cache";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Acquire::Retries "3";
#clear APT::Update;
EOF
    apt-get -qq --config-file "$apt/config" update
    (cd "$apt" && apt-get -qq --config-file "$apt/config" download "$@")
    for archive in "$apt"/*.deb; do
      dpkg-deb --extract "$archive" "$folder"
    done
    rm -rf "$apt"
    echo "$@" >"$folder/installed"
  fi
  PATH=$folder/usr/bin:$folder/usr/sbin:$PATH
}

# The conformance suite needs Node 22 or later.
install_node() {
  local version
  version=$(node --version 2>/dev/null) || version=v0
  version=${version#v}
  ((${version%%.*} >= 22)) || install_conda node nodejs=22.22.3
}

install_cosign() {
  local version=3.0.4
  [[ $(cosign version 2>/dev/null) == *"$version"* ]] || install_conda cosign "cosign=$version"
}

install_cargo_deny() {
  local version=0.19.0
  [[ $(cargo-deny --version 2>/dev/null) == *"$version"* ]] || install_conda cargo-deny "cargo-deny=$version"
}

install_registry() {
  command -v docker-registry >/dev/null || install_debian docker-registry
}

install_nginx() {
  [[ -x /usr/sbin/nginx ]] || command -v nginx >/dev/null || install_debian nginx
}

# Most of these packages' names hold a version, which depends on the system's release.
install_postgres() {
  local names='postgresql-[0-9]+|postgresql-client-[0-9]+|libpq5|libxml2|libicu[0-9]+|libldap-?2[-.0-9]*'
  compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null ||
    install_debian postgresql "?name(\"^($names)\$\") ?version(.)"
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
