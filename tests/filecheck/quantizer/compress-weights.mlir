// RUN: npuc-opt %s -p 'keep-float{nodes=head},compress-weights{scheme=W4 group_size=2}' | filecheck %s
// RUN: not npuc-opt %s -p 'keep-float{nodes=haed}' 2>&1 | filecheck %s --check-prefix TYPO

// CHECK-NOT: quant.keep_float
// TYPO: the model has no node 'haed'; did you mean 'head'?
func.func @main(%x: tensor<1x4xf32>) -> tensor<1x2xf32> {
  // CHECK: nn.constant {{.*}} : tensor<4x2xui4>>
  // CHECK: quant.dequantize {{.*}}block_size = 2 {quant.snr_db = {{.*}} -> tensor<4x2xf32>
  %w = nn.constant <[[1.0, 2.0], [0.3, 0.1], [-1.0, 4.0], [0.7, 0.2]] : tensor<4x2xf32>>
  %a = nn.matmul %x, %w : (tensor<1x4xf32>, tensor<4x2xf32>) -> tensor<1x2xf32>
  // CHECK: nn.constant {{.*}} : tensor<2x2xf32>>
  // CHECK-NEXT: nn.matmul
  %kept = nn.constant <0.5 : tensor<2x2xf32>>
  %y = nn.matmul %a, %kept : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32> loc("head")
  func.return %y : tensor<1x2xf32>
}
