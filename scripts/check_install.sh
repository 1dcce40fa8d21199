#!/usr/bin/env bash
# Installs the last commit in each supported way, and runs it.
#
#   scripts/check_install.sh WORK_FOLDER [CHECK...]
#
#   fresh       run.sh, as a user with sudo, on a Debian with no compiler or PCL
#   image       the Dockerfile: demo, an example, and a second run from the mounted cache
#   wheel       the wheel with PCL's libraries inside, on a Debian with no PCL
#   sdist       the source archive
#   git         pip install git+file://...
#   lowest      the tests, on the lowest versions that pyproject.toml allows
#   conda       the tests, on conda-forge's PCL 1.15
#   sanitizers  the tests, under AddressSanitizer and UBSan
#   arm         the C++ files that need no PCL, compiled for 64-bit Arm
#
# With no CHECK, all run. They need root on Debian 12, micromamba, and the packages libpcl-dev,
# buildah, ccache, debootstrap, patchelf and g++-aarch64-linux-gnu.
# PYTHON names the interpreter, which must have a prefix of its own, as pyenv's have.
# WORK_FOLDER keeps downloads and compiled files for the next call.
set -euo pipefail

CHECKS=(fresh image wheel sdist git lowest conda sanitizers arm)
BASE=python:3.14-slim-bookworm

repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(realpath -m "${1:?name a work folder, and any of: ${CHECKS[*]}}")
commit=$(git -C "$repository" rev-parse --short HEAD)
python=${PYTHON:-python$(<"$repository/.python-version")}
python_home=$("$python" -c 'import sys; print(sys.base_prefix)')

# The checks compile the same files with the same flags, inside containers and out.
compiler_cache=("CCACHE_DIR=$work/ccache" CCACHE_NOHASHDIR=1 CCACHE_UMASK=0
    "CCACHE_COMPILERCHECK=%compiler% -dumpfullversion")
export "${compiler_cache[@]}" PATH=/usr/lib/ccache:$PATH
export BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs PIP_DISABLE_PIP_VERSION_CHECK=1
mounts=(-v "$work/ccache:$work/ccache" -v "$work/wheels:/wheels:ro" -v "$work/pip.conf:/etc/pip.conf:ro")

# Steps that the checks share. Each check starts in an empty folder, with a clone in ./source.

buildah() { command buildah --root "$work/containers" "$@"; }

requirements() { # the lists of pyproject.toml that a Python expression picks
    "$python" -c "import tomllib
file = tomllib.load(open('source/pyproject.toml', 'rb'))
build, run = file['build-system']['requires'], file['project']['dependencies']
extras = sum(map(file['project']['optional-dependencies'].get, ('bags', 'cluster')), [])
print(*$1, sep='\n')"
}

install() { # pip's arguments; makes ./venv
    [[ -d venv ]] || "$python" -m venv venv
    venv/bin/pip install --quiet --no-compile "$@"
}

tool() {
    if [[ ! -x $work/tools/bin/auditwheel ]]; then
        "$python" -m venv "$work/tools"
        "$work/tools/bin/pip" install --quiet auditwheel build patchelf
    fi
    PATH=$work/tools/bin:$PATH "$@"
}

