// RUN: npuc-opt %s -p 'replace-matmul-route{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @vector(
// CHECK: npu.matmul %a, {{.*}} : (tensor<2x3xf32>, tensor<3x1xf32>)
// CHECK: nn.reshape {{.*}} -> tensor<2xf32>
func.func @vector(%a: tensor<2x3xf32>, %b: tensor<3xf32>) -> tensor<2xf32> {
  %y = nn.matmul %a, %b : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// CHECK-LABEL: @half_precision(
// CHECK: nn.matmul
// WHY: 'half_precision' {{.*}}: no kernel accumulates in float16
func.func @half_precision(%a: tensor<2x3xf16>, %b: tensor<3xf16>) -> tensor<2xf16> {
  %y = nn.matmul %a, %b : (tensor<2x3xf16>, tensor<3xf16>) -> tensor<2xf16> loc("half_precision")
  func.return %y : tensor<2xf16>
}
