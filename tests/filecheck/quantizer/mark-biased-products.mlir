// RUN: npuc-opt %s -p mark-biased-products | filecheck %s

func.func @main(%x: tensor<1x2xf32>) -> (tensor<1x2xf32>, tensor<1x2xf32>) {
  %w = nn.constant <0.5 : tensor<2x2xf32>>
  %b = nn.constant <1.0 : tensor<2xf32>>
  // CHECK: nn.matmul {{.*}}module.inner = "linear-bias"
  // CHECK-NEXT: nn.add {{.*}}module.result = "linear-bias"
  %p = nn.matmul %x, %w : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  %biased = nn.add %p, %b : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  // CHECK-NOT: module.
  %q = nn.matmul %x, %w : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  %residual = nn.add %q, %x : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  func.return %biased, %residual : tensor<1x2xf32>, tensor<1x2xf32>
}
