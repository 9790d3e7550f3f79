# shellcheck shell=bash
# Makes small images in the OCI layout $LAYOUT. Each function that stores something prints its
# descriptor, and gives the same one for the same arguments.

OCI=application/vnd.oci.image
LAYOUT=made

# Keeps skopeo's cache of blobs in the test's directory, even as root.
skopeo() {
  _CONTAINERS_ROOTLESS_UID=1 XDG_DATA_HOME=$PWD XDG_RUNTIME_DIR=$PWD \
    command skopeo --insecure-policy "$@"
}

joined() { (IFS=, && echo "$*"); }
hex() { grep -oE '[0-9a-f]{64}' <<<"$*"; }

# blob MEDIA_TYPE stores its input.
blob() {
  local input hash
  input=$(mktemp -p .)
  cat >"$input"
  hash=$(sha256sum <"$input" | cut -c-64)
  echo "{\"mediaType\": \"$1\", \"digest\": \"sha256:$hash\", \"size\": $(wc -c <"$input")}"
  mkdir -p "$LAYOUT/blobs/sha256"
  mv "$input" "$LAYOUT/blobs/sha256/$hash"
}

layer() { gzip -n <<<"$1" | blob $OCI.layer.v1.tar+gzip; }

# image NAME has the layers "base" and NAME. A second argument is its subject.
image() {
  local config
  config=$(blob $OCI.config.v1+json <<<"{\"os\": \"linux\", \"author\": \"$1\"}")
  blob $OCI.manifest.v1+json <<<"{\"schemaVersion\": 2, \"mediaType\": \"$OCI.manifest.v1+json\",
    \"config\": $config, \"layers\": [$(layer base), $(layer "$1")] ${2:+, \"subject\": $2}}"
}

index() {
  blob $OCI.index.v1+json <<<"{\"schemaVersion\": 2, \"mediaType\": \"$OCI.index.v1+json\",
    \"manifests\": [$(joined "$@")]}"
}

for_architecture() { echo "${2%\}}, \"platform\": {\"os\": \"linux\", \"architecture\": \"$1\"}}"; }

# multi_arch NAME is an index of the images NAME-amd64 and NAME-arm64.
multi_arch() {
  index "$(for_architecture amd64 "$(image "$1-amd64")")" \
    "$(for_architecture arm64 "$(image "$1-arm64")")"
}

# roots DESCRIPTOR... replaces index.json.
roots() {
  echo '{"imageLayoutVersion": "1.0.0"}' >"$LAYOUT/oci-layout"
  echo "{\"schemaVersion\": 2, \"manifests\": [$(joined "$@")]}" >"$LAYOUT/index.json"
}

# The rest talks to the registry that writes registry.log.
registry() { grep -oP -m 1 'listening on \K127\.0\.0\.1:\d+' registry.log; }

# push REPOSITORY:TAG DESCRIPTOR
push() {
  roots "$2"
  skopeo copy -q --all --preserve-digests --dest-tls-verify=false "oci:$LAYOUT" \
    "docker://$(registry)/$1"
}

# Downloads every part, and checks it against its digest.
pull() {
  rm -rf pulled
  skopeo copy -q --all --src-tls-verify=false "docker://$(registry)/$1" dir:pulled
}

delete() { skopeo delete --tls-verify=false "docker://$(registry)/$1"; }

# request PATH [CURL_OPTION...] prints the HTTP status.
request() {
  curl -s --noproxy '*' -o /dev/null -w '%{http_code}' "http://$(registry)/v2/$1" "${@:2}"
}

# put_manifest REPOSITORY TAG DESCRIPTOR is the last step of a push.
put_manifest() {
  request "$1/manifests/$2" -X PUT -H "Content-Type: $(jq -r .mediaType <<<"$3")" \
    --data-binary "@$LAYOUT/blobs/sha256/$(hex "$3")"
}
