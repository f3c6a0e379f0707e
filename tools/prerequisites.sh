# Functions that install missing programs. Each argument is program:package. Sourced from the project's root.

# The packages of Python and of conda-forge go into the build folder, not the system.
export PATH="$PWD/target/venv/bin:$PATH:$PWD/target/conda/bin"

missing_packages() {
    local pair
    for pair in "$@"; do
        command -v "${pair%%:*}" >/dev/null || [ -e "${pair%%:*}" ] || echo "${pair#*:}"
    done
}

need_debian_packages() {
    local packages sudo=()
    mapfile -t packages < <(missing_packages "$@")
    [ ${#packages[@]} -gt 0 ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "Please install what Debian calls: ${packages[*]}" >&2
        return 1
    fi
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    "${sudo[@]}" apt-get update -q
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy "${packages[@]}"
}

# The system's copy is not used, since Debian's Z3 is too old for the proofs.
need_python_packages() {
    local packages
    mapfile -t packages < <(missing_packages "${@/#/target/venv/bin/}")
    [ ${#packages[@]} -gt 0 ] || return 0
    python3 -c 'import ensurepip' 2>/dev/null || need_debian_packages /usr/share/doc/python3-venv:python3-venv
    python3 -m venv target/venv
    target/venv/bin/pip install -q "${packages[@]}"
    hash -r
}

# For what Debian does not have yet.
need_conda_packages() {
    local packages
    mapfile -t packages < <(missing_packages "$@")
    [ ${#packages[@]} -gt 0 ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "Please install micromamba, or what conda-forge calls: ${packages[*]}" >&2
        return 1
    fi
    micromamba create -qy -p "$PWD/target/conda" -c conda-forge "${@#*:}"
    hash -r
}
