#!/usr/bin/env bash
# Builds XLA's CPU plugin, once, from the sources that conda's TensorFlow ships beside its headers.
# Needs the peers that run.sh installs. Leaves $PEERS/pjrt-cpu/{pjrt_cpu_plugin.so,include/xla/pjrt/c/pjrt_c_api.h}.
# shellcheck source=../common.sh
source "$(dirname "$0")/../common.sh"

out=$PEERS/pjrt-cpu
[[ ! -f $out/pjrt_cpu_plugin.so ]] || exit 0
echo "interop: building XLA's CPU plugin into $out, which takes minutes"

conda=$PEERS/tensorflow
package=$("$conda/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/tensorflow
headers=$package/include
xla=$conda/include/tensorflow/third_party/xla
includes=("$conda/include" "$headers" "$xla" "$xla/third_party/tsl"
  "$headers"/external/{llvm-project/mlir/include,llvm-project/llvm/include,stablehlo,shardy,farmhash_archive/src}
  "$PEERS/llvm/include")

mkdir -p "$out/objects" "$out/include/xla/pjrt/c"
cp "$xla/xla/pjrt/c/pjrt_c_api.h" "$out/include/xla/pjrt/c/"
for part in cpu cpu_internal ffi_internal helpers wrapper_impl; do
  [[ ! -f $out/objects/$part.o ]] || continue
  g++ -std=c++17 -O0 -DNDEBUG -w -fPIC "${includes[@]/#/-I}" -c "$xla/xla/pjrt/c/pjrt_c_api_$part.cc" -o "$out/partial"
  mv "$out/partial" "$out/objects/$part.o"
done

# TensorFlow does not export the MLIR symbols that StableHLO programs need, so binding must be lazy.
g++ -shared -Wl,-z,lazy "$out"/objects/*.o -o "$out/partial" \
  -L"$package" -L"$conda/lib" -Wl,-rpath,"$package:$conda/lib" \
  -l:libtensorflow_cc.so.2 -l:libtensorflow_framework.so.2 -lprotobuf "$conda"/lib/libabsl_*.so
mv "$out/partial" "$out/pjrt_cpu_plugin.so"
rm -r "$out/objects"
