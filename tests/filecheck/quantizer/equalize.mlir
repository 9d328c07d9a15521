// RUN: %python -c 'import numpy; numpy.save("%t.npy", numpy.ones((32, 2), "float32"))'
// RUN: npuc-opt %s -p 'equalize{data="%t.npy"}' | filecheck %s
// RUN: npuc-opt %s -p 'keep-float{nodes=reader},equalize{data="%t.npy"}' | filecheck %s --check-prefix KEPT
// RUN: not npuc-opt %s -p 'calibrate{data="%t.npy"},equalize{data="%t.npy"}' 2>&1 | filecheck %s --check-prefix LATE

// CHECK: nn.constant <{{\[\[}}1.0, 0.0], [0.0, 0.5]]
// CHECK: nn.gemm {{.*}}quant.equalized = #nn.tensor<[1.0, 2.0] : tensor<2xf32>>
// CHECK: nn.constant <{{\[\[}}1.0, 1.0], [2.0, 2.0]]
// KEPT-NOT: quant.equalized
// LATE: equalize runs once, and before calibrate
func.func @main(%x: tensor<32x2xf32>) -> tensor<32x2xf32> {
  %weak = nn.constant <[[1.0, 0.0], [0.0, 0.25]] : tensor<2x2xf32>>
  %a = nn.gemm %x, %weak : (tensor<32x2xf32>, tensor<2x2xf32>) -> tensor<32x2xf32>
  %b = nn.relu %a : (tensor<32x2xf32>) -> tensor<32x2xf32>
  %strong = nn.constant <[[1.0, 1.0], [4.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.gemm %b, %strong : (tensor<32x2xf32>, tensor<2x2xf32>) -> tensor<32x2xf32> loc("reader")
  func.return %y : tensor<32x2xf32>
}
