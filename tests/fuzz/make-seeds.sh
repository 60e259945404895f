#!/usr/bin/env bash
# make-seeds.sh MAKE_SEEDS DIRECTORY fills DIRECTORY/TARGET from the repository's own files.
set -euo pipefail
shopt -s nullglob
make_seeds=$1
seeds=$2

encode() {
    protoc --encode="$1" tests/fuzz/inputs.proto
}

# directory_of PREFIX [NUMBER FILE]... prints a fuzz.Directory.
directory_of() {
    local fields=("${@:2}" 2 "$1.index") shard
    for shard in "$1".data-*; do
        fields+=(3 "$shard")
    done
    "$make_seeds" message "${fields[@]}"
}

rm -rf "$seeds"
mkdir -p "$seeds"/{graph,example,saved_model,checkpoint,text,requests,replies,cli}

"$make_seeds" trials "$seeds/graph" tests/conformance/recorded/*.gz
"$make_seeds" trials "$seeds/example" tests/conformance/recorded/examples.gz
for graph in tests/graphs/*.pbtxt; do
    { echo 'graph {' && cat "$graph" && echo '}'; } | encode fuzz.Trial > "$seeds/graph/${graph##*/}"
done

for model in tests/models/tf[12]; do
    directory_of "$model/variables/variables" 1 "$model/saved_model.pb" \
        > "$seeds/saved_model/${model##*/}"
done
for model in tests/cli/models/*/; do
    "$make_seeds" message 1 <(encode tensorflow.SavedModel < "$model/saved_model.pbtxt") \
        > "$seeds/saved_model/$(basename "$model")"
    cp "$model/saved_model.pbtxt" "$seeds/text/$(basename "$model")"
done

for prefix in tests/models/checkpoint/{plain,snappy} tests/models/tf2/variables/variables; do
    directory_of "$prefix" > "$seeds/checkpoint/${prefix##*/}"
done

cp tests/graphs/*.pbtxt "$seeds/text"

for text in tests/fuzz/seeds/requests/*; do
    cat tests/fuzz/seeds/graph.pbtxt "$text" | encode fuzz.Conversation > "$seeds/requests/${text##*/}"
done
encode fuzz.Script < tests/fuzz/seeds/replies.pbtxt > "$seeds/replies/all"
encode fuzz.Script > "$seeds/replies/outputs-beyond-memory" <<'END'
replies { kind: 16 response { event { infer_shapes { output_count: 4294967295 } } } }
END

cp client/examples/digits/samples/0.npy tests/fuzz/seeds/cli/* "$seeds/cli"
python3 -m zipfile --create "$seeds/cli/arrays.npz" client/examples/digits/samples/[01].npy
printf 'RIFF(\0\0\0WAVEfmt \20\0\0\0\1\0\1\0@\37\0\0\200>\0\0\2\0\20\0data\4\0\0\0\1\2\3\4' \
    > "$seeds/cli/sound.wav"
printf '\211PNG\r\n\32\n\7\7\3\1?,3,8,8' > "$seeds/cli/image.png"
