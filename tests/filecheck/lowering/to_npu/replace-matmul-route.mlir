// RUN: npuc-opt %s -p 'replace-matmul-route{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @vector(
// CHECK: npu.matmul %a, {{.*}} : (tensor<2x3xf32>, tensor<3x1xf32>)
// CHECK: nn.reshape {{.*}} -> tensor<2xf32>
func.func @vector(%a: tensor<2x3xf32>, %b: tensor<3xf32>) -> tensor<2xf32> {
  %y = nn.matmul %a, %b : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// CHECK-LABEL: @brain_float(
// CHECK: nn.matmul
// WHY: 'brain_float' {{.*}}: no kernel takes bfloat16
func.func @brain_float(%a: tensor<2x3xbf16>, %b: tensor<3xbf16>) -> tensor<2xbf16> {
  %y = nn.matmul %a, %b : (tensor<2x3xbf16>, tensor<3xbf16>) -> tensor<2xbf16> loc("brain_float")
  func.return %y : tensor<2xbf16>
}
