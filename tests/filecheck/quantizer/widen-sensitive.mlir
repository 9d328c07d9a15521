// RUN: %samples %t.npy '[[0.3, 100], [0.7, 3], [0.1, 50], [0.9, 8]]'
// RUN: npuc-opt %s -p 'calibrate{data="%t.npy"},fit-layers{data="%t.npy"}' -o %t.mlir
// RUN: npuc-opt %t.mlir -p 'widen-sensitive{data="%t.npy" goal_db=40 budget=0.1}' | filecheck %s
// RUN: npuc-opt %t.mlir -p 'widen-sensitive{data="%t.npy" goal_db=0}' | filecheck %s --check-prefix MET
// RUN: not npuc-opt %s -p 'widen-sensitive{data="%t.npy"}' 2>&1 | filecheck %s --check-prefix EARLY

// The result comes of the input's small column. Widening an input costs no module.
// CHECK: @main({{.*}}codes = i16}, quant.wide = "the outputs are sensitive to it"
// CHECK: nn.gemm {{.*}}codes = i8}
// MET-NOT: codes = i16
// EARLY: the errors have not been measured; run fit-layers
func.func @main(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = nn.constant <[[1.0, 1.0], [0.0, 0.0]] : tensor<2x2xf32>>
  %y = nn.gemm %x, %w : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}
