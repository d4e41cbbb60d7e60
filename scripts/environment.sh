# Shared by the scripts beside it.
root=$(cd "$(dirname "$0")/.." && pwd)

find_python() {
    for name in ${PYTHON:-} python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    echo "moqi needs Python 3.11 or later. Install it, or set PYTHON to its path." >&2
    return 1
}

# prepare FOLDER EXTRAS: makes that virtual environment, or updates it if the project's
# dependencies have changed.
prepare() {
    venv="$root/$1"
    wanted=$(echo "$root" | cat - "$root/pyproject.toml" "$root/setup.cfg" | cksum)
    [ "$(cat "$venv/installed" 2>/dev/null)" = "$wanted" ] && return
    python=$(find_python)
    echo "Installing into $venv ..." >&2
    # A user's environment keeps what `moqi setup` has added to it, unless it no longer runs.
    if [ -z "$2" ] && "$venv/bin/pip" --version 2>/dev/null | grep -qF "$venv/"; then
        :
    elif ! "$python" -m venv --clear "$venv"; then
        echo "Python could not make a virtual environment. On Debian or Ubuntu: apt install python3-venv" >&2
        return 1
    fi
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -e "$root$2" >&2
    echo "$wanted" >"$venv/installed"
}
