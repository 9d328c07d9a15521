// RUN: npuc-opt %s -p compute-in-float32 | filecheck %s

// CHECK-LABEL: @main(%x: tensor<1x2xf16>) -> tensor<1x2xf16>
// CHECK-NEXT: nn.cast %x {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: nn.constant {{.*}} : tensor<2x2xf32>>
// CHECK-NEXT: nn.matmul {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: nn.cast {{.*}} -> tensor<1x2xf16>
func.func @main(%x: tensor<1x2xf16>) -> tensor<1x2xf16> {
  %w = nn.constant <0.5 : tensor<2x2xf16>>
  %y = nn.matmul %x, %w : (tensor<1x2xf16>, tensor<2x2xf16>) -> tensor<1x2xf16>
  func.return %y : tensor<1x2xf16>
}
