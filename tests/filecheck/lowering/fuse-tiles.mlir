// RUN: npuc-opt %s -p 'lower-to-npu{optimize_for=memory},lower-to-loops,fuse-tiles' | npuc-opt | filecheck %s --check-prefix MEMORY
// RUN: npuc-opt %s -p 'lower-to-npu{l2_bytes=16384 threads=2},lower-to-loops,fuse-tiles' | filecheck %s --check-prefix TIME
// RUN: npuc-opt %s -p 'lower' | filecheck %s --check-prefix WHOLE
// RUN: npuc-opt %s -p 'lower{optimize_for=memory disable=fuse-tiles}' | filecheck %s --check-prefix WHOLE
// RUN: npuc-opt %s -p 'lower{optimize_for=memory},convert-loop-to-linalg' | filecheck %s --check-prefix LINALG

func.func @main(%x: tensor<1x1x256x30xf32>) -> tensor<1x1x256x30xf32> {
  %expand = nn.constant <0.5 : tensor<16x1x1x1xf32>>
  %filter = nn.constant <0.5 : tensor<16x1x3x3xf32>>
  %project = nn.constant <0.5 : tensor<1x16x1x1xf32>>
  %a = nn.conv %x, %expand : (tensor<1x1x256x30xf32>, tensor<16x1x1x1xf32>) -> tensor<1x16x256x30xf32>
  %b = nn.conv %a, %filter pads = [1, 1, 1, 1] group = 16 : (tensor<1x16x256x30xf32>, tensor<16x1x3x3xf32>) -> tensor<1x16x256x30xf32>
  %c = nn.conv %b, %project : (tensor<1x16x256x30xf32>, tensor<1x16x1x1xf32>) -> tensor<1x1x256x30xf32>
  func.return %c : tensor<1x1x256x30xf32>
}

// Three padded rows lie before the depthwise convolution, and one after it.
// MEMORY:      loop.step {{.*}} route = "{{.*}}gemm+depthwise"
// MEMORY-DAG:    loop.alloc : memref<3x512xf32>
// MEMORY-DAG:    loop.alloc : memref<1x480xf32>
// MEMORY:        loop.for (%[[T:.*]]) in [257]
// MEMORY:          loop.clip %{{.*}} = [0 + %[[T]] * 1] in [256]
// MEMORY:          loop.clip %{{.*}} = [-1 + %[[T]] * 1] in [256]
// MEMORY:            loop.depthwise
// MEMORY:            loop.matmul
// MEMORY:          loop.copy
// MEMORY-NOT:  loop.step

// Each thread takes a strip of 128 rows, and computes a row of halo on either side.
// TIME:      loop.parallel (%{{.*}}, %[[STRIP:.*]]) in [1, 2]
// TIME:        loop.clip %[[OWN:.*]] = {{.*}} in [130]
// TIME-NEXT:     loop.clip %{{.*}} = [-1 + %[[STRIP]] * 128 + %[[OWN]] * 1] in [256]

// WHOLE:     func.func
// WHOLE-NOT: loop.clip

// LINALG:      arith.cmpi ult
// LINALG-NEXT: scf.if
