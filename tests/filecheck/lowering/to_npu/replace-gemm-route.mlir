// RUN: npuc-opt %s -p 'replace-gemm-route{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @scaled(
// CHECK-NEXT: nn.transpose %b
// CHECK-NEXT: npu.matmul %a, {{.*}}, %c route
// CHECK: nn.constant <0.5 :
// CHECK-NEXT: nn.mul
// CHECK-NEXT: nn.add
func.func @scaled(%a: tensor<2x3xf32>, %b: tensor<4x3xf32>, %c: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = nn.gemm %a, %b, %c alpha = 0.5 transB = true : (tensor<2x3xf32>, tensor<4x3xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @scaled_integers(
// CHECK: nn.gemm
// WHY: 'scaled_integers' {{.*}}: integers are scaled by floats
func.func @scaled_integers(%a: tensor<2x3xi32>, %b: tensor<3x4xi32>) -> tensor<2x4xi32> {
  %y = nn.gemm %a, %b alpha = 0.5 : (tensor<2x3xi32>, tensor<3x4xi32>) -> tensor<2x4xi32> loc("scaled_integers")
  func.return %y : tensor<2x4xi32>
}
