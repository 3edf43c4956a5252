# shellcheck shell=bash
# What the scripts share: installing what is missing, choosing a oneDNN, and building. Source it.
# Everything here talks on standard error, and leaves standard input and the working directory alone.

# layoutfuzz exits with 1 for a finding, so a failed set-up must not.
set -Eeuo pipefail
trap 'exit 3' ERR

root=$(CDPATH='' cd -- "$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")/.." && pwd)
readonly root

readonly cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/layoutfuzz

# The release that stands for oneDNN 3 in CI and in the lint.
# shellcheck disable=SC2034
readonly newest_onednn=3.13.4

# The releases that the known bugs speak of.
declare -rA framework_releases=([torch]=2.14.1 [jax]=0.10.2 [tensorflow]=2.19.1)

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}
export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER-ccache}
# With relative paths, the builds for different releases share the objects that do not see oneDNN.
export CCACHE_BASEDIR=${CCACHE_BASEDIR:-$root}

# The option that named the oneDNN, for messages.
onednn_option=--onednn

unchecked_packages=()
apt_is_updated=

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

# fail STATUS MESSAGE
fail() {
  say "${@:2}"
  exit "$1"
}

# Without apt, nothing can be checked in advance, so the packages are named once something has failed.
name_packages() {
  if (($? == 3)); then
    say "this system has no apt. Install its equivalents of these Debian packages: ${unchecked_packages[*]}"
  fi
}

# install_packages DEBIAN_PACKAGE...
install_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    unchecked_packages+=("$@")
    trap name_packages EXIT
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null || true) != installed* ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then return; fi
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail 3 "as root, run: apt-get install --no-install-recommends ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  if [[ -z $apt_is_updated ]]; then
    "${as_root[@]}" apt-get update -q </dev/null >&2 || say "going on with the package lists that there are"
    apt_is_updated=yes
  fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -q -y --no-install-recommends "${missing[@]}" </dev/null >&2
}

# All that a build needs, and the packages given.
install_build_packages() {
  local packages=(clang llvm g++ cmake ninja-build ccache libfmt-dev nlohmann-json3-dev libpugixml-dev libcli11-dev
    libgtest-dev libgmock-dev librapidcheck-dev libmimalloc-dev libzydis-dev "$@")
  # The CMake package of Debian's oneDNN needs OpenCL, which apt only recommends.
  if [[ -z $onednn_prefix ]]; then packages+=(libdnnl-dev ocl-icd-opencl-dev); fi
  install_packages "${packages[@]}"
  # Some releases ship libFuzzer and the sanitizers with clang, and have no such package.
  if ! compgen -G "$(clang -print-resource-dir 2>/dev/null || true)/lib/*/libclang_rt.fuzzer*" >/dev/null; then
    install_packages libclang-rt-dev
  fi
}

# install_from_conda_forge NAME OPTION PREFIX PACKAGE...
# The OPTION, which may be empty, names a prefix of the user's own instead.
install_from_conda_forge() {
  command -v micromamba >/dev/null ||
    fail 3 "$1 comes from conda-forge through micromamba, which is not on PATH. Install it as" \
      "https://mamba.readthedocs.io describes${2:+, or name a prefix of your own with $2=PREFIX}."
  say "installing $1 into $3"
  # Its --quiet would also hide why it failed.
  micromamba create -y --log-level error -p "$3" -c conda-forge --override-channels "${@:4}" \
    </dev/null >/dev/null || fail 3 "micromamba could not install $1"
}

# release_in PREFIX
release_in() {
  sed -nE 's/^#define DNNL_VERSION_(MAJOR|MINOR|PATCH) +//p' "$1/include/oneapi/dnnl/dnnl_version.h" | paste -sd.
}

