# What the scripts beside this share. Each sets a system up in its own folder under .venv/systems,
# and there runs `python ARGUMENT...` on a copy of the checkout, or by default the tests.
set -euo pipefail
checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
host_python=$checkout/.venv/bin/python
store=$checkout/.venv/systems/$(basename "$0")
mkdir -p "$store"
cd "$store"
export WEBCLPY_DEVICE=

# once FUNCTION: calls it unless it has succeeded before.
once() { [ -e "$1.done" ] || { "$1" >&2; touch "$1.done"; }; }

# unpack_debs FOLDER SUITE ARCHITECTURE PACKAGE...: with all that they depend on.
unpack_debs() {
    local folder=$PWD/$1 apt=$PWD/$1.apt mirror deb
    mkdir -p "$folder" "$apt"/{lists/partial,archives/partial,empty}
    touch "$apt/status"
    mirror=$(apt-get indextargets --format '$(REPO_URI)' | grep -v security | sed -n 1p)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$apt/sources.list"
    local options=(
        -qq -o "Dir::State=$apt" -o "Dir::State::status=$apt/status" -o "Dir::Cache=$apt"
        -o "Dir::Etc::sourcelist=$apt/sources.list" -o "Dir::Etc::sourceparts=$apt/empty"
        -o "APT::Architecture=$3" -o "APT::Architectures::=$3" -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)"
    )
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install -y --download-only --no-install-recommends "${@:4}"
    for deb in "$apt"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$folder"
    done
    rm -r "$apt"
}

# install_wheels SITE PYTHON_VERSION [PIP_ARGUMENT...]: what webclpy and its tests need.
install_wheels() {
    "$host_python" -m pip install -q --disable-pip-version-check --no-compile --only-binary :all: --upgrade \
        --target "$1" --python-version "${@:2}" cffi numpy platformdirs pillow tqdm pytest hypothesis pandas
}

# Copies the checkout to `source`, and writes the extension's C to `native.c`.
copy_source() {
    rm -rf source && mkdir source
    git -C "$checkout" ls-files -zco --exclude-standard | tar -C "$checkout" --null --ignore-failed-read -cT - | tar -xC source
    "$host_python" -B -c 'import runpy; runpy.run_path("source/csrc/build.py")["describe"]().emit_c_code("native.c")' >/dev/null
}

# move_package SITE: what pip would install, less the extension.
move_package() {
    rm -rf "$1"/webclpy "$1"/webclpy-*.dist-info
    mv source/webclpy source/pytest_webclpy.py "$1"
    mv source/kernels "$1/webclpy"
    cp -r "$checkout"/.venv/lib/*/site-packages/webclpy-*.dist-info "$1"
}

c_flags=(-O2 -Wall -Werror -shared -DPy_LIMITED_API=0x030A0000 native.c)
