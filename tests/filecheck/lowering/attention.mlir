// RUN: npuc-opt %s -p lower-to-npu | filecheck %s
// RUN: npuc-opt %s -p lower-to-npu,lower-to-loops | filecheck %s --check-prefix LOOP
// RUN: npuc-opt %s -p 'lower-to-npu{disable=replace-attention-route}' | filecheck %s --check-prefix OFF

// The two products and the softmax share one region, so the scores exist a few rows at a time.
// CHECK-LABEL: @spelled_out(
// CHECK-NOT: npu.matmul
// CHECK: npu.attention
// LOOP-LABEL: @spelled_out(
// LOOP-NOT: loop.copy
// LOOP: loop.rowwise
// LOOP: loop.matmul
// LOOP: loop.reduce {{.*}} "max"
// LOOP: loop.map
// LOOP: loop.reduce {{.*}} "add"
// LOOP: loop.matmul
// OFF-LABEL: @spelled_out(
// OFF: npu.matmul
// OFF: npu.softmax
// OFF: npu.matmul
// OFF-NOT: npu.attention
func.func @spelled_out(%q: tensor<1x2x5x8xf32>, %k: tensor<1x2x8x7xf32>, %v: tensor<1x2x7x8xf32>) -> tensor<1x2x5x8xf32> {
  %scores = nn.matmul %q, %k : (tensor<1x2x5x8xf32>, tensor<1x2x8x7xf32>) -> tensor<1x2x5x7xf32>
  %weights = nn.softmax %scores : (tensor<1x2x5x7xf32>) -> tensor<1x2x5x7xf32>
  %y = nn.matmul %weights, %v : (tensor<1x2x5x7xf32>, tensor<1x2x7x8xf32>) -> tensor<1x2x5x8xf32>
  func.return %y : tensor<1x2x5x8xf32>
}

// Three query heads are rows of one product with their keys. The cache is neither joined nor repeated.
// CHECK-LABEL: @grouped_with_a_cache(
// CHECK-NOT: nn.concat
// CHECK: npu.attention {{.*}} ahead = 0
// LOOP-LABEL: @grouped_with_a_cache(
// LOOP: loop.rowwise
// LOOP: loop.alloc : memref<1x2x1x3x10xf32>
// LOOP-COUNT-4: loop.matmul
func.func @grouped_with_a_cache(%q: tensor<1x6x1x8xf32>, %new: tensor<1x2x1x8xf32>, %past: tensor<1x2x9x8xf32>) -> tensor<1x6x1x8xf32> {
  %y = nn.attention %q, %new, %new, _, %past, %past is_causal = true : (tensor<1x6x1x8xf32>, tensor<1x2x1x8xf32>, tensor<1x2x1x8xf32>, tensor<1x2x9x8xf32>, tensor<1x2x9x8xf32>) -> tensor<1x6x1x8xf32>
  func.return %y : tensor<1x6x1x8xf32>
}
