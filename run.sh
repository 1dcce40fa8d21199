#!/usr/bin/env bash
# Sets up whatever is missing, in .venv beside this file, and then runs:
#   ./run.sh ARGS           pcl-ga ARGS
#   ./run.sh python ARGS    the environment's Python
#   ./run.sh test [ARGS]    the linters and the tests; ARGS go to pytest
set -euo pipefail
shopt -s nullglob

root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
venv=$root/.venv
stamps=$venv/stamps
python=python$(<"$root/.python-version")

fail() {
    echo "run.sh: $*" >&2
    exit 1
}

# Shows a step's name, and its output only if it fails.
quietly() {
    local log=$stamps/log status=0
    echo "run.sh: $1"
    "${@:2}" >"$log" 2>&1 || status=$?
    ((status == 0)) || { tail -n 60 "$log" && echo "run.sh: the whole log is $log"; }
    return $status
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# The places where setup.py looks, in its order.
pcl_headers() {
    local prefix prefixes=("${CONDA_PREFIX:-/usr/local}" /usr/local /usr)
    [[ -z ${PCL_ROOT:-} ]] || prefixes=("$PCL_ROOT")
    for prefix in "${prefixes[@]}"; do
        set -- "$prefix"/include/pcl-1.1[3-9]
        if (($#)); then echo "${!#}" && return; fi
    done
}

missing_packages() {
    command -v "${CXX:-g++}" >/dev/null || echo g++
    "$python" -c 'import ensurepip' 2>/dev/null || echo "$python-venv"
    [[ -e $("$python" -c 'import sysconfig as s; print(s.get_path("include"))' 2>/dev/null)/Python.h ]] ||
        echo "$python-dev"
    [[ $(pcl_headers) || ${PCL_ROOT:-} ]] || echo libpcl-dev
}

apt_install() {
    local help="docs/install.md shows other ways: conda, a wheel, Docker"
    command -v apt-get >/dev/null ||
        fail "install this system's equivalent of Debian's $*, with PCL 1.13 or newer; $help"
    as_root true || fail "ask an administrator to run: apt-get install $*"
    quietly "asking apt for its packages" as_root apt-get update -qq || true # one dead source need not stop the install
    if [[ $* == *libpcl-dev* ]]; then
        local offered
        offered=$(LC_ALL=C apt-cache policy libpcl-dev | sed -n 's/ *Candidate: //p')
        if [[ $offered != [0-9]* ]] || dpkg --compare-versions "$offered" lt 1.13; then
            fail "PCL 1.13 or newer is needed, and apt offers ${offered:-none}; $help"
        fi
    fi
    echo "$*" >"$stamps/unfinished-apt"
    as_root env DEBIAN_FRONTEND=noninteractive dpkg --configure -a >/dev/null
    quietly "installing $*" as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --fix-broken --no-install-recommends "$@"
    rm "$stamps/unfinished-apt"
}

# A change here spoils the whole environment; a change to the sources only some modules.
place() { echo "$root $python $(pcl_headers) $(readlink -e "$venv/bin/python")"; }
sources() { find "$root"/{ext,setup.py,pyproject.toml} -type f -printf '%p %T@\n' | cksum; }
products() { echo "$root"/pcl_ga/_native/*.so "$venv"/bin/pcl-g[a]; }

is_ready() {
    [[ -e $stamps/$1 && $(<"$stamps/$1") == "$(place) $(sources) $(products)" ]]
}

make_environment() {
    if [[ -e $stamps/unfinished-pip || (-s $stamps/place && $(<"$stamps/place") != "$(place)") ]]; then
        echo "run.sh: starting afresh, as the last set-up was cut short or made for another place"
        rm -rf "${venv:?}"/{bin,lib,lib64,pyvenv.cfg} "$root/build" "$root"/pcl_ga/_native/*.so
    fi
    touch "$stamps/unfinished-pip"
    [[ -x $venv/bin/python ]] || "$python" -m venv "$venv"
    place >"$stamps/place"
}

# Without build isolation, pip compiles only the modules whose sources have changed.
pip_install() {
    local pip=("$venv/bin/python" -m pip install --quiet --disable-pip-version-check)
    sed -n 's/^requires = \[\(.*\)\]/\1/p' "$root/pyproject.toml" | tr -d , | xargs "${pip[@]}" &&
        "${pip[@]}" --no-build-isolation --config-settings editable_mode=compat --editable "$1" &&
        "$venv/bin/python" -m compileall -q pcl_ga # as pip does for any other install
}

set_up() (
    [[ $OSTYPE == linux* ]] || fail "pcl_ga builds on Linux; elsewhere, use the Dockerfile"
    trap 'exit 130' INT TERM
    cd "$root"
    mkdir -p "$stamps"
    exec 9>"$stamps/lock"
    flock 9
    if is_ready "$1"; then return; fi # another call did the work while this one waited

    "$python" -c '' 2>/dev/null || fail "$python is needed; install it with apt, pyenv, uv or conda"
    read -ra packages <<<"$({ cat "$stamps/unfinished-apt" 2>/dev/null || true; missing_packages; } | xargs)"
    ((${#packages[@]} == 0)) || apt_install "${packages[@]}"

    rm -f "$stamps"/{run,test}
    make_environment
    local built_from target=. status=0
    [[ $1 == run ]] || target='.[test]'
    built_from=$(sources)
    quietly "installing pcl_ga in $venv; the first build takes a few minutes" \
        pip_install "$target" || status=$?
    # A step that fails cleans up after itself. One that is killed (xargs: 125) may not have.
    ((status >= 125)) || rm "$stamps/unfinished-pip"
    ((status == 0)) || fail "the set-up failed; the lines above say why"
    echo "$(place) $built_from $(products)" | tee "$stamps/run" >"$stamps/$1"
)

# Two tests compare with python-pcl, and are skipped without it.
offer_python_pcl() {
    if command -v apt-get >/dev/null && ! /usr/bin/python3 -c 'import pcl' 2>/dev/null; then
        (apt_install python3-pcl) || rm -f "$stamps/unfinished-apt"
    fi
}

run_checks() {
    local failed=()
    check() {
        echo "== $*"
        "$venv/bin/$1" "${@:2}" || failed+=("$*;")
    }
    cd "$root"
    check ruff check
    check ruff format --check
    check mypy
    check lint-imports --no-logo
    check pytest --numprocesses auto --maxprocesses 4 --dist worksteal "$@"
    ((${#failed[@]} == 0)) || fail "failed: ${failed[*]}"
}

needs=run
[[ ${1:-} != test ]] || needs="test"
is_ready $needs || set_up $needs >&2 </dev/null

case ${1:-} in
test) offer_python_pcl >&2 && run_checks "${@:2}" ;;
python) exec "$venv/bin/python" "${@:2}" ;;
*) exec "$venv/bin/pcl-ga" "$@" ;;
esac
