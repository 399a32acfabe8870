# shellcheck shell=bash
# pack.sh BUNDLE SOURCE FILE...: copies each FILE, from the build tree (the current folder) or else
# from SOURCE, to the same place under BUNDLE, with the libraries that it needs.
set -euo pipefail
bundle=$1 source=$2
shift 2
readonly MOST_MIB=40

die() {
    echo "make bundle: $*" >&2
    exit 1
}

command -v patchelf >/dev/null || die "patchelf is missing (Debian: patchelf)"
[[ ! -e $bundle || -L $bundle/check-gpu ]] || die "$bundle exists and is not a bundle"
staging=$(mktemp -d "$bundle.XXXXXX")
trap 'rm -rf "$staging"' EXIT
chmod 755 "$staging"

for file; do
    (
        [[ -e $file ]] || cd "$source"
        tar -c --exclude='.*' "$file"
    ) | tar -x -C "$staging"
done
chmod -R u+w "$staging"
ln -s tests/gpu/check.sh "$staging/check-gpu"
ln -s bench/benchmark.sh "$staging/benchmark"

# The target has its own C library, NVIDIA's libraries and the compiler's, which NVIDIA's need.
needed() {
    { ldd "$1" 2>/dev/null || true; } | awk '$3 ~ /^\// &&
        $1 !~ /^(lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc[+][+])[.]|libcu|libnv)/ { print $1, $3 }'
}

libraries=$staging/lib/bundled
mkdir -p "$libraries"
while read -r file; do
    list=$(needed "$file")
    [[ $list ]] || continue
    while read -r name path; do
        [[ -e $libraries/$name ]] && continue
        cp -L "$path" "$libraries/$name"
        # shellcheck disable=SC2016
        patchelf --set-rpath '$ORIGIN' "$libraries/$name"
    done <<<"$list"
    patchelf --add-rpath "\$ORIGIN/$(realpath --relative-to="${file%/*}" "$libraries")" "$file"
done < <(find "$staging" -path "$libraries" -prune -o -type f -perm -u+x ! -name '*.sh' -print)

size=$(du -sm --apparent-size "$staging" | cut -f1)
((size < MOST_MIB)) || die "it takes $size MiB, and must stay under $MOST_MIB"
rm -rf "$bundle"
mv "$staging" "$bundle"
echo "$bundle ($size MiB): copy it to the GPU machine and run ./check-gpu, then ./benchmark"
