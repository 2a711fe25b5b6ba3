# Sourced by `run` and `test`: activates a virtual environment that has jaxscan with the extra $1.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${JAXSCAN_VENV:-$root/.venv}
if ! cmp -s "$root/pyproject.toml" "$venv/installed-$1"; then
    echo "Installing jaxscan[$1] into $venv" >&2
    [ -x "$venv/bin/python" ] || "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --editable "$root[$1]" >&2
    cp "$root/pyproject.toml" "$venv/installed-$1"
fi
source "$venv/bin/activate"