# select_onednn [VERSION|PREFIX]
# Sets $onednn_prefix, which is empty for the system's oneDNN, and $build_dir. Installs a VERSION, which
# may end in -threadpool.
select_onednn() {
  local choice=${1-system}
  if [[ $choice == system ]]; then
    onednn_prefix=
    build_dir=$root/build/system
  elif [[ $choice =~ ^[0-9]+(\.[0-9]+)+(-threadpool)?$ ]]; then
    onednn_prefix=$(realpath -ms -- "$cache_dir/onednn-$choice")
    build_dir=$root/build/$choice
    if compgen -G "$onednn_prefix/conda-meta/onednn-*.json" >/dev/null; then return; fi
    local runtime=omp
    if [[ $choice == *-threadpool ]]; then runtime=threadpool; fi
    install_from_conda_forge "oneDNN $choice" "$onednn_option" "$onednn_prefix" "onednn=${choice%-*}=$runtime*"
  elif [[ -f $choice/include/oneapi/dnnl/dnnl.h ]]; then
    onednn_prefix=$(realpath -- "$choice")
    local name=${onednn_prefix##*/} checksum
    checksum=$(cksum <<<"$onednn_prefix")
    build_dir=$root/build/${name//[^A-Za-z0-9._-]/_}-${checksum%% *}
  else
    fail 2 "$onednn_option: '$choice' is neither a version, such as $newest_onednn, nor a folder that has" \
      "include/oneapi/dnnl/dnnl.h"
  fi
}

# Selects the oneDNN that a leading --onednn names, and leaves the other arguments in $arguments.
take_onednn_option() {
  case ${1-} in
    --onednn)
      (($# > 1)) || fail 2 "--onednn needs a version or a prefix"
      select_onednn "$2"
      shift 2
      ;;
    --onednn=*)
      select_onednn "${1#*=}"
      shift
      ;;
    *) select_onednn ;;
  esac
  # shellcheck disable=SC2034
  arguments=("$@")
}

# select_framework --torch|--jax|--tensorflow[=PREFIX]
# Sets $framework_python to an interpreter that has it. Without a PREFIX, that is installed if need be.
select_framework() {
  if [[ $1 == *=* ]]; then
    framework_python=$(realpath -- "${1#*=}")/bin/python
    return
  fi
  local name=${1#--} packages
  case $name in
    torch) packages=("pytorch=${framework_releases[torch]}=cpu_mkl*" numpy) ;;
    jax) packages=("jax=${framework_releases[jax]}" "jaxlib=${framework_releases[jax]}=cpu*") ;;
    tensorflow) packages=("tensorflow=${framework_releases[tensorflow]}=cpu*") ;;
  esac
  local prefix
  prefix=$(realpath -ms -- "$cache_dir/$name-${framework_releases[$name]}")
  compgen -G "$prefix/conda-meta/${packages[0]%%=*}-[0-9]*.json" >/dev/null ||
    install_from_conda_forge "$name ${framework_releases[$name]}" --python "$prefix" "${packages[@]}"
  # shellcheck disable=SC2034
  framework_python=$prefix/bin/python
}

# As take_onednn_option, and also leaves in $frameworks any of --torch, --jax and --tensorflow, before or after that.
take_library_options() {
  frameworks=()
  local pattern='^--(torch|jax|tensorflow)(=|$)'
  while [[ ${1-} =~ $pattern ]]; do
    frameworks+=("$1")
    shift
  done
  take_onednn_option "$@"
  while [[ ${arguments[0]-} =~ $pattern ]]; do
    frameworks+=("${arguments[0]}")
    arguments=("${arguments[@]:1}")
  done
  local option
  for option in "${frameworks[@]}"; do
    [[ $option != *=* || -x ${option#*=}/bin/python ]] || fail 2 "${option%%=*}: '${option#*=}' has no bin/python"
  done
}

# Runs a command while no other script works in $build_dir.
in_turn() {
  mkdir -p "$build_dir"
  flock --close "$build_dir" "$@" </dev/null
}

# configure PRESET
configure() {
  in_turn cmake -S "$root" --preset "$1" -B "$build_dir" -DLAYOUTFUZZ_ONEDNN="$onednn_prefix" \
    ${LAYOUTFUZZ_WERROR:+"-DLAYOUTFUZZ_WERROR=$LAYOUTFUZZ_WERROR"} >/dev/null
}

# build PRESET TARGET...
build() {
  configure "$1"
  in_turn cmake --build "$build_dir" --target "${@:2}" >&2
}

# run_tests [CTEST_ARGUMENT...]
run_tests() {
  ctest --test-dir "$build_dir" --output-on-failure --no-tests=error -j "$CMAKE_BUILD_PARALLEL_LEVEL" "$@" ||
    exit 1
}
