# shellcheck shell=bash
# shellcheck disable=SC2154
# Debian's packages of any suite and architecture, unpacked into a folder. The system's own lists and architectures stay
# as they are, and it takes no root. Source it after setup.sh.

readonly debian_keyring=/usr/share/keyrings/debian-archive-keyring.gpg

# The system's own mirror of Debian, if it has one.
debian_mirror() {
  local own
  # shellcheck disable=SC2016
  own=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  echo "${LAYOUTFUZZ_DEBIAN_MIRROR:-${own:-https://deb.debian.org/debian}}"
}

# unpack_from_debian FOLDER SUITE ARCHITECTURE APT_ARGUMENT...
# The ARCHITECTURE may be `native`. Does nothing if FOLDER is there. `install PACKAGE...` takes their dependencies too,
# and `download PACKAGE...` does not.
unpack_from_debian() {
  local folder=$1 architecture=$3 state package
  if [[ -d $folder ]]; then return; fi
  if ! command -v apt-get >/dev/null || [[ ! -f $debian_keyring ]]; then
    fail 3 "$folder is made from Debian's packages (${*:5}), which takes apt and the package debian-archive-keyring"
  fi
  if [[ $architecture == native ]]; then architecture=$(dpkg --print-architecture); fi
  say "unpacking ${*:5} of Debian $2 for $architecture into $folder"
  mkdir -p "${folder%/*}"
  state=$(mktemp -d "$folder.XXXXXX")
  mkdir -p "$state"/{lists/partial,archives/partial,nothing,tree/usr/lib}
  ln -s usr/lib "$state/tree/lib"
  touch "$state/status"
  echo "deb [signed-by=$debian_keyring] $(debian_mirror) $2 main" >"$state/sources.list"
  local apt=(apt-get -qq -y --no-install-recommends --download-only
    -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/nothing"
    -o "Dir::Etc::Preferences=$state/status" -o "Dir::Etc::PreferencesParts=$state/nothing"
    -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o "APT::Default-Release="
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -o APT::Update::Error-Mode=any)
  if ! (cd "$state/archives" && "${apt[@]}" update && "${apt[@]}" "${@:4}") </dev/null >&2; then
    rm -rf -- "$state"
    fail 3 "apt could not get ${*:5} from Debian $2. LAYOUTFUZZ_DEBIAN_MIRROR names another mirror."
  fi
  for package in "$state"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$state/tree"
    dpkg-deb --show "$package" >>"$state/tree/packages"
  done
  # Another script may have been quicker.
  mv -T -- "$state/tree" "$folder" 2>/dev/null || [[ -d $folder ]]
  rm -rf -- "$state"
}

# Sets $arm_runtime to the C and C++ libraries of Debian's newest suite, on which a oneDNN of any age runs.
select_arm_runtime() {
  arm_runtime=$cache_dir/arm64-runtime
  unpack_from_debian "$arm_runtime" sid arm64 install libstdc++6 libgomp1 ocl-icd-libopencl1
}

# select_arm_onednn VERSION|PREFIX|system
# Sets $onednn_prefix to a oneDNN for AArch64. `system` is the newest of Debian's, and a VERSION must be one of them.
select_arm_onednn() {
  if [[ $1 != system && ! $1 =~ ^[0-9]+(\.[0-9]+)+$ ]]; then
    select_onednn "$1"
    return
  fi
  local suite release offered=()
  for suite in sid trixie bookworm; do
    onednn_prefix=$cache_dir/arm64-onednn-$suite/usr
    unpack_from_debian "${onednn_prefix%/usr}" "$suite" arm64 download libdnnl-dev '?name("^libdnnl[0-9.]+$")'
    release=$(release_in "$onednn_prefix")
    if [[ $1 == system || $1 == "$release" ]]; then return; fi
    offered+=("$release")
  done
  fail 3 "Debian has no oneDNN $1 for AArch64, but ${offered[*]}. Name one of those, or the prefix of your own build."
}
