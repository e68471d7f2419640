#!/bin/sh
# Starts the server, or with "hook" the hook. A plugin cannot install Python packages, so this uses
# an installed subagent-reuse, or else installs the plugin's own copy the first time it serves.

if command -v subagent-reuse >/dev/null 2>&1; then
    exec subagent-reuse "$@"
fi

root=$(cd "$(dirname "$0")/.." && pwd) || exit 1
version=$(sed -n 's/^ *"version": "\(.*\)",$/\1/p' "$root/.claude-plugin/plugin.json")
base=${CLAUDE_PLUGIN_DATA:-$root}
ready="$base/ready-$version" # holds the path of a complete installation's Python

install() {
    for python in python3 python3.14 python3.13 python3.12 python3.11 python ""; do
        "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    if [ -z "$python" ]; then
        echo "subagent-reuse: Python 3.11 or later is needed on the PATH."
        return 1
    fi
    # Each attempt has its own folder, as several sessions may start at once.
    folder="$base/venv-$version-$$"
    "$python" -I -m venv "$folder" || return 1
    python="$folder/bin/python"
    [ -x "$python" ] || python="$folder/Scripts/python.exe"
    if "$python" -I -m pip install -q "$root"; then
        echo "$python" >"$ready.$$" && mv "$ready.$$" "$ready"
    else
        rm -rf "$folder"
        return 1
    fi
}

if [ ! -x "$(cat "$ready" 2>/dev/null)" ]; then
    [ "$1" = hook ] && exit 0
    mkdir -p "$base" || exit 1
    # In the background, so that it finishes even if the client stops waiting for the server.
    (trap '' HUP INT TERM && install) </dev/null >"$base/install.log" 2>&1 &
    wait $! || {
        cat "$base/install.log" >&2
        exit 1
    }
fi
exec "$(cat "$ready")" -P -m subagent_reuse "$@"
