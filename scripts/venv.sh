# Sourced by the other scripts: makes .venv, and installs into it when the requirements change.

root=$(cd "$(dirname "$0")/.." && pwd)
venv="$root/.venv"

make_venv() {
    [ -x "$venv/bin/pip" ] && return
    for python in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11 python; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$python" -m venv "$venv"
            return
        fi
    done
    echo "Python 3.11 or later is needed. Install it, or name it with PYTHON=/path/to/python." >&2
    exit 1
}

with_pip() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# Several times faster. It reads none of pip's settings, so pip does it if those name an index.
with_uv() {
    if "$venv/bin/python" -m pip config list | grep -q '\.index-url'; then
        with_pip "$@"
        return
    fi
    with_pip uv
    "$venv/bin/uv" pip install --quiet --compile-bytecode --python "$venv/bin/python" "$@" ||
        with_pip "$@"
}

# install_project NAME [EXTRAS [INSTALLER]]
install_project() {
    make_venv
    stamp="$venv/.installed-$1"
    wanted=$(echo "$root" | cat - "$root/pyproject.toml" "$root/requirements.txt" | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing into .venv ..." >&2
        "${3:-with_pip}" -r "$root/requirements.txt" -e "$root${2:-}"
        echo "$wanted" >"$stamp"
    fi
    PATH="$venv/bin:$PATH"
}