# Sets $dist to a folder with the sdist, the wheel built from it, and that wheel repaired.
distributions() {
    dist=$work/dist/$commit-$("$python" -c 'import platform; print(platform.python_version())')
    [[ ! -d $dist/repaired ]] || return 0
    tool pyproject-build --sdist --outdir "$dist" source >/dev/null
    install pip
    venv/bin/pip wheel --quiet --no-deps --no-cache-dir --wheel-dir "$dist" "$dist"/*.tar.gz
    tool auditwheel repair --wheel-dir "$dist/repaired" "$dist"/*.whl
}

# Stands in for Docker Hub's image and for the package index, so that no registry is needed.
base_image() {
    if ! buildah images --quiet "$BASE" &>/dev/null; then
        local container root variable
        container=$(buildah from scratch)
        root=$(buildah mount "$container")
        debootstrap --variant=minbase --include=ccache,sudo,libsqlite3-0,libssl3,libexpat1 bookworm "$root" >/dev/null
        cp -a "$python_home/." "$root/usr/local" && chroot "$root" ldconfig
        echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/speed"
        for variable in "${compiler_cache[@]}" PATH=/usr/lib/ccache:/usr/local/bin:/usr/sbin:/usr/bin; do
            buildah config --env "$variable" "$container"
        done
        buildah commit --quiet --rm "$container" "$BASE"
    fi
    requirements "build + run + extras" >requirements.txt
    tool pip wheel --quiet --wheel-dir "$work/wheels" --requirement requirements.txt
    printf '[global]\nno-index = true\nfind-links = /wheels\n' >"$work/pip.conf"
}

start_container() {
    container=$(buildah from --pull-never "$1")
    trap 'buildah rm "$container" >/dev/null' EXIT
}

run_demo() {
    venv/bin/pcl-ga demo --out demo
    test -s demo/report.html
}

# Without its pcl_ga folder, the clone can only test the installed package.
run_tests() {
    rm -r source/pcl_ga
    "$1" doctor
    (cd source && "$(dirname "$1")/python" -m pytest --quiet tests)
}

# The checks.

check_fresh() {
    base_image
    start_container "$BASE"
    buildah run "$container" sh -c 'useradd -m user && echo "user ALL=NOPASSWD: ALL" >/etc/sudoers.d/user'
    buildah copy --quiet --chown user "$container" source /home/user/source
    buildah run "${mounts[@]}" --user user --workingdir /home/user "$container" \
        sh -c 'source/run.sh demo --out demo --json && test -s demo/report.html' >demo.json
    "$python" -m json.tool demo.json >/dev/null
}

check_image() {
    base_image
    buildah build --pull-never "${mounts[@]}" --tag pcl-ga source
    buildah images pcl-ga
    start_container pcl-ga
    mkdir -m 777 cache data
    inside() { buildah run -v "$PWD/cache:/cache" -v "$PWD/data:/data" "$container" "$@"; }
    [[ $(inside id -u) != 0 ]]
    inside pcl-ga demo --out first
    inside python /examples/compare_with_pcl.py
    find cache -type f -printf '%p %i\n' | sort >cached.txt
    test -s cached.txt
    inside pcl-ga demo --out second
    find cache -type f -printf '%p %i\n' | sort | diff cached.txt - # nothing was computed again
    test -s data/second/report.html
}

check_wheel() {
    distributions
    du -h "$dist"/repaired/*.whl
    base_image
    start_container "$BASE"
    buildah run "${mounts[@]}" -v "$dist/repaired:/dist:ro" "$container" sh -ec '
        test -z "$(find /usr -name "libpcl*")"
        python3 -m venv venv
        venv/bin/pip install --quiet --no-compile /dist/*.whl
        venv/bin/pcl-ga demo --out demo
        test -s demo/report.html'
}

check_sdist() {
    distributions
    install "$dist"/*.whl
    run_demo
}

check_git() {
    install "git+file://$PWD/source"
    run_demo
}

check_lowest() {
    distributions
    requirements "build + run + extras" | sed 's/>=/==/' >lowest.txt
    install --requirement lowest.txt "$(echo "$dist"/repaired/*.whl)[test]"
    run_tests "$PWD/venv/bin/pcl-ga"
}

check_conda() {
    [[ -d $work/pcl-1.15 ]] ||
        micromamba create --quiet --yes --prefix "$work/pcl-1.15" --channel conda-forge \
            pcl=1.15 eigen libboost-devel python=3.14 pip
    export CONDA_PREFIX=$work/pcl-1.15
    python=$CONDA_PREFIX/bin/python install "./source[test]"
    venv/bin/pcl-ga doctor --json | grep -q '"pcl": "1.15'
    run_tests "$PWD/venv/bin/pcl-ga"
}

check_sanitizers() {
    # These flags must follow setup.py's. Under AddressSanitizer, Eigen would otherwise
    # allocate in another way than it does inside PCL's libraries.
    cat >compiler <<'END'
#!/bin/sh
exec g++ "$@" -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all \
    -DEIGEN_MALLOC_ALREADY_ALIGNED=1
END
    chmod +x compiler
    CC=$PWD/compiler CXX=$PWD/compiler install "./source[test]"
    # Python itself frees little at exit, so leaks are not looked for.
    export ASAN_OPTIONS=detect_leaks=0:log_path=$PWD/fault
    export UBSAN_OPTIONS=print_stacktrace=1:log_path=$PWD/fault
    trap 'if cat fault.* 2>/dev/null; then exit 1; fi' EXIT
    LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
        run_tests "$PWD/venv/bin/pcl-ga"
}

check_arm() {
    local file
    grep -L -e '<pcl/' -e 'pcl_arrays.h' -e '<Eigen/' source/ext/*/*.cpp | while read -r file; do
        echo "$file"
        aarch64-linux-gnu-g++ -std=c++17 -O3 -fopenmp -Wno-psabi -Isource/ext -c "$file" -o arm.o
    done
}

mkdir -p "$work"/{ccache,wheels}
chmod a+rwx "$work/ccache"
(($# == 1)) || CHECKS=("${@:2}")
failures=0
for check in "${CHECKS[@]}"; do
    declare -F "check_$check" >/dev/null || { echo "there is no check named $check" >&2 && exit 2; }
    folder=$work/checks/$check
    rm -rf "$folder"
    git clone --quiet "$repository" "$folder/source"
    set +e # in a condition, the check would run on past a failed step
    (
        set -e
        cd "$folder"
        PCL_GA_CACHE=$folder/cache "check_$check"
    ) &>"$folder/log"
    status=$?
    set -e
    verdict=passed
    ((status == 0)) || verdict=FAILED failures=$((failures + 1))
    echo "$check $verdict at $commit: $folder/log"
done
((failures == 0))
